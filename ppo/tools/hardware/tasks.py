"""What each kind of task's controller needs beside its joints, read from a policy's `controller.json` into types.

The pose is the joints' angles at rest. A guide is a plain motion that the policy's actions are added to. A reader
raises `LookupError`, `TypeError` or `ValueError` for a document that is damaged.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ppo.base import Array


class Guide(NamedTuple):
    """How far a walker's plain stride moves each target from the pose. Each array is [moved joints]."""

    phases: Array
    """The clock's reading, from 0 to 1, at which each joint's own cycle begins."""
    shift: Array
    """All through a stride."""
    lift: Array
    """With the foot at its highest."""
    bear: Array
    """While the foot bears its share of the weight. In a swing it is the opposite."""
    stride: Array
    """With the foot at its farthest ahead, for each part of a command of 1, [3, moved joints]."""


class Scan(NamedTuple):
    """How a walker sees the ground."""

    points: Array
    """Metres ahead of the base and to its left, [points, 2]."""
    base_height: float
    """This is added to each reading, so that a floor is at 0 for a robot that stands on it."""
    farthest: float
    """The sum is clipped to this many metres either way."""


class Balance(NamedTuple):
    """The plain rule that keeps a robot up on two wheels, which `c/balance.c` explains."""

    first_trim: float
    pitch_gain: float
    rate_gain: float
    speed_gain: float
    lag_gain: float
    most_pull: float
    trimming_seconds: float


class Walking(NamedTuple):
    """What only a walker's controller needs."""

    frequency: float
    """Strides a second."""
    commands: Array
    """The largest command forwards, sideways and to turn, [3]."""
    still: float
    """A command with no part above this means to stand."""
    fallen_tilt: float
    """The radians from level at which the robot has fallen."""
    guide: Guide
    command_following: float
    """The share of the way to the command that the one which is followed goes in a step."""
    following_at_rest: float
    """What takes the place of `following` while the command is to stand."""
    following: float
    """The share of the way to what is wanted that a target goes in one step."""
    plumb: float
    lean_following: float
    """How far the guide moves the feet downhill as the base tilts, and the share of a new tilt that it takes a step."""
    steering: float
    most_straying: float
    """That many rad/s are added to the command for each radian off its heading, up to this many radians."""
    rolls: bool
    """Whether it has wheels."""
    balance: Balance | None
    scan: Scan | None


class Rising(NamedTuple):
    """What only the controller of a robot that gets up needs."""

    following: float
    """The share of the way to what is wanted that a target goes in one step, unless that is too fast."""
    pace: Array
    """The most rad/s of each target, [moved joints]."""
    nearly_level: float
    nearly_in_pose: float
    """Within that many radians of level, and with every joint within this many of the pose, it goes to the pose."""


class ArmJoint(NamedTuple):
    """One joint of an arm, as it lies in the pose."""

    number: int
    """Its place among the `Joints`."""
    slides: bool
    place: Array
    axis: Array


class Arm(NamedTuple):
    """What any arm's controller needs."""

    chain: list[ArmJoint]
    """The joints from the shoulder to the hand."""
    hand: Array
    """Where the hand is in the pose, [3]."""
    pointing: Array
    closing: Array
    """The way that a gripper's fingers point in the pose, and the line along which they close. Otherwise all 0."""
    reach: float
    """The farthest that the hand gets from the shoulder, in metres."""
    lead: float
    """The most seconds of motion by which a motor's target may get ahead of its joint."""
    atlas_places: Array
    """Places that the hand can reach, [places, 3]."""
    atlas_poses: Array
    """A pose that brings the hand near each of those: in the actions' order to reach, and the chain's to lift."""


class Reaching(NamedTuple):
    """What only the controller of an arm that reaches needs."""

    arm: Arm
    gap_scale: float
    """The share of the reach within which the term `gap` shrinks with the distance."""


class Fingers(NamedTuple):
    """A gripper's joints. Each array is [fingers]."""

    numbers: list[int]
    """Their places among the `Joints`."""
    open: Array
    touching: Array
    empty: Array
    """Their angles when they are open, on the object, and have missed it."""
    squeeze: Array
    """How far past the object each target goes."""

    @property
    def inwards(self) -> Array:
        """1 for a joint that closes as its angle rises, and otherwise -1."""
        return np.sign(self.empty - self.open)


class Habits(NamedTuple):
    """The plain numbers of a lifter's guide, which `c/lift.c` explains."""

    gain: float
    fastest: float
    say: float
    near_way: float
    far_way: float
    lined_up: float
    off_line: float
    askew: float
    arch: float
    highest_arch: float
    close_within: float
    lost_beyond: float
    trail: float
    pressing: float
    reluctance: float
    turn_weight: float


class Lifting(NamedTuple):
    """What only the controller of an arm that lifts needs. Lengths are in metres."""

    arm: Arm
    fingers: Fingers
    habits: Habits
    atlas_pointing: Array
    """The way that the fingers point in each of the atlas's poses, [places, 3]."""
    levers: Array
    """How far a unit of each joint's motion moves the hand, on average, [chain]."""
    width: float
    rest: float
    """The height of the object's middle on the table."""
    clearance: float
    fits: Array
    """Whether the object may be taken across each of its own axes, [3]."""
    pressing_steps: int


TaskDesign = Walking | Rising | Reaching | Lifting


def _read_walking(document: Mapping[str, Any]) -> Walking:
    steering = document.get("steering", {"gain": 0, "most straying": 0})
    leaning = document.get("leaning", {"plumb": 0, "following": 0})
    balance = document.get("balance")
    return Walking(
        frequency=document["frequency"],
        commands=np.array(document["commands"], float),
        still=document["still"],
        fallen_tilt=min(document["fallen tilt"], np.pi),  # It is compared by its cosine, which rises again past pi.
        guide=_read_guide(document["guide"], joints=len(document["joints"])),
        following=float(document["following"]),
        command_following=float(document["command following"]),
        following_at_rest=float(document["following at rest"]),
        plumb=float(leaning["plumb"]),
        lean_following=float(leaning["following"]),
        steering=float(steering["gain"]),
        most_straying=float(steering["most straying"]),
        rolls="wheels" in document,
        balance=Balance._make(float(balance[name]) for name in Balance._fields) if balance else None,
        scan=_read_scan(document["scan"]) if "scan" in document else None,
    )


def _read_scan(entry: Mapping[str, Any]) -> Scan:
    points = np.array(entry["points"], float).reshape(len(entry["points"]), 2)
    return Scan(points, base_height=float(entry["base height"]), farthest=float(entry["farthest"]))


def _read_guide(entry: Mapping[str, Any], joints: int) -> Guide:
    """The guide for this many joints. Raises `ValueError` if it is for another number."""
    return Guide(
        phases=np.array(entry["phases"], float).reshape(joints),
        shift=np.array(entry["shift"], float).reshape(joints),
        lift=np.array(entry["lift"], float).reshape(joints),
        bear=np.array(entry["bear"], float).reshape(joints),
        stride=np.array(entry["stride"], float).reshape(3, joints),
    )


def _read_rising(document: Mapping[str, Any]) -> Rising:
    return Rising(
        following=float(document["following"]),
        pace=np.array(document["pace"], float).reshape(len(document["joints"])),
        nearly_level=float(document["nearly level"]),
        nearly_in_pose=float(document["nearly in pose"]),
    )


def _read_arm(document: Mapping[str, Any]) -> Arm:
    kinematics = document["kinematics"]
    chain = []
    for joint in kinematics["chain"]:
        number = document["joints"].index(joint["joint"])
        chain.append(ArmJoint(number, joint["slides"], place=np.array(joint["place"]), axis=np.array(joint["axis"])))
    places = np.array(document["atlas"]["places"], float).reshape(-1, 3)
    return Arm(
        chain=chain,
        hand=np.array(kinematics["hand"]),
        pointing=np.array(kinematics.get("pointing", [0, 0, 0]), float).reshape(3),
        closing=np.array(kinematics.get("closing", [0, 0, 0]), float).reshape(3),
        reach=document["reach"],
        lead=document["lead"],
        atlas_places=places,
        atlas_poses=np.array(document["atlas"]["poses"], float).reshape(len(places), len(chain)),
    )


def _read_reaching(document: Mapping[str, Any]) -> Reaching:
    return Reaching(_read_arm(document), gap_scale=document["gap scale"])


def _read_lifting(document: Mapping[str, Any]) -> Lifting:
    arm = _read_arm(document)
    guide = document["guide"]
    fingers = document["fingers"]
    numbers = [document["joints"].index(name) for name in fingers["joints"]]
    angles = [np.array(fingers[name], float).reshape(len(numbers)) for name in Fingers._fields[1:]]
    return Lifting(
        arm=arm,
        fingers=Fingers(numbers, *angles),
        habits=Habits._make(float(guide[name]) for name in Habits._fields),
        atlas_pointing=np.array(document["atlas"]["pointing"], float).reshape(arm.atlas_places.shape),
        levers=np.array(guide["levers"], float).reshape(len(arm.chain)),
        width=float(document["object"]["width"]),
        rest=float(document["object"]["rest"]),
        clearance=float(guide["clearance"]),
        fits=np.array(document["object"]["fits"], bool).reshape(3),
        pressing_steps=int(guide["pressing_steps"]),
    )


READERS: dict[str, Callable[[Mapping[str, Any]], TaskDesign]] = {
    "walk": _read_walking,
    "get up": _read_rising,
    "reach": _read_reaching,
    "lift": _read_lifting,
}
"""By the document's `task`."""

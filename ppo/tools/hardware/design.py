"""What a whole controller is made from: a policy's `controller.json`, read into types.

A whole controller turns sensors' readings into motors' targets, around the network. A contract is what a policy
recorded of its task in training, and its `controller` is that JSON document. A term is one named part of the
observation. The pose is the joints' angles at rest.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ppo.base import Array, InputError
from ppo.envs import EnvSource, contract_of
from ppo.policy import Contract, Policy
from ppo.tools.hardware.tasks import READERS, Lifting, Reaching, TaskDesign, Walking

# A reading beyond one of these comes from a broken sensor or a wrong unit, and cuts the controller out.
ANGLE_SLACK = 0.35
"""The radians by which an angle may be past its limit. A stop gives, and a joint's zero is a little off."""
LARGEST_ANGLE = 1000.0
"""The most radians of a joint that has no limits. A float still resolves a hundredth of a degree there."""
LARGEST_SPEED = 100.0
"""The most rad/s of a joint, which is about 1,000 turns a minute."""
LARGEST_TURNING = 35.0
"""The most rad/s about an axis of the base: 2,000 degrees a second, the full scale of common gyroscopes."""
UP_LENGTHS = (0.8, 1.2)
"""The shortest and the longest `up`, which should be a unit vector. The same holds for an object's quaternion."""
LARGEST_HEIGHT = 1000.0
"""The most metres that a scan may show."""
LARGEST_COMMAND = 1000.0
"""The largest part of a command. One below this is only clipped to the range that the policy trained on."""
FARTHEST_TARGET = 2.0
"""The farthest that a target may be from the shoulder along any axis, in reaches."""

HANDOVER_SECONDS = 0.5
"""A robot that has been nearly up for this long stands, and a walker's controller may take over."""

LATEST_VERSION = 2
"""The newest format of the document that is understood here."""

_JOINT_TERMS = ("joint_angles", "joint_speeds", "last_action")
_TERMS = {
    "walk": ("turning", "up", "command", "clock", "scan", "balance", "lag", *_JOINT_TERMS),
    "get up": ("turning", "up", "targets", *_JOINT_TERMS),
    "reach": ("target", "hand", "gap", "leverage", "way", "lag", *_JOINT_TERMS),
    "lift": ("to_object", "to_target", "twist", "grip", "guided", "lag", *_JOINT_TERMS),
}
"""The observations that a controller can work out, for each kind of task."""
_OUR_TASKS = (
    "Walk-v0",
    "OneWalker",
    "Walkers",
    "GetUp-v0",
    "OneRiser",
    "Risers",
    "Reach-v0",
    "OneArm",
    "Arms",
    "Lift-v0",
    "OneLifter",
    "Lifters",
)
"""The ids and the classes of the robots' own tasks. A user's subclass has another name."""


class NoControllerError(InputError):
    """A robot's policy needs something that a controller cannot work out. The message says what."""


class Term(NamedTuple):
    """One term's place in the network's input."""

    name: str
    start: int
    size: int


@dataclass(frozen=True)
class Joints:
    """Every joint with a motor: those that the policy moves, and then those that are held. Each array is [joints]."""

    names: list[str]
    moved: int
    """How many of them the policy moves."""
    pose: Array
    low: Array
    high: Array
    """The limits, which are infinite where there are none."""
    lowest_target: Array
    highest_target: Array
    """What training kept the targets within. Usually that is a little inside the limits, but it may be infinite."""
    speed_limit: Array
    radian: Array
    """What counts as one radian: 1 if the joint turns, and some metres if it slides."""
    action_scale: Array
    """It is 0 for a held joint."""
    stiffness: Array
    damping: Array
    torque: Array
    backlash: Array
    """The whole width of the play in the gears. It is 0 for a held joint."""
    is_wheel: Array
    """Whether its target is a speed, and its angle is not read."""

    @property
    def lowest_reading(self) -> Array:
        """The lowest angle that a sound sensor can show."""
        return np.maximum(self.low - ANGLE_SLACK * self.radian, -LARGEST_ANGLE)

    @property
    def highest_reading(self) -> Array:
        """The highest angle that a sound sensor can show."""
        return np.minimum(self.high + ANGLE_SLACK * self.radian, LARGEST_ANGLE)


@dataclass(frozen=True)
class Design:
    """All of a controller but its network."""

    dt: float
    """The seconds of one step of the controller, which is one of the task's."""
    hold: int
    """The network is called in every `hold`th step, as the run's wrappers had it."""
    joints: Joints
    terms: list[Term]
    task: TaskDesign

    @property
    def is_arm(self) -> bool:
        """Whether the robot is fixed to a table, and has no IMU."""
        return isinstance(self.task, Reaching | Lifting)

    @property
    def scan_points(self) -> Array:
        """Where the controller needs the ground's height, [points, 2]. Most need it nowhere."""
        return self.task.scan.points if isinstance(self.task, Walking) and self.task.scan else np.zeros((0, 2))

    @property
    def reads_angles(self) -> bool:
        """Whether the controller needs the joints' angles. A legged robot's servos may report none."""
        return self.is_arm or any(term.name in ("joint_angles", "lag") for term in self.terms)

    @property
    def reads_speeds(self) -> bool:
        """Whether the controller needs the joints' speeds."""
        balances = isinstance(self.task, Walking) and self.task.balance is not None
        return balances or any(term.name == "joint_speeds" for term in self.terms)


def design_of(policy: Policy, contract: Contract, source: EnvSource | None, hold: int) -> Design:
    """The design for a robot's policy. Raises `NoControllerError` if there can be none.

    `source` is the task as it was trained, if that can be made. It gives the entries that older contracts lack.
    """
    task = contract.made_of.get("task")
    if task not in _OUR_TASKS:
        raise NoControllerError(f"its task, {task}, is your own, and may sense or drive the robot in its own way.")
    document = contract.controller or {}
    # Only newer documents have "task". Where both have an entry, what the policy recorded wins.
    if "task" not in document and source:
        document = (contract_of(source).controller or {}) | document
    if "task" not in document:
        raise NoControllerError("this older policy records too little of its robot. Name its run's folder.")

    try:
        design = read_design(document, hold)
    except NoControllerError:  # It is a ValueError too, and must keep its own message.
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise NoControllerError(f"what the policy records of its robot is damaged: {error!r}.") from None
    _check_sizes(design, policy)
    return design


def _check_sizes(design: Design, policy: Policy) -> None:
    """Refuse a design whose terms do not fill the network's input exactly. C would write outside its arrays."""
    # Every other term has one number for each moved joint.
    fixed_sizes = {"turning": 3, "up": 3, "command": 3, "clock": 2, "target": 3, "hand": 3, "gap": 3}
    fixed_sizes |= {
        "to_object": 3,
        "to_target": 3,
        "twist": 1,
        "grip": 2,
        "balance": 4,
        "scan": len(design.scan_points),
    }
    moved = design.joints.moved
    columns: list[int] = []
    for term in design.terms:
        if term.size == fixed_sizes.get(term.name, moved):
            columns += range(term.start, term.start + term.size)
        else:
            raise NoControllerError(f'the observation "{term.name}" has another size than its task gives it.')
    fills_input = sorted(columns) == list(range(policy.spaces.observations.size))
    if not fills_input or policy.action_space.shape != (moved,):
        raise NoControllerError("the policy has other observations or actions than its task.")


def read_design(document: Mapping[str, Any], hold: int = 1) -> Design:
    """The design in a contract's controller. Raises `NoControllerError` for an observation that it cannot have."""
    version = document["format version"]
    if version > LATEST_VERSION:
        raise NoControllerError("a later ppo trained it, whose rule for the targets may differ. Upgrade ppo.")
    if version == 1:
        document = {**document, **_rule_of_version_1(document)}

    terms = [Term(term["name"], start=int(term["start"]), size=int(term["size"])) for term in document["observation"]]
    for term in terms:
        if term.name in document["own observations"]:
            raise NoControllerError(f'the observation "{term.name}" is a Python function of your own.')
        if term.name not in _TERMS[document["task"]]:
            raise NoControllerError(
                f'the policy sees "{term.name}", which no sensor measures. Train with "truth" in CRITIC_ONLY.'
            )

    task = READERS[document["task"]](document)
    return Design(dt=document["dt"], hold=int(hold), joints=_read_joints(document), terms=terms, task=task)


def _rule_of_version_1(document: Mapping[str, Any]) -> dict[str, Any]:
    """The entries that the first format lacks. It had no guide, smoothing, margin, backlash or atlas."""
    zeros = [0.0] * len(document["joints"])
    ranges = [document["joint ranges"][name] for name in document["joints"]]
    return {
        "guide": {"phases": zeros, "shift": zeros, "lift": zeros, "bear": zeros, "stride": [zeros] * 3},
        "following": 1.0,
        "following at rest": 1.0,
        "command following": 1.0,
        "target limits": [[joint["low"], joint["high"]] for joint in ranges],
        "backlash": zeros,
        "atlas": {"places": [[0, 0, 0]], "poses": [zeros]},
    }


def _read_joints(document: Mapping[str, Any]) -> Joints:
    """The moved joints, and then the held ones. The document has lists for the first, and dicts for the rest."""
    held = document["held joints"]
    names = [*document["joints"], *held]

    def moved_and_held(moved_entry: str, held_entry: str) -> Array:
        return np.array(document[moved_entry] + [motor[held_entry] for motor in held.values()], float)

    def from_ranges(entry: str, if_none: float) -> Array:
        values = [document["joint ranges"][name][entry] for name in names]
        return np.array([if_none if value is None else value for value in values], float)

    def target_limit(end: int, if_none: float) -> Array:
        values = [ends[end] for ends in document["target limits"]] + [None] * len(held)
        return np.array([if_none if value is None else value for value in values], float).reshape(len(names))

    return Joints(
        names=names,
        moved=len(document["joints"]),
        pose=moved_and_held("pose", "angle"),
        low=from_ranges("low", if_none=-np.inf),
        high=from_ranges("high", if_none=np.inf),
        lowest_target=target_limit(0, if_none=-np.inf),
        highest_target=target_limit(1, if_none=np.inf),
        speed_limit=from_ranges("speed", if_none=np.inf),
        radian=from_ranges("radian", if_none=1),
        action_scale=np.array(document["action_scale"] + [0] * len(held), float),
        stiffness=moved_and_held("stiffness", "stiffness"),
        damping=moved_and_held("damping", "damping"),
        torque=moved_and_held("torque", "torque"),
        backlash=np.array(document["backlash"] + [0] * len(held), float),
        is_wheel=np.isin(names, document["wheels"]["joints"] if "wheels" in document else []),
    )

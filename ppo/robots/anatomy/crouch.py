"""Work out a standing pose for a leg, where neither the settings nor the file give one.

x is forwards, y is to the left and z is up. A pitch joint turns about y, so it swings the leg back and forth.
"""

from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.anatomy.facing import LEAST_ALIGNMENT, level_hinges
from ppo.robots.anatomy.feet import Foot
from ppo.robots.anatomy.robot import Robot
from ppo.robots.geometry.shapes import outline_in_world
from ppo.robots.geometry.vectors import X

EXTENSION = 0.74
"""How far the foot is below the hip, as a share of the leg's length. The knee is then near a right angle."""
BIPED_EXTENSION = 0.94
"""The same share on two legs, which stand nearly straight to spare their knees."""
SPRAWLING_GOAL = (0.55, -0.45)
"""How far out and up a sprawling leg's foot is from its first level hinge, as shares of its length from there."""
LEAST_SPRAWLING_DEPTH = 0.3
"""A sprawling leg whose foot is this share of its length below that hinge is standing already."""
TELLING_BEND = 0.3
"""A knee that the file has bent by this many radians bends that way."""
AMPLE_ROOM = 2
"""A knee that can turn this many radians one way is as good as free that way."""
TELLING_ROOM = 0.5
"""A knee with this many radians more room on one side bends to that side."""
TELLING_LEAN = 0.01
"""A leg leans if its centre of mass is ahead of its hip, or behind, by this share of the way from there to its foot."""
FIRST_BEND = 1
"""The radians by which the knee is bent before the search. From a straight leg, that could go either way."""
SEARCH_STEPS = 100
"""Enough steps to cross any joint's range, and then to settle."""
LARGEST_STEP = 0.1
"""The most radians that a joint turns in one step of the search, since the slopes hold only nearby."""
LEAST_SLOPE = 1e-3
"""The search ignores a direction in which the foot moves less than this share of the most, as on a straight leg."""
SOLE_TILTS = np.linspace(-0.4, 0.4, 801)
"""The radians by which a foot may be turned to lie flat. A file's zero pose need not have it level."""
PULL_TO_NO_TILT = 1e-6
"""The metres that a radian of that turn counts for, so that a round foot stays as it is."""

_KNEE = 1
"""The knee's place among a leg's pitch joints, after the hip."""
_UP = np.array([0.0, 0, 1])


class _Plane(NamedTuple):
    """The upright plane in which a leg bends, with the joints that bend it there."""

    ahead: Array
    """The plane's level direction, [3]: x for a leg under the body, and outwards for one that sprawls."""
    joints: list[str]

    @classmethod
    def of(cls, robot: Robot, foot: Foot, ahead: Array) -> "_Plane":
        """The plane along `ahead`, with those of a leg's joints whose axes are across it."""
        plane = cls(ahead, joints=[])
        joints = [name for name in robot.joints_of(foot.leg) if abs(plane.across(robot, name)) > LEAST_ALIGNMENT]
        return cls(ahead, joints)

    def across(self, robot: Robot, joint: str) -> float:
        """The cosine between a joint's axis and the left of the plane."""
        return robot.data.joint(joint).xaxis @ np.cross(_UP, self.ahead)

    def flat(self, vectors: Array) -> Array:
        """How far ahead and up some vectors go: [..., 2] from [..., 3]."""
        return vectors @ np.array([self.ahead, _UP]).T

    def corners(self, robot: Robot, foot: Foot) -> Array:
        """The places of the joints and then of the foot, [joints + 1, 2]."""
        return self.flat(np.array([robot.anchor(name) for name in self.joints] + [foot.centre]))


def crouch(robot: Robot, foot: Foot, is_biped: bool, knees_inwards: bool = True, weight_x: float | None = None) -> None:
    """Bring a foot under its hip, or a biped's under its weight, with the knee bent and the sole level.

    The weight is at `weight_x`, or else where it is now.
    Where the file does not show which way a knee bends, a biped's points forwards. Any other points backwards or, with
    `knees_inwards`, towards the middle of the body. Any leg of a robot with loops or tied joints stays as it is.
    """
    plane = _Plane.of(robot, foot, ahead=np.array([1.0, 0, 0]))
    if len(plane.joints) < 2 or robot.model.neq:
        return

    corners = plane.corners(robot, foot)
    length = _length_of(corners)
    hip_x, hip_z = corners[0]
    if is_biped:
        under = robot.centre_of_mass[X] if weight_x is None else weight_x
        goal = np.array([under, hip_z - length * BIPED_EXTENSION])
    else:
        goal = np.array([hip_x, hip_z - length * EXTENSION])

    start = robot.angles(plane.joints)
    if abs(_bend_of(corners)) < TELLING_BEND:
        is_hind_leg = hip_x <= robot.centre_of_mass[X]
        points_backwards = not (is_biped or (knees_inwards and is_hind_leg))
        start[_KNEE] += FIRST_BEND * _bending_direction(robot, plane, points_backwards)
    _move_foot(robot, foot, plane, start=start, goal=goal, length=length)


def level_sole(robot: Robot, foot: Foot) -> None:
    """Turn a leg's ankle, if it has one, until its foot lies as it would come to rest: with its middle lowest."""
    plane = _Plane.of(robot, foot, ahead=np.array([1.0, 0, 0]))
    if len(plane.joints) < 3 or robot.model.neq:
        return
    points = plane.flat(np.vstack([outline_in_world(robot.model, robot.data, geom).points for geom in foot.geoms]))
    ahead, up = (points - points.mean(axis=0)).T
    # A turn about y lowers what is ahead. This is [tilts, points].
    heights = np.outer(np.cos(SOLE_TILTS), up) - np.outer(np.sin(SOLE_TILTS), ahead)
    middle_heights = -heights.min(axis=1)
    tilt = SOLE_TILTS[(middle_heights + PULL_TO_NO_TILT * np.abs(SOLE_TILTS)).argmin()]

    ankle = plane.joints[-1:]
    robot.set_angles(ankle, robot.angles(ankle) + tilt * np.sign(plane.across(robot, ankle[0])))


def hind_legs_are_mirrored(robot: Robot, feet: list[Foot]) -> bool:
    """Whether the front legs lean one way and the hind legs the other, so that they are not copies of each other.

    Such robots, like the Solo and the ANYmal, turn their knees inwards. Those whose legs are alike turn them backwards.
    """
    front_leans: list[float] = []
    hind_leans: list[float] = []
    for foot in feet:
        hip = robot.anchor(robot.joints_of(foot.leg)[0])
        legs_centre = robot.data.subtree_com[foot.leg[0]]
        lean = (legs_centre[X] - hip[X]) / np.linalg.norm(foot.sole - hip)
        leans = front_leans if hip[X] > robot.centre_of_mass[X] else hind_leans
        leans.append(lean)
    if not (front_leans and hind_leans):
        return False
    front = np.mean(front_leans)
    hind = np.mean(hind_leans)
    return bool(front * hind < 0 and min(abs(front), abs(hind)) > TELLING_LEAN)


def lower_sprawling_foot(robot: Robot, foot: Foot) -> None:
    """Bring the foot of a leg that lies flat down and in, with the knee up. A leg that stands already stays."""
    hinges = level_hinges(robot, foot)
    if len(hinges) < 2 or robot.model.neq:
        return
    ahead = np.cross(robot.data.joint(hinges[-1]).xaxis, _UP)
    is_inwards = ahead @ (foot.centre - robot.centre_of_mass) < 0
    outwards = -ahead if is_inwards else ahead
    plane = _Plane.of(robot, foot, ahead=outwards / np.linalg.norm(outwards))
    if len(plane.joints) < 2:
        return

    corners = plane.corners(robot, foot)
    length = _length_of(corners)
    _, depth = corners[0] - corners[-1]
    if depth > LEAST_SPRAWLING_DEPTH * length:
        return
    start = robot.angles(plane.joints)
    start[_KNEE] += FIRST_BEND * np.sign(plane.across(robot, plane.joints[_KNEE]))
    _move_foot(robot, foot, plane, start=start, goal=corners[0] + length * np.array(SPRAWLING_GOAL), length=length)


def _length_of(corners: Array) -> float:
    """A leg's length when it is straight."""
    return np.linalg.norm(np.diff(corners, axis=0), axis=1).sum()


def _bend_of(corners: Array) -> float:
    """The radians between a leg's thigh and its shin, which are 0 if it is straight."""
    (thigh_x, thigh_z), (shin_x, shin_z) = np.diff(corners[:3], axis=0)
    return np.arctan2(thigh_x * shin_z - thigh_z * shin_x, thigh_x * shin_x + thigh_z * shin_z)


def _bending_direction(robot: Robot, plane: _Plane, points_backwards: bool) -> float:
    """The sign, 1 or -1, of the turn that bends a knee: as its limits show, or else so that it points as asked."""
    knee = plane.joints[_KNEE]
    to_limits = np.abs(robot.limits([knee])[:, 0] - robot.angles([knee]))
    room_below, room_above = np.minimum(to_limits, AMPLE_ROOM)
    if abs(room_above - room_below) > TELLING_ROOM:
        return np.sign(room_above - room_below)
    forwards = np.sign(plane.across(robot, knee))
    return -forwards if points_backwards else forwards


def _move_foot(robot: Robot, foot: Foot, plane: _Plane, *, start: Array, goal: Array, length: float) -> None:
    """Turn the plane's joints until the foot is at the [2] `goal` in it, by Gauss-Newton steps from `start`.

    A leg with an ankle also keeps the pitch that its foot has now. Distances are divided by the leg's `length`.
    """
    joints = plane.joints
    in_link = robot.point_in_link(foot.link, foot.centre)
    pitch_signs = np.array([np.sign(plane.across(robot, name)) for name in joints])
    level_pitch = pitch_signs @ robot.angles(joints)
    low, high = robot.limits(joints)
    dofs = robot.dofs(joints)
    aims = min(len(joints), 3)  # Of x, z and the pitch, as many as the leg has joints for.
    jacobian = np.zeros((3, robot.model.nv))

    angles = start
    for _ in range(SEARCH_STEPS):
        angles = angles.clip(low, high)
        robot.set_angles(joints, angles)
        centre = robot.point_in_world(foot.link, in_link)
        mujoco.mj_jac(robot.model, robot.data, jacobian, None, centre, foot.link)

        slopes = np.vstack([plane.flat(jacobian[:, dofs].T).T / length, pitch_signs])
        x_error, z_error = (goal - plane.flat(centre)) / length
        errors = [x_error, z_error, level_pitch - pitch_signs @ angles]
        step = np.linalg.lstsq(slopes[:aims], errors[:aims], rcond=LEAST_SLOPE)[0]
        angles = angles + step.clip(-LARGEST_STEP, LARGEST_STEP)

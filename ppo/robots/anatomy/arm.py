"""Measure an arm: its joints, its pose, and the places that its hand can reach.

The pose is the joints' angles at rest. The moved joints are those that the policy drives.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy.hand import Hand
from ppo.robots.anatomy.joints import JointRoles, assign_joints
from ppo.robots.anatomy.robot import Robot
from ppo.robots.geometry.vectors import Z, squares

SURVEYED_POSES = 200
"""The number of random poses in which an arm is measured. The farthest of them is close to its full reach."""
NEAREST_TARGET = 0.2
"""A place within this share of the reach from the shoulder is likely to be inside the arm's own base."""
LEAST_TRAVEL = 1e-3
"""A hand that moves fewer metres than this only turns on the spot."""
LEAST_FAIR_SHARE = 0.05
"""The least share of random poses that must put the hand at a fair target, or drawing one would take too long."""


@dataclass(frozen=True)
class Arm:
    """The limb that leads to a hand, and the space in which it works."""

    hand: Hand
    joints: JointRoles
    ranges: Array
    """The moved joints' lowest and highest angles, [2, joints]. One without limits has a whole turn."""
    shoulder: Array
    """Where its first joint is, [3]."""
    floor: float
    """The height of what it is mounted on."""
    reach: float
    """The farthest that the hand gets from the shoulder."""


def measure_arm(robot: Robot, hand: Hand, order: list[str] | None, fingers: Sequence[int] = ()) -> Arm:
    """The arm that leads to a hand. A robot with no pose is given one. `order` is `ENV_KWARGS.joints`.

    The policy also moves the joints of the links `fingers`.
    """
    links = robot.chain(hand.link)
    joints = assign_joints(robot, [*links, *fingers], order)
    from_shoulder = robot.joints_of(links)
    if not from_shoulder:
        raise InputError(f'no joint moves the link "{hand.name}". Name another in ENV_KWARGS.hand.')
    for name in from_shoulder:
        if name not in joints.moved:
            raise InputError(f'the joint "{name}" has no motor of its own. An arm needs one on each joint.')

    limits = robot.limits(joints.moved)
    # A joint with no limits gets one whole turn.
    ranges = np.where(np.isfinite(limits), limits, [[-np.pi], [np.pi]])
    if not robot.pose_origin:
        robot.set_angles(joints.moved, ranges.mean(axis=0))
        robot.pose_origin = "guessed, as the middle of each joint's range"

    # Each turn of this generator moves the robot, so the hand is somewhere else each time.
    poses = in_random_poses(robot, joints.moved, ranges)
    places = np.array([robot.point_in_world(hand.link, hand.offset) for _ in poses])
    shoulder = robot.anchor(from_shoulder[0]).copy()
    mount = robot.model.body_parentid[robot.model.joint(from_shoulder[0]).bodyid[0]]
    floor = min(robot.data.xpos[mount, Z], shoulder[Z])
    reach = float(np.linalg.norm(places - shoulder, axis=1).max())

    travel = np.ptp(places, axis=0).max()
    fair_share = are_fair_targets(places, shoulder=shoulder, floor=floor, reach=reach).mean()
    if travel < LEAST_TRAVEL or fair_share < LEAST_FAIR_SHARE:
        raise InputError(f'the link "{hand.name}" can reach no place above the base. Set ENV_KWARGS.hand.')
    return Arm(hand=hand, joints=joints, ranges=ranges, shoulder=shoulder, floor=floor, reach=reach)


def mean_levers(robot: Robot, arm: Arm) -> Array:
    """The metres that the hand moves for a unit of each moved joint's motion, over the arm's poses, [joints]."""
    dofs = robot.dofs(arm.joints.moved)
    jacobian = np.zeros((3, robot.model.nv))
    levers = []
    for _ in in_random_poses(robot, arm.joints.moved, arm.ranges):
        hand = robot.point_in_world(arm.hand.link, arm.hand.offset)
        mujoco.mj_jac(robot.model, robot.data, jacobian, None, hand, arm.hand.link)
        levers.append(np.linalg.norm(jacobian[:, dofs], axis=0))
    return np.mean(levers, axis=0)


def are_fair_targets(places: Array, *, shoulder: Array, floor: float, reach: float) -> Array:
    """Whether each of the [N, 3] places is above the floor, and outside the arm's own base. [N]."""
    is_above_floor = places[:, Z] >= floor
    is_clear_of_base = squares(places - shoulder) > (NEAREST_TARGET * reach) ** 2
    return is_above_floor & is_clear_of_base


def in_random_poses(robot: Robot, joints: list[str], ranges: Array) -> Iterator[None]:
    """Put the robot in a new pose for each turn of a loop, and back in its own after the last.

    The poses are the same each time, so that a robot's measures do not depend on a run's seed.
    """
    own_pose = robot.angles(joints)
    low, high = ranges
    for angles in np.random.default_rng(0).uniform(low, high, (SURVEYED_POSES, len(joints))):
        robot.set_angles(joints, angles)
        yield
    robot.set_angles(joints, own_pose)

"""Tell wheels from feet."""

from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy.feet import Foot, leg_of, shape_spans
from ppo.robots.anatomy.robot import Robot
from ppo.robots.geometry.shapes import outline_in_world
from ppo.robots.geometry.vectors import Z
from ppo.robots.settings import matches

STEEPEST_AXLE = 0.5
"""The sine of the most that an axle is tilted: 30 degrees."""
LEAST_ROUNDNESS = 0.85
"""A wheel reaches at least this share of its greatest radius in every direction. A square reaches 0.71."""
LEAST_TURNING = 3 * np.pi
"""A joint with a range of more radians than this, a turn and a half, is meant to spin."""
DIRECTIONS = 16
"""The number of directions around an axle in which that is measured."""
LEAST_TRAIL = 0.1
"""A caster's axle is behind its swivel by at least this share of its radius."""
TYRE = 0.95
"""The points that are at least this share of the radius from the axle are the tyre."""


class _Rim(NamedTuple):
    """How some shapes lie around an axle."""

    radius: float
    is_round: bool
    centre: Array


def find_wheels(robot: Robot, named: list[str] | None) -> list[str]:
    """The joints that `ENV_KWARGS.wheels` has `named`, or else those of the wheels on the ground, but for casters."""
    if named is not None:
        return _named_wheels(robot, named)
    ground = min((span.bottom for span in shape_spans(robot).values()), default=0)
    wheels = []
    for joint in robot.joints:
        if _can_roll(robot, joint) and _shapes_on(robot, joint) and not _is_casters(robot, joint):
            rim = _rim_of(robot, joint)
            is_on_ground = rim.centre[Z] - ground < 2 * rim.radius  # A rough pose may lift it a little.
            if rim.is_round and is_on_ground:
                wheels.append(joint)
    driven = [joint for joint in wheels if joint in robot.file.driven]
    return driven or wheels


def wheels_as_feet(robot: Robot, wheels: list[str]) -> list[Foot]:
    """Each wheel as a round foot, in the robot's present pose."""
    if len(wheels) < 2:
        raise InputError(f'rolling takes two wheels or more, and only "{wheels[0]}" is one. Set ENV_KWARGS.wheels.')
    links = [_link_of(robot, joint) for joint in wheels]
    feet = []
    for joint, link in zip(wheels, links, strict=True):
        rim = _rim_of(robot, joint)
        sole = rim.centre - np.array([0, 0, rim.radius])
        feet.append(Foot(link, _shapes_on(robot, joint), sole, radius=rim.radius, leg=leg_of(robot, link, links)))
    return feet


def _named_wheels(robot: Robot, patterns: list[str]) -> list[str]:
    named = set()
    for pattern in patterns:
        named.update(matches(pattern, robot.joints, setting="wheels", kind="joint"))
    for joint in sorted(named):
        if not _can_roll(robot, joint):
            raise InputError(
                f'ENV_KWARGS.wheels: the joint "{joint}" cannot roll. Make it a level hinge with no limits in the file.'
            )
        if not _shapes_on(robot, joint):
            raise InputError(f'ENV_KWARGS.wheels: the joint "{joint}" turns no collision shape. Give its link one.')
    return [joint for joint in robot.joints if joint in named]


def _link_of(robot: Robot, joint: str) -> int:
    return int(robot.model.joint(joint).bodyid[0])


def _shapes_on(robot: Robot, joint: str) -> list[int]:
    """The collision shapes that turn with a joint, and with no joint beyond it."""
    model = robot.model
    is_solid = (model.geom_contype | model.geom_conaffinity) > 0
    return np.flatnonzero(is_solid & (model.body_weldid[model.geom_bodyid] == _link_of(robot, joint))).tolist()


def _can_spin(robot: Robot, joint: str) -> bool:
    """Whether a joint is a hinge that can turn more than once around."""
    is_hinge = robot.model.joint(joint).type[0] == mujoco.mjtJoint.mjJNT_HINGE
    return bool(is_hinge and np.ptp(robot.limits([joint])) > LEAST_TURNING)


def _can_roll(robot: Robot, joint: str) -> bool:
    return _can_spin(robot, joint) and abs(robot.data.joint(joint).xaxis[Z]) < STEEPEST_AXLE


def _is_casters(robot: Robot, joint: str) -> bool:
    """Whether a wheel trails behind a swivel, which is an upright hinge that spins. A steered one does not trail."""
    joints = robot.joints_of(robot.chain(_link_of(robot, joint)))
    before = joints[: joints.index(joint)]
    if not before or not _can_spin(robot, before[-1]) or _can_roll(robot, before[-1]):
        return False
    rim = _rim_of(robot, joint)
    rolling_way = np.cross(robot.data.joint(joint).xaxis, [0, 0, 1])
    return abs((rim.centre - robot.anchor(before[-1])) @ rolling_way) > LEAST_TRAIL * rim.radius


def _rim_of(robot: Robot, joint: str) -> _Rim:
    """How far a joint's shapes reach from its axis, whether that is about the same all around, and where."""
    axis = robot.data.joint(joint).xaxis
    level = np.cross(axis, [0, 0, 1])
    level /= np.linalg.norm(level)
    angles = np.linspace(0, 2 * np.pi, DIRECTIONS, endpoint=False)
    directions = np.outer(level, np.cos(angles)) + np.outer(np.cross(level, axis), np.sin(angles))

    reaches = []
    along_axle = []
    for geom in _shapes_on(robot, joint):
        points, radius = outline_in_world(robot.model, robot.data, geom)
        reaches.append((points - robot.anchor(joint)) @ directions + radius)
        along_axle.append((points - robot.anchor(joint)) @ axis)
    all_reaches = np.vstack(reaches)  # [points, directions]
    outline = all_reaches.max(axis=0)
    on_tyre = np.concatenate(along_axle)[all_reaches.max(axis=1) >= TYRE * outline.max()]
    return _Rim(
        radius=float(outline.max()),
        is_round=bool(outline.min() > LEAST_ROUNDNESS * outline.max()),
        centre=robot.anchor(joint) + axis * (on_tyre.min() + on_tyre.max()) / 2,
    )

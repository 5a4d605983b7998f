"""Put a robot in the pose that its settings or its file give."""

import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy.facing import HEADINGS, find_facing
from ppo.robots.anatomy.feet import find_feet
from ppo.robots.anatomy.robot import Facing, Robot
from ppo.robots.anatomy.settings import AnatomySettings, LegSettings, WheelSettings
from ppo.robots.anatomy.unfolding import unfold_legs
from ppo.robots.anatomy.wheels import find_wheels, wheels_as_feet
from ppo.robots.files import Blueprint, read_robot
from ppo.robots.files.turning import about_z, turn_robot
from ppo.robots.settings import by_joint

LARGEST_ANGLE = 7
"""An angle beyond this many radians, over a whole turn, was meant in degrees."""
LIMIT_SLACK = 0.1
"""A given angle may be this many radians beyond its joint's limit, as a rounded one is. It is then clipped."""


def posed_robot(settings: AnatomySettings, *, is_mobile: bool, is_drawn: bool) -> Robot:
    """The robot of the settings, in their pose or else in its file's. With neither, its `pose_origin` is empty.

    One with legs is turned to face along x.
    """
    file = read_robot(settings.model, is_mobile=is_mobile, is_drawn=is_drawn, ignored=settings.ignore)
    robot = _in_pose(file, settings, is_mobile)
    if not isinstance(settings, LegSettings):
        return robot

    wheels = _wheels_of(robot, settings)
    facing = _facing_of(robot, settings, wheels)
    if facing.direction != "x":
        turn_robot(file, about_z(-HEADINGS[facing.direction]))
        robot = _in_pose(file, settings, is_mobile)
    robot.facing = facing
    robot.wheels = wheels
    return robot


def _wheels_of(robot: Robot, settings: LegSettings) -> list[str]:
    """The joints of a robot's wheels. If it has any, a task that takes only legs refuses it."""
    named = settings.wheels if isinstance(settings, WheelSettings) else None
    if named is None and "checks" in settings.ignore:
        return []
    wheels = find_wheels(robot, named)
    if wheels and not isinstance(settings, WheelSettings):
        raise InputError(
            f"the robot stands on wheels ({', '.join(wheels)}), which only Walk-v0 drives. "
            "If these are ankles, give their joints limits in the file."
        )
    return wheels


def _facing_of(robot: Robot, settings: LegSettings, wheels: list[str]) -> Facing:
    """The way that the user says the robot faces, or else the way that its legs show."""
    if settings.forward:
        return Facing(settings.forward, settings.origin_of("forward"))
    return find_facing(robot, wheels_as_feet(robot, wheels) if wheels else find_feet(robot, settings.feet))


def _in_pose(file: Blueprint, settings: AnatomySettings, is_mobile: bool) -> Robot:
    """The robot in the settings' pose, or else in the keyframe, or else as it is built but with its legs down."""
    robot = Robot(file, is_mobile)
    robot.has_guessed_feet = bool(settings.guessed.get("feet"))
    if file.keyframe:
        robot.pose_origin = "from the file's keyframe"
        for name, qpos in file.keyframe.items():
            if robot.spec.joint(name):  # The keyframe has the joints of the file's scene too.
                robot.data.joint(name).qpos = qpos
    if settings.stand is not None:
        robot.pose_origin = settings.origin_of("stand")
        robot.set_angles(robot.joints, _given_angles(robot, settings.stand))

    low, high = robot.limits(robot.joints)
    robot.set_angles(robot.joints, robot.angles(robot.joints).clip(low, high))
    if isinstance(settings, LegSettings) and not robot.pose_origin:
        unfold_legs(robot)
    return robot


def _given_angles(robot: Robot, stand: dict[str, float] | list[float]) -> Array:
    """The angle that `ENV_KWARGS.stand` gives each joint, [joints]. One that its joint cannot take is refused."""
    joints = robot.joints
    if isinstance(stand, dict):
        angles = by_joint(stand, defaults=0, joints=joints, setting="stand")
    elif len(stand) == len(joints):
        angles = np.array(stand)
    else:
        raise InputError(f"ENV_KWARGS.stand has {len(stand)} angles, for {len(joints)}: {', '.join(joints)}.")

    robot.set_angles(joints, angles)
    angles = robot.angles(joints)  # A joint that follows another has the angle that its tie gives it.
    lows, highs = robot.limits(joints)
    lows = np.maximum(lows, -LARGEST_ANGLE)
    highs = np.minimum(highs, LARGEST_ANGLE)
    for name, angle, low, high in zip(joints, angles, lows, highs, strict=True):
        if not low - LIMIT_SLACK <= angle <= high + LIMIT_SLACK:
            raise InputError(
                f'ENV_KWARGS.stand puts the joint "{name}" at {angle:g}, outside {low:.3g} to {high:.3g}. '
                "Give it an angle there, in radians."
            )
    return angles

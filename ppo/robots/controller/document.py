"""The contents of `NAME.controller.json`, which a policy records when it trains. `docs/robots.md` explains them.

A controller is the program that runs the policy on the real robot. The policy drives the moved joints, and motors keep
the held ones at their angles in the pose, in which the robot rests. A term is one named part of the observation.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from ppo.robots.anatomy import Robot
from ppo.robots.motors import Actuation

FORMAT_VERSION = 1
MOTOR_RULE = "stiffness * (target - angle) - damping * speed, at most torque"

Entries: TypeAlias = dict[str, object]
"""Part of a JSON object."""


class ObservedTerm(NamedTuple):
    """One term's place in the observation."""

    name: str
    part: str
    """The key of the observation that it is in: "sensors", or "truth" for what only the critic sees."""
    start: int
    """Its first column within that part."""
    size: int
    meaning: str
    """The docstring of the term's function."""


class TaskPart(NamedTuple):
    """What one kind of task adds to the document."""

    entries: Entries
    """The rule from an action to the motors' targets, under "target", and the numbers that the task's terms need."""
    arguments: Entries
    """The task's own settings that were worked out from the robot."""


def controller_document(
    robot: Robot, actuation: Actuation, *, dt: float, observation: list[ObservedTerm], task: TaskPart
) -> Entries:
    """All that a controller needs, for a task whose step takes `dt` seconds."""
    joints = actuation.joints.moved
    motors = actuation.moved_motors
    return {
        "format version": FORMAT_VERSION,
        "rate": round(1 / dt),
        "dt": dt,
        "joints": joints,
        "pose": robot.angles(joints).tolist(),
        "limits": _limits(robot, joints),
        "action_scale": actuation.action_scale.tolist(),
        **task.entries,
        "motor": MOTOR_RULE,
        "stiffness": motors.stiffness.tolist(),
        "damping": motors.damping.tolist(),
        "torque": motors.torque.tolist(),
        "held joints": _held_joints(robot, actuation),
        "observation": [term._asdict() for term in observation],
        "arguments": _arguments(robot, actuation) | task.arguments,
    }


def _limits(robot: Robot, joints: list[str]) -> list[list[float | None]]:
    """Each joint's lowest and highest angle, with None for no limit, since JSON has no infinity."""
    limits = []
    for ends in robot.limits(joints).T.tolist():
        limits.append([None if np.isinf(end) else end for end in ends])
    return limits


def _held_joints(robot: Robot, actuation: Actuation) -> dict[str, dict[str, float]]:
    """The angle and the motor of each joint that is held still."""
    joints = actuation.joints
    motors = actuation.motors
    angles = robot.angles(joints.powered)
    held = {}
    # `joints.powered` is the moved joints and then the held ones. `angles` and `motors` are in that order.
    for number, name in enumerate(joints.held, start=len(joints.moved)):
        held[name] = {
            "angle": angles[number],
            "stiffness": motors.stiffness[number],
            "damping": motors.damping[number],
            "torque": motors.torque[number],
        }
    return held


def _arguments(robot: Robot, actuation: Actuation) -> Entries:
    """The settings that give a policy this same robot again, though its file or a default has changed."""
    joints = actuation.joints
    arguments: Entries = {
        "joints": joints.moved,
        "stand": dict(zip(robot.joints, robot.angles(robot.joints).tolist(), strict=True)),
        "action_scale": dict(zip(joints.moved, actuation.action_scale.tolist(), strict=True)),
    }
    # Each field of the motors has the name of its setting, such as `stiffness`.
    for setting, values in actuation.motors._asdict().items():
        arguments[setting] = dict(zip(joints.powered, values.tolist(), strict=True))
    return arguments

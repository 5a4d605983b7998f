"""Tell wheels from feet."""

import mujoco
import numpy as np

from ppo.base import InputError
from ppo.robots.anatomy.feet import shape_spans
from ppo.robots.anatomy.robot import Robot
from ppo.robots.geometry.shapes import outline_in_world
from ppo.robots.geometry.vectors import Z

STEEPEST_AXLE = 0.5
"""The sine of the most that an axle is tilted: 30 degrees."""
LEAST_ROUNDNESS = 0.85
"""A wheel reaches at least this share of its greatest radius in every direction. A square reaches 0.71."""
LEAST_TURNING = 3 * np.pi
"""A joint with a range of more radians than this, a turn and a half, is meant to spin."""
DIRECTIONS = 16
"""The number of directions around an axle in which that is measured."""


def refuse_wheels(robot: Robot) -> None:
    """Refuse a robot that stands on a wheel, which a servo that holds an angle cannot drive."""
    spans = shape_spans(robot)
    ground = min((span.bottom for span in spans.values()), default=0)
    wheels = []
    for joint in robot.joints:
        link = robot.model.joint(joint).bodyid[0]
        geoms = [geom for geom in spans if robot.model.body_weldid[robot.model.geom_bodyid[geom]] == link]
        if geoms and _can_roll(robot, joint):
            radius = _radius_if_round(robot, joint, geoms)
            is_on_ground = robot.anchor(joint)[Z] - ground < 2 * radius  # A rough pose may lift it a little.
            if radius > 0 and is_on_ground:
                wheels.append(f'"{joint}"')
    if wheels:
        raise InputError(
            f"the robot stands on wheels ({', '.join(wheels)}), and ppo drives only legs. "
            "If these are ankles, give their joints limits in the file."
        )


def _can_roll(robot: Robot, joint: str) -> bool:
    """Whether a joint is a nearly level hinge that can turn more than once around."""
    is_hinge = robot.model.joint(joint).type[0] == mujoco.mjtJoint.mjJNT_HINGE
    is_level = abs(robot.data.joint(joint).xaxis[Z]) < STEEPEST_AXLE
    return bool(is_hinge and is_level and np.ptp(robot.limits([joint])) > LEAST_TURNING)


def _radius_if_round(robot: Robot, joint: str, geoms: list[int]) -> float:
    """How far some shapes reach from a joint's axis, if that is about the same all around, and otherwise 0."""
    axis = robot.data.joint(joint).xaxis
    level = np.cross(axis, [0, 0, 1])
    level /= np.linalg.norm(level)
    angles = np.linspace(0, 2 * np.pi, DIRECTIONS, endpoint=False)
    directions = np.outer(level, np.cos(angles)) + np.outer(np.cross(level, axis), np.sin(angles))

    reaches = np.full(DIRECTIONS, -np.inf)
    for geom in geoms:
        points, radius = outline_in_world(robot.model, robot.data, geom)
        reaches = np.maximum(reaches, ((points - robot.anchor(joint)) @ directions).max(axis=0) + radius)
    return float(reaches.max()) if reaches.min() > LEAST_ROUNDNESS * reaches.max() else 0.0

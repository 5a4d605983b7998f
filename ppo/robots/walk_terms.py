"""The terms of `Walk`. Lengths are divided by the robot's size wherever that lets one weight suit all robots."""

from typing import Any

import numpy as np

from ppo.base import Array
from ppo.robots import common_terms as common
from ppo.robots.common_terms import Range, squares
from ppo.robots.terms import terms

# What the robot's own sensors show


def turning(robots: Any) -> Array:
    """The gyroscope: rad/s about the base's x, y and z."""
    return robots.spin


def up(robots: Any) -> Array:
    """The world's z axis in the base's frame: (0, 0, 1) when level."""
    return robots.up


def command(robots: Any) -> Array:
    """Forwards and leftwards in m/s, and the turn to the left in rad/s."""
    return robots.command


def clock(robots: Any) -> Array:
    """sin and cos of 2 pi * frequency * seconds. Both are 0 unless some part of the command is beyond 0.05."""
    angle = 2 * np.pi * robots.cycle
    return np.array([np.sin(angle), np.cos(angle)]).T * robots.is_moving[:, None]


# What only the critic sees


def velocity(robots: Any) -> Array:
    return robots.velocity


def base_height(robots: Any) -> Array:
    return robots.base_height


def foot_heights(robots: Any) -> Array:
    return robots.foot_heights


# Rewards


def speed(robots: Any) -> Array:
    return np.exp(-robots.speed_error / (0.35 * robots.top_speed))


def turn(robots: Any) -> Array:
    return np.exp(-robots.turn_error / 0.4)


def gait(robots: Any) -> Array:
    """Each foot is in the air for half of the clock's cycle, and rises to `lift`."""
    wanted = np.maximum(np.sin(2 * np.pi * (robots.cycle[:, None] + robots.phases)), 0) * robots.is_moving[:, None]
    return np.exp(-squares(robots.foot_heights / robots.lift - wanted) / (0.2 * len(robots.phases)))


def stride(robots: Any) -> Array:
    """Each foot is up in its half of the cycle and down in the other. On only for bipeds, which else shuffle."""
    turns = np.sin(2 * np.pi * (robots.cycle[:, None] + robots.phases)) * robots.is_moving[:, None]
    return np.pi * (turns * np.clip(robots.foot_heights / (0.5 * robots.lift), 0, 1)).mean(axis=1)


def tilt(robots: Any) -> Array:
    return squares(robots.up[:, :2])


def height(robots: Any) -> Array:
    return (robots.base_height / robots.height - 1) ** 2


def bounce(robots: Any) -> Array:
    return robots.velocity[:, 2] ** 2


def wobble(robots: Any) -> Array:
    return squares(robots.spin[:, :2])


def slip(robots: Any) -> Array:
    """The speed of the feet that are on the ground."""
    return np.vecdot(np.sqrt(squares(robots.foot_velocities[..., :2])), robots.contacts) / len(robots.phases)


def pose(robots: Any) -> Array:
    return squares(robots.angles - robots.pose) / len(robots.joints)


def effort(robots: Any) -> Array:
    return squares(robots.torques) / (len(robots.joints) * (9.81 * robots.robot.mass * robots.height) ** 2)


def fidget(robots: Any) -> Array:
    """Joints that move while the command is to stand."""
    return np.sqrt(squares(robots.speeds) / len(robots.joints)) * ~robots.is_moving


# Endings


def tipped(robots: Any, radians: float) -> Array:
    return robots.up[:, 2] < np.cos(radians)


def sunk(robots: Any, share: float) -> Array:
    return robots.base_height < share * robots.height


def knelt(robots: Any) -> Array:
    """Only the feet collide, so a joint that is under the ground stands for a knee or a body that hit it."""
    return (robots.joint_heights < 0).any(axis=1)


# Randomisation


def friction(robots: Any, rows: Array, coefficients: Range) -> None:
    robots.engine.field("geom_friction")[rows, :, 0] = robots.np_random.uniform(*coefficients, (len(rows), 1))


def pushes(robots: Any, rows: Array, share: float) -> None:
    """About every five seconds, the base's velocity jumps by up to this share of the top speed."""
    robots.push_speed[rows] = share * robots.top_speed


TERMS = {
    "observations": terms(
        (turning, 0.15),
        (up, 0.03),
        (command, 0.0),
        (clock, 0.0),
        (common.joint_angles, 0.01),
        (common.joint_speeds, 0.5),
        (common.last_action, 0.0),
    ),
    "critic_observations": terms((velocity, 0.0), (base_height, 0.0), (foot_heights, 0.0)),
    "rewards": terms(
        (speed, 2.0),
        (turn, 1.5),
        (gait, 1.0),
        (stride, 1.5),
        (tilt, -5.0),
        (height, -3.0),
        (bounce, -0.5),
        (wobble, -0.03),
        (slip, -0.3),
        (pose, -1.0),
        (effort, -0.5),
        (common.action_rate, -0.5),
        (fidget, -0.1),
    ),
    "endings": terms((tipped, 1.0, (0.05, 3.15)), (sunk, 0.5, (0, 0.95)), (knelt, None)),
    "randomise": terms(
        (friction, (0.5, 1.25), (0.01, 10)),
        (common.masses, (0.85, 1.15), (0.2, 5)),
        (common.gains, (0.85, 1.15), (0.2, 5)),
        (common.delay, (0.0, 0.015), (0, 0.02)),
        (pushes, 0.4),
        (common.noise, 1.0),
        (common.start, 0.1),
    ),
}

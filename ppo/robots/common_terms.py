"""The terms that both tasks have."""

from typing import Any

import numpy as np

from ppo.base import Array

Range = tuple[float, float]


def squares(rows: Array) -> Array:
    return np.vecdot(rows, rows)


# Observations


def joint_angles(robots: Any) -> Array:
    """Each joint's angle, less its angle in the pose."""
    return robots.angles - robots.pose


def joint_speeds(robots: Any) -> Array:
    """In rad/s."""
    return robots.speeds


def last_action(robots: Any) -> Array:
    """The policy's latest action, and zeros at the start."""
    return robots.action


# Rewards


def action_rate(robots: Any) -> Array:
    return squares(robots.action - robots.last_action) / len(robots.joints)


# Randomisation


def masses(robots: Any, rows: Array, factors: Range) -> None:
    model, engine = robots.model, robots.engine
    drawn = robots.np_random.uniform(*factors, (len(rows), model.nbody))
    engine.field("body_mass")[rows] = model.body_mass * drawn
    engine.field("body_inertia")[rows] = model.body_inertia * drawn[..., None]


def gains(robots: Any, rows: Array, factors: Range) -> None:
    motors, engine = robots.robot.motors, robots.engine
    stiffness, damping = robots.np_random.uniform(*factors, (2, len(rows), len(motors.stiffness)))
    engine.field("actuator_gainprm")[rows, :, 0] = stiffness * motors.stiffness
    engine.field("actuator_biasprm")[rows, :, 1] = -stiffness * motors.stiffness
    engine.field("actuator_biasprm")[rows, :, 2] = -damping * motors.damping


def delay(robots: Any, rows: Array, seconds: Range) -> None:
    """The motors get a blend of the last two actions, so a delay is at most a step."""
    robots.delay[rows, 0] = np.minimum(robots.np_random.uniform(*seconds, len(rows)) / robots.dt, 1)


def noise(robots: Any, rows: Array, factor: float) -> None:
    robots.noise[rows] = factor


def start(robots: Any, rows: Array, radians: float) -> None:
    spread = radians * robots.radian
    angles = robots.pose + robots.np_random.uniform(-spread, spread, (len(rows), len(robots.joints)))
    robots.engine.qpos[np.ix_(rows, robots.robot.addresses(robots.joints)[0])] = angles.clip(*robots.limits)

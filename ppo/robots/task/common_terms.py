"""The terms that any task may have. Those that vary the motors are in `motor_terms.py`.

A term is a function that gives one named observation or reward, or draws one randomisation. `robots` is the `Task`,
which is a batch of robots: each of its arrays has a row for each robot, and so has a term's result. A randomisation is
called as episodes begin, and its `rows` are the numbers of the robots that are being reset. The joints are those that
the policy moves, and the pose is their angles at rest.
"""

import numpy as np

from ppo.base import Array
from ppo.robots.geometry.vectors import squares
from ppo.robots.task.base import Task
from ppo.robots.task.terms import Bounds, Range

FACTOR_BOUNDS = Bounds(0.2, 5)
"""A mass or a gain that is more than five times off is a mistake in the params."""
USUAL_FACTORS = (0.85, 1.15)
"""A file's masses are taken to be right to within 15%."""
USUAL_FRICTIONS = (0.5, 1.25)
FRICTION_BOUNDS = Bounds(0.01, 10)
EASY_LOAD = 0.7
"""A motor that is asked for more than this share of what it can give is strained."""
NEAR_STOP = 0.04
"""A joint within this many radians of a limit is near its stop. A target usually keeps further away."""

# Observations. Their docstrings are stored with each policy, as the meaning of these numbers.


def joint_angles(robots: Task) -> Array:
    """Each joint's angle, less its angle in the pose."""
    return robots.angles + robots.zero_errors - robots.pose


def joint_speeds(robots: Task) -> Array:
    """In rad/s."""
    # Each joint's speed, [robots, joints].
    return robots.speeds


def lag(robots: Task) -> Array:
    """Each motor's target, less its angle."""
    return robots.targets - robots.angles


def last_action(robots: Task) -> Array:
    """The policy's latest action, and zeros at the start."""
    # When the policy next looks, this is its last action. `robots.last_action` is the one before it.
    return robots.action


# Rewards


def action_rate(robots: Task) -> Array:
    """The mean square of the change from one action to the next."""
    return squares(robots.action - robots.last_action) / len(robots.joints)


def strain(robots: Task) -> Array:
    """The sum of how near each motor is to saturating: 0 up to an easy load, and 1 once it has."""
    excess = (robots.loads - EASY_LOAD) / (1 - EASY_LOAD)
    return np.minimum(np.maximum(excess, 0), 1).sum(axis=1)


def stops(robots: Task) -> Array:
    """The sum of how near each joint is to a stop: 0 unless it is near, and 1 on it."""
    low, high = robots.limits
    room = np.minimum(robots.angles - low, high - robots.angles) / robots.radian
    return np.minimum(np.maximum(1 - room / NEAR_STOP, 0), 1).sum(axis=1)


def collision(robots: Task) -> Array:
    """Whether the robot touches itself, or the ground with anything but a foot."""
    return robots.is_colliding


# Randomisations


def friction(robots: Task, rows: Array, coefficients: Range) -> None:
    """Give all of a robot's shapes one coefficient of sliding friction."""
    low, high = coefficients
    # The first of a shape's three frictions is for sliding.
    robots.engine.field("geom_friction")[rows, :, 0] = robots.np_random.uniform(low, high, (len(rows), 1))


def masses(robots: Task, rows: Array, factors: Range) -> None:
    """Scale the mass and inertia of each of the robot's moving links by a factor of its own."""
    links = robots.scene.robot.moving_links
    low, high = factors
    drawn = robots.np_random.uniform(low, high, (len(rows), len(links)))
    # `model` has the masses as built, and a `field` has each robot's own copy, which the physics reads.
    robots.engine.field("body_mass")[np.ix_(rows, links)] = robots.model.body_mass[links] * drawn
    robots.engine.field("body_inertia")[np.ix_(rows, links)] = robots.model.body_inertia[links] * drawn[..., None]


def noise(robots: Task, rows: Array, factor: float) -> None:
    """Turn on each observation's noise, times this factor."""
    robots.noise[rows] = factor


def start(robots: Task, rows: Array, radians: float) -> None:
    """Start each joint up to this far from the pose, within its limits."""
    # `radian` is 1 for a joint that turns, and the metres that count as a radian for one that slides.
    spread = radians * robots.radian
    angles = robots.pose + robots.np_random.uniform(-spread, spread, (len(rows), len(robots.joints)))
    low, high = robots.limits
    robots.scene.robot.angles.write(robots.engine.qpos, rows, angles.clip(low, high))


def zeros(robots: Task, rows: Array, radians: float) -> None:
    """Mount each joint's sensor up to this far off."""
    robots.zero_errors[rows] = (
        robots.np_random.uniform(-1, 1, (len(rows), len(robots.joints))) * radians * robots.radian
    )

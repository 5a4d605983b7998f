"""The terms of `Reach`. Places are in the world's frame, which is that of a URDF's base."""

from typing import Any

import numpy as np

from ppo.base import Array
from ppo.robots import common_terms as common
from ppo.robots.common_terms import squares
from ppo.robots.terms import terms

# Observations. A controller gets them all from the joints' angles.


def target(robots: Any) -> Array:
    """Where the hand should go, in metres."""
    return robots.target


def hand(robots: Any) -> Array:
    """Where it is."""
    return robots.hand


def gap(robots: Any) -> Array:
    """g / (|g| + 0.1 * reach), where g is target - hand. So a small gap is still easy to see."""
    return (robots.target - robots.hand) / (robots.distance[:, None] + 0.1 * robots.reach)


def leverage(robots: Any) -> Array:
    """How much each joint can close the gap: gap @ J / reach, where J is the hand's [3, joints] Jacobian."""
    return np.matvec(robots.hand_motions, gap(robots)) / robots.reach


def lag(robots: Any) -> Array:
    """Each motor's target, less its angle."""
    return robots.targets - robots.angles


def distance(robots: Any) -> Array:
    return np.log(robots.distance / robots.reach + 0.01)


# Rewards


def far(robots: Any) -> Array:
    return robots.distance / robots.reach


def near(robots: Any) -> Array:
    return np.exp(-robots.distance / (0.15 * robots.reach))


def there(robots: Any) -> Array:
    return np.exp(-robots.distance / robots.tolerance)


def motion(robots: Any) -> Array:
    return squares(robots.action) / len(robots.joints)


def underground(robots: Any) -> Array:
    """Nothing collides, so this keeps the arm above the level of its base."""
    return (
        np.maximum(robots.floor - robots.engine.links[:, robots.model.body_weldid > 0, 2].min(axis=1), 0) / robots.reach
    )


TERMS = {
    "observations": terms(
        (target, 0.0),
        (hand, 0.0),
        (gap, 0.0),
        (leverage, 0.0),
        (common.joint_angles, 0.002),
        (common.joint_speeds, 0.05),
        (lag, 0.002),
        (common.last_action, 0.0),
    ),
    "critic_observations": terms((distance, 0.0)),
    "rewards": terms(
        (far, -1.0), (near, 0.5), (there, 0.5), (motion, -0.05), (common.action_rate, -0.1), (underground, -2.0)
    ),
    "endings": {},
    "randomise": terms(
        (common.masses, (0.85, 1.15), (0.2, 5)),
        (common.gains, (0.85, 1.15), (0.2, 5)),
        (common.delay, (0.0, 0.03), (0, 0.04)),
        (common.noise, 1.0),
        (common.start, 0.5),
    ),
}

"""The terms of `Reach-v0`. Places are in the world's frame, which is that of a URDF's base.

A term is a function that gives one named observation or reward. `robots` is a batch of arms, and each result has a row
for each. `robots.reach` is the farthest that the hand gets from the shoulder, in metres. `robots.target` is the place
for the hand, and `robots.targets` are the angles that the motors pull towards.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ppo.base import Array
from ppo.robots.geometry.vectors import Z, squares
from ppo.robots.task import Observation, Randomisation, Reward, Terms, by_name, common_terms
from ppo.robots.task.common_terms import FACTOR_BOUNDS, USUAL_FACTORS
from ppo.robots.task.terms import Bounds

if TYPE_CHECKING:
    from ppo.robots.reach.task import Reach

# Each of these is a share of the arm's reach.
GAP_SCALE = 0.1
"""Within this distance `gap` shrinks with the distance, and beyond it `gap` is little more than a direction."""
DISTANCE_FLOOR = 0.01
"""This is added to the distance that the critic sees, so that its logarithm stays finite."""
NEAR_SCALE = 0.15
"""The distance at which `near` pays about a third. It leads from `far`, which is felt anywhere, to `there`."""

# Observations. A controller gets them all from the joints' angles. These docstrings are stored with each policy, as
# the meaning of its inputs.


def target(robots: Reach) -> Array:
    """Where the hand should go, in metres."""
    return robots.target


def hand(robots: Reach) -> Array:
    """Where it is."""
    # The hand's place, in metres.
    return robots.hand


def gap(robots: Reach) -> Array:
    """g / (|g| + 0.1 * reach), where g is target - hand. So a small gap is still easy to see."""
    return (robots.target - robots.hand) / (robots.distance[:, None] + GAP_SCALE * robots.reach)


def leverage(robots: Reach) -> Array:
    """How much each joint can close the gap: gap @ J / reach, where J is the hand's [3, joints] Jacobian."""
    return np.matvec(robots.hand_motions, gap(robots)) / robots.reach


def way(robots: Reach) -> Array:
    """The pose of the atlas's nearest place to the target, less the angles, times |gap|. It shows which way round."""
    return robots.way * _remoteness(robots)[:, None]


def _remoteness(robots: Reach) -> Array:
    """The length of `gap`, which is nearly 1 far from the target, and fades to 0 as the hand arrives."""
    return robots.distance / (robots.distance + GAP_SCALE * robots.reach)


def distance(robots: Reach) -> Array:
    # The logarithm of the distance to the target, which only the critic sees.
    return np.log(robots.distance / robots.reach + DISTANCE_FLOOR)


# Rewards


def far(robots: Reach) -> Array:
    """The distance to the target, as a share of the reach."""
    return robots.distance / robots.reach


def near(robots: Reach) -> Array:
    """How near the hand is to the target on the scale of the arm, from 0 to 1."""
    return np.exp(-robots.distance / (NEAR_SCALE * robots.reach))


def there(robots: Reach) -> Array:
    """How near the hand is to the target on the scale of the tolerance, from 0 to 1."""
    return np.exp(-robots.distance / robots.tolerance)


def astray(robots: Reach) -> Array:
    """How far the hand would travel on the joints' `way`, one joint after another, as a share of the reach."""
    return np.abs(way(robots)) @ robots.levers / robots.reach


def motion(robots: Reach) -> Array:
    """The action's mean square, which is that of the speeds that it asks for."""
    return squares(robots.action) / len(robots.joints)


def buzz(robots: Reach) -> Array:
    """The action's mean square once the hand has arrived, or a joint that does not move it would creep."""
    return motion(robots) * (1 - _remoteness(robots))


def underground(robots: Reach) -> Array:
    """How far the lowest link is below the base, as a share of the reach. It may have no shape to keep it up."""
    lowest = robots.engine.links[:, robots.scene.robot.moving_links, Z].min(axis=1)
    return np.maximum(robots.floor - lowest, 0) / robots.reach


# Randomisations


def anywhere(robots: Reach, rows: Array, chance: float) -> None:
    """With this chance, start where the arm might have ended with an earlier target, and not near the pose."""
    chosen = rows[robots.np_random.random(len(rows)) < chance]
    if len(chosen):
        robots.move_anywhere(chosen)


TERMS: Terms[Reach] = Terms(
    observations=by_name(
        Observation(target),
        Observation(hand),
        Observation(gap),
        Observation(leverage),
        Observation(way),
        Observation(common_terms.joint_angles, noise=0.002),
        Observation(common_terms.joint_speeds, noise=0.05),
        Observation(common_terms.lag, noise=0.002),
        Observation(common_terms.last_action),
    ),
    critic_observations=by_name(Observation(distance)),
    rewards=by_name(
        Reward(far, weight=-1.0),
        Reward(near, weight=0.5),
        Reward(there, weight=0.5),
        Reward(astray, weight=-1.0),
        Reward(motion, weight=-0.05),
        Reward(buzz, weight=-0.4),
        Reward(common_terms.action_rate, weight=-0.1),
        Reward(underground, weight=-2.0),
        Reward(common_terms.strain, weight=-0.05),
        Reward(common_terms.stops, weight=-0.2),
        Reward(common_terms.collision, weight=-1.0),
    ),
    randomise=by_name(
        Randomisation(common_terms.masses, amount=USUAL_FACTORS, bounds=FACTOR_BOUNDS),
        Randomisation(common_terms.noise, amount=1.0),
        Randomisation(common_terms.start, amount=0.2),
        Randomisation(anywhere, amount=0.85, bounds=Bounds(0, 1)),
    ),
)

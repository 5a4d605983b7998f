"""The terms of `Lift-v0`. Places are in the world's frame, which is that of a URDF's base.

`robots` is a batch of arms, and each result has a row for each. The hand is the point between the fingers where the
object belongs, `target` is the place for the object, and the guide is a plain way there that the actions are added to.
`robots.reach` is the farthest that the hand gets from the shoulder, and `robots.grasp.width` is the object's.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ppo.base import Array
from ppo.robots.geometry.vectors import Z, lengths, squares
from ppo.robots.task import Observation, Randomisation, Range, Reward, Terms, by_name, common_terms
from ppo.robots.task.common_terms import FACTOR_BOUNDS, FRICTION_BOUNDS, USUAL_FACTORS, USUAL_FRICTIONS
from ppo.robots.task.motor_terms import DELAY_BOUNDS
from ppo.robots.task.terms import Bounds

if TYPE_CHECKING:
    from ppo.robots.lift.task import Lift

NEAR_SCALE = 0.3
"""The share of the reach at which `near` and `carried` pay about a third."""
RAISED_START = 0.1
"""An arm that starts anywhere has its hand at least this share of its reach above the object's height."""

# Observations. These docstrings are stored with each policy, as the meaning of its inputs.


def to_object(robots: Lift) -> Array:
    """g / (|g| + width), where g goes from the hand to where the tracker sees the object."""
    return _shortened(robots.seen_gap, robots.grasp.width)


def to_target(robots: Lift) -> Array:
    """g / (|g| + width), where g goes from the hand to the target."""
    return _shortened(robots.target - robots.hand, robots.grasp.width)


def twist(robots: Lift) -> Array:
    """The sine of the turn about z that would line the fingers up with the object, as the tracker sees it."""
    return robots.twist


def grip(robots: Lift) -> Array:
    """Whether the guide is closing the fingers, and whether it is carrying."""
    return np.column_stack([robots.grip > 0, robots.guide.carries(robots.grip)])


def guided(robots: Lift) -> Array:
    """The share of its top speed at which the guide moves each target."""
    return robots.guided


def whereabouts(robots: Lift) -> Array:
    # For the critic: the true ways from the hand to the object and from there to the target, and whether it is held.
    to_it = _shortened(robots.object - robots.hand, robots.grasp.width)
    far = lengths(robots.object - robots.hand) / robots.reach
    return np.column_stack([to_it, far, robots.distance / robots.reach, robots.is_held])


def _shortened(gaps: Array, scale: float) -> Array:
    """Vectors of under 1, so that a small gap is still easy to see."""
    return gaps / (lengths(gaps)[:, None] + scale)


# Rewards


def near(robots: Lift) -> Array:
    """How near the hand is to the object, from 0 to 1."""
    return np.exp(-lengths(robots.object - robots.hand) / (NEAR_SCALE * robots.reach))


def held(robots: Lift) -> Array:
    """Whether the object is in the gripper, and off the table."""
    return robots.is_held


def carried(robots: Lift) -> Array:
    """How near an object that is held is to the target on the scale of the arm, from 0 to 1."""
    return robots.is_held * np.exp(-robots.distance / (NEAR_SCALE * robots.reach))


def there(robots: Lift) -> Array:
    """The same on the scale of the tolerance."""
    return robots.is_held * np.exp(-robots.distance / robots.tolerance)


def shove(robots: Lift) -> Array:
    """The speed of an object that is not held, in its widths a second, up to 1."""
    return ~robots.is_held * np.minimum(lengths(robots.object_velocity) / robots.grasp.width, 1)


def correction(robots: Lift) -> Array:
    """The action's mean square. The guide is to be left alone where it does well."""
    return squares(robots.action) / len(robots.joints)


# Randomisations


def anywhere(robots: Lift, rows: Array, chance: float) -> None:
    """With this chance, start where the arm might have held an earlier object, and not in the pose."""
    chosen = rows[robots.np_random.random(len(rows)) < chance]
    atlas = robots.workspace.atlas
    raised = atlas.poses[atlas.places[:, Z] > robots.rest + max(RAISED_START * robots.reach, robots.guide.clearance)]
    if len(raised):
        angles = np.tile(robots.pose, (len(chosen), 1))
        angles[:, robots.chain_columns] = robots.np_random.choice(raised, len(chosen))
        robots.scene.robot.angles.write(robots.engine.qpos, chosen, angles)


def object_mass(robots: Lift, rows: Array, factors: Range) -> None:
    """Scale the object's mass and inertia."""
    body = robots.model.body("object")
    drawn = robots.np_random.uniform(*factors, len(rows))
    robots.engine.field("body_mass")[rows, body.id] = body.mass * drawn
    robots.engine.field("body_inertia")[rows, body.id] = body.inertia * drawn[:, None]


def tracker_noise(robots: Lift, rows: Array, metres: float) -> None:
    """Put each reading up to this far off along each axis, and all of an episode's by up to half as much again.

    The object is seen turned by as much, at its own width.
    """
    robots.tracker_noise[rows] = metres
    robots.tracker_offset[rows] = robots.np_random.uniform(-metres / 2, metres / 2, (len(rows), 3))


def tracker_delay(robots: Lift, rows: Array, seconds: Range) -> None:
    """Make each reading this late, to the nearest step."""
    low, high = seconds
    robots.tracker.make_room(high / robots.dt + 0.5)
    robots.tracker_delay[rows] = np.rint(robots.np_random.uniform(low, high, len(rows)) / robots.dt)


TERMS: Terms[Lift] = Terms(
    observations=by_name(
        Observation(to_object),
        Observation(to_target),
        Observation(twist),
        Observation(grip),
        Observation(guided),
        Observation(common_terms.joint_angles, noise=0.002),
        Observation(common_terms.joint_speeds, noise=0.05),
        Observation(common_terms.lag, noise=0.002),
        Observation(common_terms.last_action),
    ),
    critic_observations=by_name(Observation(whereabouts)),
    rewards=by_name(
        Reward(near, weight=0.5),
        Reward(held, weight=1.0),
        Reward(carried, weight=0.5),
        Reward(there, weight=1.0),
        Reward(shove, weight=-0.2),
        Reward(correction, weight=-0.5),
        Reward(common_terms.action_rate, weight=-0.1),
        Reward(common_terms.strain, weight=-0.05),
        Reward(common_terms.stops, weight=-0.2),
        Reward(common_terms.collision, weight=-1.0),
    ),
    randomise=by_name(
        Randomisation(common_terms.friction, amount=USUAL_FRICTIONS, bounds=FRICTION_BOUNDS),
        Randomisation(common_terms.masses, amount=USUAL_FACTORS, bounds=FACTOR_BOUNDS),
        Randomisation(object_mass, amount=(0.5, 2.0), bounds=FACTOR_BOUNDS),
        Randomisation(common_terms.noise, amount=1.0),
        Randomisation(tracker_noise, amount=0.003, bounds=Bounds(0, 0.1)),
        Randomisation(tracker_delay, amount=(0.03, 0.13), bounds=DELAY_BOUNDS),
        Randomisation(anywhere, amount=0.7, bounds=Bounds(0, 1)),
    ),
)

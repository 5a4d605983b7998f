"""The terms of `GetUp-v0`.

`robots` is a batch of fallen robots, and each result has a row for each. The pose is the joints' angles at rest, and
`tilt` is the base's radians from level.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ppo.base import Array
from ppo.robots.geometry.vectors import X, lengths, squares
from ppo.robots.task import Observation, Randomisation, Reward, Terms, by_name, common_terms
from ppo.robots.task.common_terms import FACTOR_BOUNDS, FRICTION_BOUNDS, USUAL_FACTORS, USUAL_FRICTIONS
from ppo.robots.task.floating_terms import imu, turning, up, velocity
from ppo.robots.task.terms import Bounds

if TYPE_CHECKING:
    from ppo.robots.get_up.task import GetUp

RIGHTED_TILTS = (0.4, 1.0)
"""A robot counts as wholly righted under the first tilt, and not at all over the second."""
POSE_SCALE = 0.6
"""The joints' root mean square radians from the pose at which a third of that reward is left."""
GENTLE_SPIN = 0.5
"""The radians by which the base may turn for nothing in a swing time, which is sqrt(hips' height / gravity)."""


# Observations. The docstring is stored with each policy, as the meaning of its inputs.


def targets(robots: GetUp) -> Array:
    """Each motor's last target, less its joint's angle in the pose."""
    return robots.targets - robots.pose


def base_height(robots: GetUp) -> Array:
    # The hips' height above the ground, in metres.
    return robots.base_height


# Rewards


def level(robots: GetUp) -> Array:
    """From 0 on the back to 1 when level. It is straight in the angle, so that the first degree of a roll pays too."""
    return 1 - robots.tilt / np.pi


def unfolded(robots: GetUp) -> Array:
    """1 for a righted robot in its pose, less the joints' mean half turns from that. It is felt at any distance."""
    errors = np.abs(robots.angles - robots.pose) / robots.radian
    return _righted(robots) * np.maximum(1 - errors.mean(axis=1) / np.pi, 0)


def pose(robots: GetUp) -> Array:
    """How near the joints of a righted robot are to the pose, from 0 to 1."""
    errors = (robots.angles - robots.pose) / robots.radian
    return _righted(robots) * np.exp(-np.sqrt(squares(errors) / len(robots.joints)) / POSE_SCALE)


def height(robots: GetUp) -> Array:
    """The hips' height of a righted robot, as a share of that in the pose, up to 1."""
    return _righted(robots) * np.clip(robots.base_height / robots.stance.hip_height, 0, 1)


def standing(robots: GetUp) -> Array:
    """Whether it stands still in its pose, on its feet alone."""
    return robots.is_standing


def _righted(robots: GetUp) -> Array:
    """From 0 to 1. A robot that is not yet righted is free to put its legs wherever they can turn it over."""
    return np.interp(robots.tilt, RIGHTED_TILTS, (1, 0))


def tumble(robots: GetUp) -> Array:
    """The radians in a swing time by which the base turns faster than is gentle."""
    return np.maximum(lengths(robots.spin) * robots.stance.swing_time - GENTLE_SPIN, 0)


def jolt(robots: GetUp) -> Array:
    """The base's squared speed, with the hips' height in a swing time as the unit."""
    return squares(robots.velocity) * (robots.stance.swing_time / robots.stance.hip_height) ** 2


def rearing(robots: GetUp) -> Array:
    """The squared sine of the nose's angle from level. A robot that goes over its nose or tail has far to fall."""
    return robots.up[:, X] ** 2


def flight(robots: GetUp) -> Array:
    """Whether nothing touches the ground."""
    return robots.is_in_the_air


def hurry(robots: GetUp) -> Array:
    """The joints' mean squared speed, with each one's pace as the unit."""
    return squares(robots.speeds / robots.pace) / len(robots.joints)


def tangle(robots: GetUp) -> Array:
    """Whether one of its links touches another."""
    return robots.touches_itself


TERMS: Terms[GetUp] = Terms(
    observations=by_name(
        Observation(turning, noise=0.15),
        Observation(up, noise=0.03),
        Observation(common_terms.joint_angles, noise=0.01),
        Observation(common_terms.joint_speeds, noise=0.5),
        Observation(targets),
    ),
    critic_observations=by_name(
        Observation(velocity),
        Observation(base_height),
    ),
    rewards=by_name(
        Reward(level, weight=2.0),
        Reward(unfolded, weight=4.0),
        Reward(pose, weight=2.0),
        Reward(height, weight=1.0),
        Reward(standing, weight=1.0),
        Reward(tumble, weight=-2.0),
        Reward(jolt, weight=-3.0),
        Reward(rearing, weight=-4.0),
        Reward(flight, weight=-2.0),
        Reward(hurry, weight=-0.1),
        Reward(tangle, weight=-0.4),
        Reward(common_terms.strain, weight=-0.1),
        Reward(common_terms.stops, weight=-0.3),
    ),
    randomise=by_name(
        Randomisation(common_terms.friction, amount=USUAL_FRICTIONS, bounds=FRICTION_BOUNDS),
        Randomisation(common_terms.masses, amount=USUAL_FACTORS, bounds=FACTOR_BOUNDS),
        Randomisation(common_terms.noise, amount=1.0),
        Randomisation(imu, amount=0.04, bounds=Bounds(0, 0.5)),
        Randomisation(common_terms.zeros, amount=0.015, bounds=Bounds(0, 0.5)),
    ),
)

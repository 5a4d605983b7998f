"""The terms of a robot on wheels, which go over those of `terms.py`. That file explains the words.

A wheel's target is a speed, and its angle means nothing.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ppo.base import Array
from ppo.robots.geometry.vectors import squares
from ppo.robots.task import Observation, Reward, Terms, by_name, common_terms
from ppo.robots.task.terms import TermT
from ppo.robots.walk import terms

if TYPE_CHECKING:
    from ppo.robots.walk.task import Walk

OF_STEPPING = ("clock", "foot_heights", "gait", "stride", "slip", "fidget")
"""The terms that only a robot with feet has."""


def joint_angles(robots: Walk) -> Array:
    """Each joint's angle, less its angle in the pose, and 0 for a wheel."""
    return common_terms.joint_angles(robots) * ~robots.is_wheel


def balance(robots: Walk) -> Array:
    """The guide's trim, the m/s² by which it speeds the wheels up, the m/s of their targets, and how far they lag."""
    balancer = robots.balancer
    assert balancer
    return np.column_stack([balancer.trim, balancer.acceleration, balancer.speed, balancer.lag])


def correction(robots: Walk) -> Array:
    """The action's mean square. The guide is to be left alone where it does well."""
    return squares(robots.action) / len(robots.joints)


def pose(robots: Walk) -> Array:
    """The joints' mean squared angle from the pose, in which a wheel counts as 0."""
    return squares((robots.angles - robots.pose) * ~robots.is_wheel) / len(robots.joints)


def buzz(robots: Walk) -> Array:
    """The targets' root mean square speed, while the command is to stand. For a wheel it is the change in its speed."""
    changes = (robots.targets - robots.last_targets) / robots.radian
    speeds = np.where(robots.is_wheel, changes, changes / robots.dt)
    return np.sqrt(squares(speeds) / len(robots.joints)) * ~robots.is_moving


def hop(robots: Walk) -> Array:
    """The share of the wheels that are off the ground."""
    return 1 - robots.contacts.mean(axis=1)


def on_wheels(usual: Terms[Walk], balances: bool) -> Terms[Walk]:
    """A walker's terms, without those of stepping. A robot that balances has to lean to speed up."""
    observations = by_name(Observation(joint_angles, noise=usual.observations["joint_angles"].noise))
    if balances:
        observations |= by_name(Observation(balance))
    rewards = by_name(
        Reward(terms.tilt, weight=-10.0),
        Reward(terms.wobble, weight=-0.5),
        Reward(pose, weight=-3.0),
        Reward(terms.upright, weight=3.0),
        Reward(buzz, weight=-2.0),
        Reward(correction, weight=-1.0),
        Reward(hop, weight=-1.0),
    )
    return replace(
        usual,
        observations=_without_stepping(usual.observations) | observations,
        critic_observations=_without_stepping(usual.critic_observations),
        rewards=_without_stepping(usual.rewards) | rewards,
    )


def _without_stepping(group: dict[str, TermT]) -> dict[str, TermT]:
    return {name: term for name, term in group.items() if name not in OF_STEPPING}

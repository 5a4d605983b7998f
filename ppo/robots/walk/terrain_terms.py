"""The terms of a walker on terrain, which go over those of `terms.py`. That file explains the words."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ppo.base import Array
from ppo.robots.geometry.vectors import Z, lengths, squares
from ppo.robots.task import Observation, Reward, Terms, by_name, common_terms
from ppo.robots.task.overlay import chosen_observations
from ppo.robots.walk import terms
from ppo.robots.walk.settings import WalkSettings

if TYPE_CHECKING:
    from ppo.robots.walk.task import Walk

STUMBLING_GAP = 0.06
"""A foot that is within this many hips' heights of a step in its way has hit it."""


def lag(robots: Walk) -> Array:
    """Each motor's target, less its angle."""
    # It shows which foot has met something.
    return robots.targets - robots.angles - robots.zero_errors


def ground(robots: Walk) -> Array:
    # The scan without noise, for the critic of a robot that is blind.
    return terms.scan(robots)


def tilt(robots: Walk) -> Array:
    """The squared sine of the base's angle from the lie of the land, roughly."""
    slopes = robots.slopes
    up_if_parallel = slopes / np.sqrt(1 + squares(slopes))[:, None]
    return squares(robots.up[:, :2] - up_if_parallel)


def turn(robots: Walk) -> Array:
    """How near the turning rate is to that of the command as it is steered, from 0 to 1."""
    return np.exp(-np.abs(robots.spin[:, Z] - robots.smooth_command[:, 2]) / terms.TURN_SCALE)


def stumble(robots: Walk) -> Array:
    """The number of feet that are up against a step, on the side towards which the robot is told to go."""
    wanted = robots.headings * (robots.command[:, 0] + 1j * robots.command[:, 1])
    direction = np.column_stack([wanted.real, wanted.imag])
    direction /= np.maximum(lengths(direction), 1e-9)[:, None]
    gaps = robots.foot_radii + STUMBLING_GAP * robots.stance.hip_height
    ahead = robots.feet[..., :2] + gaps[:, None] * direction[:, None]
    # The gap counts upwards too, or a flat foot would stumble on every slope.
    soles = robots.feet[..., Z] - robots.foot_radii
    return np.sum(robots.level_under(ahead) > soles + gaps, axis=1)


def on_terrain(usual: Terms[Walk], *, steps: bool, sees_angles: bool) -> Terms[Walk]:
    """These terms, made to let a robot lean and lift its feet as the ground needs. It `steps`, or else it rolls."""
    rewards: dict[str, Reward[Walk]] = by_name(
        Reward(terms.upright, weight=max(usual.rewards["upright"].weight, 2.0)),
        Reward(common_terms.action_rate, weight=-0.5),
        Reward(turn, weight=usual.rewards["turn"].weight),
        Reward(terms.bounce, weight=-0.3),
        Reward(common_terms.collision, weight=-0.5),
    )
    if steps:
        rewards |= by_name(
            Reward(tilt, weight=-3.0),
            Reward(terms.wobble, weight=-0.06),
            Reward(terms.pose, weight=-0.5),
            Reward(terms.gait, weight=0.0),
            Reward(terms.stride, weight=max(usual.rewards["stride"].weight, 0.3)),
            Reward(stumble, weight=-1.0),
        )
    for_actor = by_name(Observation(lag, noise=0.01)) if steps and sees_angles else {}
    return replace(usual, observations=usual.observations | for_actor, rewards=usual.rewards | rewards)


def with_unseen_for_critic(usual: Terms[Walk], settings: WalkSettings, is_on_terrain: bool) -> Terms[Walk]:
    """These terms, with the critic shown any terrain that the actor is blind to."""
    if not is_on_terrain or "scan" in chosen_observations(usual, settings):
        return usual
    return replace(usual, critic_observations=usual.critic_observations | by_name(Observation(ground)))

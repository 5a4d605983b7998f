"""How likely a player's actions were. `docs/collecting.md` defines this `log_prob`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.playing.player import Player, Turn
from ppo.policy import Policy
from ppo.spaces import part_of


def log_probs(player: Player, turns: Sequence[Turn]) -> Array:
    """Each action's log-probability, or its log-density in the environment's units. NaN where that is not known."""
    policy, layout = player.policy, player.spaces.actions
    if not isinstance(policy, Policy):
        return np.full(len(turns), np.nan) if policy else _uniform(player, turns)
    actions = [turn.action for turn in turns]
    outputs, samples = np.concatenate([turn.outputs for turn in turns]), layout.from_env(actions)
    if player.stochastic:
        own, is_point = _sampled(policy, outputs, samples, actions)
    else:
        is_chosen = ~np.array([turn.is_random for turn in turns])
        is_greedy = is_chosen if layout.has_box else (policy.sample(outputs) == samples).all(axis=1)
        own, is_point = np.where(is_greedy, 0.0, -np.inf), is_greedy & layout.has_box
    if not player.epsilon:
        return own
    # Where the policy gives a single point of a Box a probability above 0, a random draw's density adds nothing to it.
    with np.errstate(divide="ignore", invalid="ignore"):
        random = np.where(is_point, -np.inf, np.log(player.epsilon) + _uniform(player, turns))
        return np.logaddexp(np.log1p(-player.epsilon) + own, random)


def _sampled(policy: Policy, outputs: Array, samples: Array, actions: Sequence[Any]) -> tuple[Array, Array]:
    """Also returns which actions are at a Box's bound. Such a one has the probability of the whole tail beyond it."""
    total, is_point = policy.log_prob(outputs, samples), np.zeros(len(samples), bool)
    log_stds = policy.log_std
    for part in policy.spaces.actions.parts:
        if part.is_box:
            log_std, log_stds = np.split(log_stds, [len(part.radius)])
            z = (samples[:, part.columns] - outputs[:, part.outputs]) / np.exp(log_std)
            taken = np.array([part_of(action, part.keys) for action in actions])
            side = ((taken >= part.space.high).astype(float) - (taken <= part.space.low)).reshape(z.shape)
            tails = np.log(np.maximum(0.5 * np.vectorize(math.erfc)(side * z / math.sqrt(2)), 1e-300))
            densities = -0.5 * z**2 - log_std - math.log(math.sqrt(2 * math.pi))
            with np.errstate(divide="ignore"):
                total = total + np.where(side != 0, tails - densities, -np.log(part.radius)).sum(axis=1)
            is_point |= side.any(axis=1)
    return total, is_point


def _uniform(player: Player, turns: Sequence[Turn]) -> Array:
    layout, total = player.spaces.actions, np.zeros(len(turns))
    for part in layout.parts:
        if part.is_box:
            total -= np.log(2 * part.radius).sum() if part.bounded.all() else math.nan
    flags = np.array([turn.flags for turn in turns])
    return total - np.log(player.spaces.masks.counts(flags)).sum(axis=1) if layout.has_choices else total

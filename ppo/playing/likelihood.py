"""How likely a player's actions were. `docs/collecting.md` defines this `log_prob`.

A player takes its policy's action or, with probability `epsilon`, a random one. Its policy may also be None, for all
random, or the user's own controller, whose probabilities are not known. A turn is one choice of an action.
"""

import math
from collections.abc import Sequence

import numpy as np

from ppo.base import Array
from ppo.playing.player import Player, Turn
from ppo.policy import Policy
from ppo.spaces import part_of

LEAST_PROBABILITY = 1e-300
"""A tail's probability is kept above this, so that its logarithm is finite."""


def log_probs(player: Player, turns: Sequence[Turn]) -> Array:
    """Each action's log-probability, or its log-density in the environment's units. NaN where that is not known."""
    policy = player.policy
    if policy is None:
        return _uniform_log_probs(player, turns)
    if not isinstance(policy, Policy):
        return np.full(len(turns), np.nan)

    if player.stochastic:
        of_policy, is_point = _sampled_log_probs(policy, turns)
    else:
        of_policy, is_point = _greedy_log_probs(policy, turns)
    if not player.epsilon:
        return of_policy
    # Where the policy gives a single point of a Box a probability above 0, a random draw's density adds nothing to it.
    with np.errstate(divide="ignore", invalid="ignore"):
        by_chance = np.where(is_point, -np.inf, np.log(player.epsilon) + _uniform_log_probs(player, turns))
        return np.logaddexp(np.log1p(-player.epsilon) + of_policy, by_chance)


def _greedy_log_probs(policy: Policy, turns: Sequence[Turn]) -> tuple[Array, Array]:
    """Under a policy that always takes its most likely action: 0 for that one, and minus infinity for any other.

    Also returns which actions are a single point of a Box.
    """
    layout = policy.spaces.actions
    if layout.has_box:  # Chance never hits the very same point.
        is_greedy = ~np.array([turn.is_random for turn in turns])
    else:
        most_likely = policy.sample(np.concatenate([turn.outputs for turn in turns]))
        is_greedy = (most_likely == layout.from_env([turn.action for turn in turns])).all(axis=1)
    return np.where(is_greedy, 0.0, -np.inf), is_greedy & layout.has_box


def _sampled_log_probs(policy: Policy, turns: Sequence[Turn]) -> tuple[Array, Array]:
    """Under the policy's distribution, with each Box's Gaussian clipped to its bounds and scaled to its units.

    Also returns which actions are at a bound. Such a one has the probability of the whole tail beyond it.

    Each part of the action has its `columns` in a sample and its `outputs` among the actor's. A Box's `radius` is half
    the width of its bounds: the size of one unit of a sample in the environment's units.
    """
    actions = [turn.action for turn in turns]
    outputs = np.concatenate([turn.outputs for turn in turns])
    samples = policy.spaces.actions.from_env(actions)
    total = policy.log_prob(outputs, samples)
    is_at_bound = np.zeros(len(turns), bool)

    remaining_log_stds = policy.log_std
    for part in policy.spaces.actions.parts:
        if not part.is_box:
            continue
        log_std, remaining_log_stds = np.split(remaining_log_stds, [len(part.radius)])
        z = (samples[:, part.columns] - outputs[:, part.outputs]) / np.exp(log_std)
        taken = np.array([part_of(action, part.keys) for action in actions])
        # 1 at the upper bound, -1 at the lower one, and 0 between them.
        side = ((taken >= part.space.high).astype(float) - (taken <= part.space.low)).reshape(z.shape)
        tails = 0.5 * np.vectorize(math.erfc)(side * z / math.sqrt(2))
        log_tails = np.log(np.maximum(tails, LEAST_PROBABILITY))
        log_densities = -0.5 * z**2 - log_std - math.log(math.sqrt(2 * math.pi))
        # At a bound the tail takes the density's place. Elsewhere the density changes to the environment's units.
        with np.errstate(divide="ignore"):
            corrections = np.where(side != 0, log_tails - log_densities, -np.log(part.radius))
        total = total + corrections.sum(axis=1)
        is_at_bound |= side.any(axis=1)
    return total, is_at_bound


def _uniform_log_probs(player: Player, turns: Sequence[Turn]) -> Array:
    """Under a uniform draw among what each turn's mask allowed. NaN where a Box has no bounds to be uniform in."""
    layout = player.spaces.actions
    total = np.zeros(len(turns))
    for part in layout.parts:
        if part.is_box:
            total -= np.log(2 * part.radius).sum() if part.bounded.all() else math.nan
    if layout.has_choices:
        allowed = player.spaces.masks.counts(np.array([turn.flags for turn in turns]))
        total -= np.log(allowed).sum(axis=1)
    return total

"""Advantage estimates, as pure functions of [T, B] arrays."""

from typing import NamedTuple

import numpy as np

from ppo.base import Array

LONGEST_HORIZON = 1000
"""The most steps that a constant reward is valued for. With no discount and no endings, its value would be infinite."""
NEGLIGIBLE = 1e-8
"""A deviation of the advantages that is only rounding, where the returns' spread is 1 or more."""
LEAST_MEAN_WEIGHT = 1e-30
"""The floor of a mean of importance weights that is divided by. All of the weights may be 0."""


class Estimates(NamedTuple):
    """What the two networks learn from, each [T, B]."""

    advantages: Array
    """How much better each action was than the critic expected."""
    returns: Array
    """The targets for the critic's values."""


def vtrace(
    rewards: Array,
    values: Array,
    next_values: Array,
    terminated: Array,
    dones: Array,
    gamma: float,
    lambda_: float,
    ratios: Array | float = 1.0,
    rho_bar: float = 1.0,
    c_bar: float = 1.0,
) -> Estimates:
    """Advantages A and value targets v by V-trace (Espeholt et al. 2018, arXiv 1802.01561, section 4).

        delta_t      = r_t + gamma V(s'_t) - V(s_t)
        v_t - V(s_t) = rho_t delta_t + gamma lambda c_t (v_{t+1} - V(s_{t+1}))
        A_t          = rho_t (delta_t + gamma lambda (v_{t+1} - V(s_{t+1})))

    Every array is [T, B]. `ratios` are each action's probability under the present policy over that
    under the policy that acted; rho and c are those, cut at `rho_bar` and `c_bar`. A_t already has its
    importance weight, so a loss must not apply that again. With ratios of 1, A_t is GAE (Schulman et
    al. 2015, arXiv 1506.02438, equation 16).

    `next_values` holds V(s'_t), the value of the observation that step t reached, before any
    reset. It counts as 0 where the episode `terminated`, but not at a time limit. Nothing is carried
    back from step t + 1 wherever the episode is `done`, for either reason.
    """
    rhos = np.minimum(ratios, rho_bar)
    cs = np.minimum(ratios, c_bar)
    carry = gamma * lambda_ * ~dones
    deltas = rewards + gamma * np.where(terminated, 0.0, next_values) - values
    corrections = _sum_backwards(rhos * deltas, cs * carry)  # v_t - V(s_t)

    unweighted_advantages = deltas.copy()
    unweighted_advantages[:-1] += carry[:-1] * corrections[1:]
    return Estimates(advantages=rhos * unweighted_advantages, returns=values + corrections)


def _sum_backwards(terms: Array, carry: Array) -> Array:
    """The [T, B] sums x_t = terms_t + carry_t x_{t+1}, with x_T = 0."""
    sums = np.array(terms, dtype=np.float64)
    for t in reversed(range(len(sums) - 1)):
        sums[t] += carry[t] * sums[t + 1]
    return sums


def constant_value(rewards: Array, terminated: Array, gamma: float) -> float:
    """The one value V for all states that makes the mean TD error of these steps 0: V = mean(r + discount V)."""
    discounts = gamma * ~terminated
    share_lost_each_step = max(1 - discounts.mean(), 1 / LONGEST_HORIZON)
    return rewards.mean() / share_lost_each_step


def rewards_beyond(offset: float, rewards: Array, terminated: Array, gamma: float) -> Array:
    """The rewards under which every value is less by `offset`, and every advantage is the same.

    It is shaping by a constant potential: Ng et al. 1999, "Policy invariance under reward transformations".
    """
    discounts = gamma * ~terminated
    return rewards - offset * (1 - discounts)


def standardised(advantages: Array, rhos: Array | float = 1.0, scale: float = 1.0) -> Array:
    """The [N] advantages, shifted to mean 0 and scaled to deviation 1. Equal advantages all become 0.

    With importance weights `rhos`, each is shifted in proportion to its weight, so one of weight 0 stays 0.
    `scale` is the spread of the returns, so that tiny rewards are not taken for rounding.
    """
    mean_weight = max(np.mean(rhos), LEAST_MEAN_WEIGHT)
    centred = advantages - rhos * advantages.mean() / mean_weight
    rounding = NEGLIGIBLE * min(scale, 1.0)
    return centred / (centred.std() + rounding)


def explained_variance(values: Array, returns: Array) -> float:
    """Share of the returns' variance that the critic predicts: 1 is perfect, 0 is a constant."""
    variance = returns.var()
    if variance > 0:
        return float(1 - (returns - values).var() / variance)
    return 0.0

"""Advantage estimates, as pure functions of [T, B] arrays."""

import numpy as np

from ppo.arrays import Array


def gae(
    rewards: Array,
    values: Array,
    next_values: Array,
    terminated: Array,
    dones: Array,
    gamma: float,
    lambda_: float,
) -> Array:
    """Generalised advantage estimates (Schulman et al. 2015, arXiv 1506.02438, equation 16).

        delta_t = r_t + gamma V(s'_t) - V(s_t)
        A_t     = delta_t + gamma lambda A_{t+1}

    `next_values` holds V(s'_t), the value of the observation that step t reached, before any
    reset. It counts as 0 where the episode `terminated`, but not at a time limit. A_{t+1} counts
    as 0 wherever the episode is `done`, for either reason.
    """
    deltas = rewards + gamma * np.where(terminated, 0.0, next_values) - values
    return _sum_backwards(deltas, gamma * lambda_ * ~dones)


def _sum_backwards(terms: Array, carry: Array) -> Array:
    """x_t = terms_t + carry_t x_{t+1}, with x_T = 0."""
    sums = np.array(terms, dtype=np.float64)
    for t in range(len(sums) - 2, -1, -1):
        sums[t] += carry[t] * sums[t + 1]
    return sums


def standardised(advantages: Array) -> Array:
    """Shifted to mean 0 and scaled to deviation 1. Equal advantages all become 0."""
    return (advantages - advantages.mean()) / (advantages.std() + 1e-8)


def explained_variance(values: Array, returns: Array) -> float:
    """Share of the returns' variance that the critic predicts: 1 is perfect, 0 is a constant."""
    variance = returns.var()
    return float(1 - (returns - values).var() / variance) if variance > 0 else 0.0

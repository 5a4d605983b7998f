"""Estimates of a typical score from a few runs (Agarwal et al. 2021, arXiv 2108.13264)."""

import numpy as np

from ppo.base import Array

RESAMPLES = 5000
"""How many times the bootstrap draws the runs anew."""


def interquartile_mean(values: Array) -> Array:
    """The mean of the middle half of [..., runs] values, as [...].

    A quarter of the values, rounded down, is dropped at each end. With under four it is the mean.
    """
    count = values.shape[-1]
    dropped = count // 4
    middle_half = np.sort(values)[..., dropped : count - dropped]
    return middle_half.mean(axis=-1)


def bootstrap_interval(values: Array) -> list[float] | None:
    """The 95% confidence interval, as [low, high], of the interquartile mean of [runs] values. None for one run."""
    if len(values) < 2:
        return None
    # With a fixed seed and sorted values, the same runs give the same interval in any order.
    generator = np.random.default_rng(0)
    resampled = generator.choice(np.sort(values), size=(RESAMPLES, len(values)))
    return np.percentile(interquartile_mean(resampled), [2.5, 97.5]).tolist()

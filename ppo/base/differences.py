"""Compare two subjects' scores on the same seeds, by a paired t-test.

Luck that both share, such as a hard start, cancels in each pair. So far fewer episodes are needed than for two means.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

SIGNIFICANCE = 0.05
"""Two subjects are told apart if equal ones would differ as much in under this share of trials."""
ROUNDING = 1e-9
"""A difference under this share of the scores' size is only rounding."""


class Difference(NamedTuple):
    """By how much one subject's mean score exceeds another's."""

    mean: float
    standard_error: float | None
    """None for a single episode."""
    chance: float
    """The probability of a difference at least this large, either way, between two subjects that are equally good."""

    @property
    def is_sure(self) -> bool:
        return self.chance < SIGNIFICANCE


def paired_difference(scores: Sequence[float], other_scores: Sequence[float]) -> Difference:
    """The first subject's lead over the other. Both have a score for each of the same seeds, in the same order."""
    differences = np.subtract(scores, other_scores)
    mean = float(differences.mean())
    error = standard_error(differences.tolist())
    is_rounding = abs(mean) <= ROUNDING * np.abs(scores).mean()
    if error is None or is_rounding:
        return Difference(mean, error, chance=1.0)
    t = mean / error if error else math.inf
    return Difference(mean, error, chance=chance_beyond(t, degrees=len(differences) - 1))


def standard_error(values: Sequence[float]) -> float | None:
    """The standard error of the values' mean. None for a single value."""
    if len(values) < 2:
        return None
    return float(np.std(values, ddof=1)) / math.sqrt(len(values))


def chance_beyond(t: float, degrees: int) -> float:
    """The probability that Student's t with these degrees of freedom is further from 0 than `t`.

    For whole degrees that is a finite sum: Abramowitz and Stegun 1964, equations 26.7.3 and 26.7.4.
    """
    angle = math.atan(abs(t) / math.sqrt(degrees))
    cosine = math.cos(angle)
    is_odd = degrees % 2 == 1
    term = cosine if is_odd else 1.0
    series = 0.0
    for power in range(degrees % 2, degrees - 1, 2):
        series += term
        term *= cosine**2 * (power + 1) / (power + 2)
    within = math.sin(angle) * series
    if is_odd:
        within = (angle + within) * 2 / math.pi
    return max(1 - within, 0.0)

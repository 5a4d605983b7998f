"""Fit a panel's y axis to where its curves end up.

A cost may start at -1,300,000 and end at -3,000. On an axis that holds both, every difference that matters is flat.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppo.base import Array

SETTLED_SHARE = 1 / 3
"""The last part of a curve, which the axis must hold."""
SPIKE_PERCENT = 3
"""The share of that part, at either end, that may be left off the axis."""
FAR = 10.0
"""A value is left off the axis if it lies this many times further from the settled ones than their size."""
FAR_BESIDE_BASELINE = 1.0
"""The same in a panel with a baseline, where the last few percent decide."""
FAILED = 20.0
"""A run whose cost ends this many times above the best one's is left off the axis too."""
APPROACH = 0.5
"""On a side that is cut, the axis goes on for this share of the settled values' size, to show the way there."""
MARGIN = 0.06


class View(NamedTuple):
    """An axis's limits, and the furthest values that lie beyond them."""

    low: float
    high: float
    beyond: list[float]


def fitted_view(curves: Sequence[Array], are_scores: bool = False, far: float = FAR) -> View | None:
    """The view for these curves' [n] values, or None if all of them fit well on one axis."""
    curves = [values[np.isfinite(values)] for values in curves]
    curves = [values for values in curves if len(values)]
    if not curves:
        return None
    settled = [_settled_range(values) for values in curves]
    best = max(high for _, high in settled)
    if are_scores and best < 0:
        settled = [(low, high) for low, high in settled if high > FAILED * best]
    low = min(low for low, _ in settled)
    high = max(high for _, high in settled)
    size = max(abs(low), abs(high), high - low)
    if size == 0:
        return None

    everything = np.concatenate(curves)
    least = float(everything.min())
    greatest = float(everything.max())
    is_low_cut = least < low - far * size
    is_high_cut = greatest > high + far * size
    if not (is_low_cut or is_high_cut):
        return None
    approach = max(APPROACH * size, high - low)
    low = low - approach if is_low_cut else least
    high = high + approach if is_high_cut else greatest
    margin = MARGIN * (high - low)
    beyond = [value for value, is_cut in ((least, is_low_cut), (greatest, is_high_cut)) if is_cut]
    return View(low - margin, high + margin, beyond)


def _settled_range(values: Array) -> tuple[float, float]:
    """The range of a curve's last part, without its spikes."""
    count = max(round(SETTLED_SHARE * len(values)), 1)
    low, high = np.percentile(values[-count:], [SPIKE_PERCENT, 100 - SPIKE_PERCENT], method="nearest")
    return float(low), float(high)

"""Gaussian exploration noise that is correlated in time.

Its power falls as 1 / frequency^beta (Hollenstein et al., arXiv 2312.11091): beta 0 is white noise and 1 is pink. Each
single value is standard normal, and the loss uses that density for each action. That is an approximation: it ignores
that one step's noise depends on the last's.

The noise is white noise plus several slower curves. Each curve glides from one random value, a knot, to the next. A
knot is drawn from its own number, so any stretch of the endless sequence can be made without the stretches before it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from ppo.base import Array

SPACINGS = (1, 2, 6, 20, 60, 200, 400)
"""The steps between the knots of each curve. The first curve is the white noise."""
LONGEST_PERIOD = 1000
"""The period, in steps, past which slower frequencies get no more power."""
FITTED_LAGS = 30
"""How many lags, spread evenly in their logarithm, the curves' weights are fitted at."""
WEIGHT_OF_LAG_ZERO = 10
"""How much more the fit cares for the variance than for the correlation at any other lag."""


@dataclass(frozen=True)
class Stretch:
    """Some successive steps of the noise of several rows, and where their random numbers come from."""

    generator: Callable[..., np.random.Generator]
    """Makes a generator from some counters. The same counters always give the same one."""
    start: int
    """The place of the first step in the endless sequence."""
    steps: int
    rows: int
    knots_per_generator: int = 1
    """How many successive knots one generator draws. More is faster for a long stretch of a few rows."""


def coloured_noise(stretch: Stretch, columns: int, beta: float) -> Array:
    """[steps, rows, columns] of standard normal noise. A row's noise does not depend on how many rows follow it."""
    weights = _curve_weights(beta)
    # A generator's counters are the curve, of which 0 is the white noise, and a place along that curve.
    white = stretch.generator(0, stretch.start).standard_normal((stretch.rows, columns, stretch.steps), np.float32)
    noise = np.multiply(np.moveaxis(white, -1, 0), weights[0], order="C")
    for curve in range(1, len(SPACINGS)):
        if weights[curve] > 0:
            _add_slow_curve(noise, stretch, curve, weights[curve])
    return noise


def _add_slow_curve(noise: Array, stretch: Stretch, curve: int, weight: np.float32) -> None:
    """Add to [steps, rows, columns] a curve with knots `SPACINGS[curve]` apart and the standard deviation `weight`."""
    spacing = SPACINGS[curve]
    first_knot, steps_skipped = divmod(stretch.start, spacing)
    knots_before, steps_past_knot = np.divmod(np.arange(stretch.steps) + steps_skipped, spacing)

    # A cosine's and a sine's squares add up to 1, so the variance is the same between knots as at them.
    angles = (steps_past_knot * (np.pi / 2 / spacing)).astype(np.float32)[:, None, None]
    fading = weight * np.cos(angles)
    rising = weight * np.sin(angles)

    last_knot = knots_before[-1] + 1  # The one that the last step glides towards.
    knots = _knots(stretch, curve, first_knot, count=last_knot + 1, columns=noise.shape[-1])
    noise += fading * knots[knots_before] + rising * knots[knots_before + 1]


def _knots(stretch: Stretch, curve: int, first_knot: int, count: int, columns: int) -> Array:
    """[count, rows, columns]: the random values of one curve, from its knot number `first_knot` on."""
    first_generator, knots_skipped = divmod(first_knot, stretch.knots_per_generator)
    last_generator = (first_knot + count - 1) // stretch.knots_per_generator
    shape = (stretch.rows, columns, stretch.knots_per_generator)
    pieces = []
    for number in range(first_generator, last_generator + 1):
        drawn = stretch.generator(curve, number).standard_normal(shape, np.float32)
        pieces.append(drawn.transpose(2, 0, 1))
    return np.concatenate(pieces)[knots_skipped : knots_skipped + count]


@cache
def _curve_weights(beta: float) -> Array:
    """Each curve's standard deviation, fitted so that their sum has the correlations of 1 / frequency^beta noise."""
    lags = np.unique(np.geomspace(0.9, LONGEST_PERIOD / 4, FITTED_LAGS).astype(int))  # The first is 0.
    wanted = _ideal_correlations(beta)[lags]
    correlations = np.stack([_curve_correlations(spacing, lags) for spacing in SPACINGS], axis=1)
    # At lag 0 every correlation is 1, so this multiplies both sides of that equation by the weight.
    wanted[0] = WEIGHT_OF_LAG_ZERO
    correlations[0] = WEIGHT_OF_LAG_ZERO

    # Least squares, leaving out one curve at a time until none has a negative variance. A curve is left out by zeroing
    # its column, and the rounding then makes its variance exactly 0.
    while True:
        variances = np.linalg.lstsq(correlations, wanted)[0].round(4)
        if variances.min() >= 0:
            return np.sqrt(variances / variances.sum()).astype(np.float32)
        correlations[:, variances.argmin()] = 0


def _ideal_correlations(beta: float) -> Array:
    """The correlation of 1 / frequency^beta noise at each lag, which is the Fourier transform of its power."""
    frequencies = np.maximum(np.abs(np.fft.fftfreq(LONGEST_PERIOD)), 1 / LONGEST_PERIOD)
    power = frequencies**-beta
    return np.fft.ifft(power / power.mean()).real


def _curve_correlations(spacing: int, lags: Array) -> Array:
    """The mean correlation, at each of `lags`, of a curve whose knots are `spacing` steps apart."""
    rise_and_fall = np.sin(np.pi / 2 * np.arange(2 * spacing) / spacing)  # One knot's part in the steps around it.
    influence = np.pad(rise_and_fall, (0, lags[-1]))
    return np.array([influence[lag:] @ influence[: len(influence) - lag] / spacing for lag in lags])

"""Gaussian exploration noise that is correlated in time."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from ppo.base import Array

# Noise is made for at least this many steps and then cut, so a short rollout has the same slow drift as a long one.
SEQUENCE_LENGTH = 1000
SPACINGS = (1, 2, 6, 20, 60, 200, 400)
"""Steps between the random knots of each layer of `drifting_noise`."""


def coloured_noise(rng: np.random.Generator, steps: int, columns: int, beta: float) -> Array:
    """[steps, columns] of noise whose power falls as 1 / f^beta (Hollenstein et al., arXiv 2312.11091).

    0 is white and 1 is pink. Each single value is exactly standard normal, and the loss uses that
    density for each action. That is an approximation: it ignores that one step's noise depends on the last's.
    """
    if beta == 0:
        return rng.standard_normal((steps, columns))
    length = max(steps, SEQUENCE_LENGTH)
    gain = np.sqrt(_power(length, beta))[: length // 2 + 1]
    white = rng.standard_normal((columns, length))
    return np.fft.irfft(np.fft.rfft(white) * gain, length)[:, :steps].T


def drifting_noise(
    generator: Callable[..., np.random.Generator], start: int, steps: int, shape: tuple[int, ...], beta: float
) -> Array:
    """[steps, *shape] of the same colour, cut from one endless sequence at step `start`.

    It is a sum of layers, each of which glides from one random knot to the next. `generator(layer, knot)` draws a knot,
    so a later stretch joins on with nothing to remember, and a short stretch costs little more than white noise.
    """
    weights = _layer_weights(beta)
    noise = generator(0, start).standard_normal((*shape, steps), np.float32)  # More rows leave the first as they are.
    noise = np.multiply(np.moveaxis(noise, -1, 0), weights[0], order="C")
    for layer in np.flatnonzero(weights[1:]) + 1:
        spacing = SPACINGS[layer]
        first, skipped = divmod(start, spacing)
        # A cosine's and a sine's squares add up to 1, so the variance is the same between knots as at them.
        angles = ((np.arange(steps) + skipped) % spacing * (np.pi / 2 / spacing)).astype(np.float32)
        fading, rising = weights[layer] * np.cos(angles), weights[layer] * np.sin(angles)
        after = generator(layer, first).standard_normal(shape, np.float32)
        for knot, begin in enumerate(range(-skipped, steps, spacing), first + 1):
            before, after = after, generator(layer, knot).standard_normal(shape, np.float32)
            between = slice(max(begin, 0), begin + spacing)
            noise[between] += np.multiply.outer(fading[between], before) + np.multiply.outer(rising[between], after)
    return noise


@lru_cache(4)
def _power(length: int, beta: float) -> Array:
    power = np.maximum(np.abs(np.fft.fftfreq(length)), 1 / length) ** -beta
    return power / power.mean()


@cache
def _layer_weights(beta: float) -> Array:
    """Fitted so that the sum's correlation at each lag is that of `coloured_noise`. Their squares add up to 1."""
    lags = np.unique(np.geomspace(0.9, SEQUENCE_LENGTH / 4, 30).astype(int))
    correlations = np.zeros((len(lags), len(SPACINGS)))
    for layer, spacing in enumerate(SPACINGS):
        reach = np.pad(np.sin(np.pi / 2 * np.arange(2 * spacing) / spacing), (0, lags[-1]))  # Of one knot.
        correlations[1:, layer] = [reach[lag:] @ reach[:-lag] / spacing for lag in lags[1:]]
    wanted = np.fft.ifft(_power(SEQUENCE_LENGTH, beta)).real[lags]
    correlations[0], wanted[0] = 10, 10  # At lag 0 each layer counts in full, and the sum must be 1.
    while (shares := np.linalg.lstsq(correlations, wanted)[0].round(4)).min() < 0:
        correlations[:, shares.argmin()] = 0
    return np.sqrt(shares / shares.sum()).astype(np.float32)

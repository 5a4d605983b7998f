"""Gaussian exploration noise that is correlated in time."""

import numpy as np

from ppo.base import Array

# Noise is made for at least this many steps and then cut, so a short rollout has the same slow drift as a long one.
SEQUENCE_LENGTH = 1000


def coloured_noise(rng: np.random.Generator, steps: int, columns: int, beta: float) -> Array:
    """[steps, columns] of noise whose power falls as 1 / f^beta (Hollenstein et al., arXiv 2312.11091).

    0 is white and 1 is pink. Each single value is exactly standard normal, and the loss uses that
    density for each action. That is an approximation: it ignores that one step's noise depends on the last's.
    """
    if beta == 0:
        return rng.standard_normal((steps, columns))
    length = max(steps, SEQUENCE_LENGTH)
    frequencies = np.maximum(np.abs(np.fft.fftfreq(length)), 1 / length)
    power = frequencies**-beta
    gain = np.sqrt(power / power.mean())[: length // 2 + 1]
    white = rng.standard_normal((columns, length))
    return np.fft.irfft(np.fft.rfft(white) * gain, length)[:, :steps].T

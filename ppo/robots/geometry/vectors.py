"""Lengths of many vectors at once."""

import numpy as np

from ppo.base import Array

X, Y, Z = range(3)
"""The axes: forwards, to the left, and up."""


def squares(vectors: Array) -> Array:
    """The squared length of each vector: [...] from [..., n]."""
    return np.vecdot(vectors, vectors)


def lengths(vectors: Array) -> Array:
    """The length of each vector: [...] from [..., n]."""
    return np.sqrt(np.vecdot(vectors, vectors))

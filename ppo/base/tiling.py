"""Constant rows, repeated to the shape of a batch.

On a few numbers, NumPy takes three times as long to broadcast a row over a batch as to do the arithmetic.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from ppo.base.arrays import Array

MAX_TILED_NUMBERS = 4096
"""For a batch of more numbers than this, the arithmetic outweighs the broadcasting, and rows are not repeated."""
CACHED_BATCH_SIZES = 2
"""Acting nearly always meets the same batch size, so few sets of copies are worth keeping."""

Tiled = Callable[[int], Sequence[Array]]
"""Takes a batch size B, and gives some constant rows in a shape that suits arithmetic with a [B, size] batch."""


def tiled(*rows: Array) -> Tiled:
    """A function of the batch size B that gives each [size] row as [B, size], or unchanged if that would be large."""
    longest_row = max(row.size for row in rows)

    @lru_cache(CACHED_BATCH_SIZES)
    def for_batch(batch_size: int) -> Sequence[Array]:
        if batch_size * longest_row > MAX_TILED_NUMBERS:
            return rows
        return [np.tile(row, (batch_size, 1)) for row in rows]

    return for_batch

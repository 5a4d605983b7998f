"""Type names, and a help for small arrays. In shapes, T counts steps, B environments and N samples."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

PIECE_BYTES = 2**23
"""Work on a larger array goes piece by piece, so that its temporary copies stay small."""

Tensor = Any
"""A TensorFlow or Keras tensor, in a module that must be importable without them."""

Snapshot = dict[str, Any]
"""An object's contents in a form that can be saved: nested dicts and lists of arrays, numbers and text."""


def tiled(*rows: Array) -> Callable[[int], Sequence[Array]]:
    """Gives each row as many times as it is asked for, or as it is if that would be large.

    On a few numbers, NumPy takes three times as long to broadcast as to do the arithmetic.
    """
    size = max(row.size for row in rows)
    return lru_cache(2)(lambda count: rows if count * size > 4096 else [np.tile(row, (count, 1)) for row in rows])

"""Run a stored network in NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ppo.base import Array, Snapshot
from ppo.policy.layers import (
    KINDS,
    Context,
    Recurrent,
    memory_size,
)
from ppo.spaces import numbers_of

ROWS_AT_ONCE = 1024
"""What passes between the layers for more rows would not stay in the cache."""


class Network:
    """Stored layers, in NumPy. A recurrent one keeps its memory in the `field` of a state."""

    def __init__(self, layers: Sequence[Snapshot], field: str, columns: Array | None = None) -> None:
        """Of states with more numbers than it takes, it reads these `columns`."""
        self.layers, self._field, self._columns = list(layers), field, columns
        self._functions = [KINDS[layer["kind"]].in_numpy(layer) for layer in layers]
        cell = next((layer for layer in layers if KINDS[layer["kind"]] is Recurrent), None)
        self.memories = {field: memory_size(cell["kind"], len(cell["recurrent_kernel"]))} if cell else {}

    def __call__(self, states: Array, kept: dict[str, Array], together: bool = False) -> Array:
        """The outputs for [B] states. The recurrent layer's next memory goes into `kept`."""
        if len(states) > ROWS_AT_ONCE and not self.memories:
            starts = range(0, len(states), ROWS_AT_ONCE)
            return np.concatenate([self(states[at : at + ROWS_AT_ONCE], kept, together) for at in starts])
        x, context = numbers_of(states), Context(states, states[self._field] if self.memories else None, together)
        if self._columns is not None and x.shape[-1] > len(self._columns):
            x = x.take(self._columns, axis=-1)
        for function in self._functions:
            x = function(x, context)
        if self.memories:
            kept[self._field] = context.memory
        return x

    def __reduce__(self) -> Any:
        return Network, (self.layers, self._field, self._columns)

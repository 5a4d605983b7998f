"""Run a stored network in NumPy.

A state is all that a network reads at one step: a row of numbers, or a NumPy record that also has fields for images
and for what a recurrent layer remembers. A stored layer is a dict of its `kind`, settings and weights.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ppo.base import Array, Snapshot
from ppo.policy.layers import KINDS, Context, Recurrent, memory_size
from ppo.spaces import numbers_of

ROWS_AT_ONCE = 1024
"""The most rows that go through the layers together. With more, what passes between them would leave the cache."""


class Network:
    """A network's stored layers, as one NumPy function from states to outputs."""

    def __init__(self, layers: Sequence[Snapshot], field: str, columns: Array | None = None) -> None:
        """`field` names the field of a state that holds the memory, if one of the layers is recurrent.

        `columns` are the indices of the numbers to read from a state that has more numbers than the network takes.
        """
        self.layers = list(layers)
        self._memory_field = field
        self._columns = columns
        self._functions = [KINDS[layer["kind"]].in_numpy(layer) for layer in layers]
        self.memories: dict[str, int] = {}
        """The size of its memory, under the name of its field. Empty if no layer is recurrent."""
        for layer in layers:
            if KINDS[layer["kind"]] is Recurrent:
                self.memories[field] = memory_size(layer["kind"], units=len(layer["recurrent_kernel"]))
                break

    def __call__(self, states: Array, kept: dict[str, Array], together: bool = False) -> Array:
        """The [B, outputs] for [B] states. A recurrent layer's next memory is put into `kept`, under its field's name.

        `together` is several times faster on many rows, but a row's last bits then depend on how many there are.
        """
        # A recurrent network takes all rows at once, since each piece would replace the last one's memory in `kept`.
        if len(states) > ROWS_AT_ONCE and not self.memories:
            starts = range(0, len(states), ROWS_AT_ONCE)
            pieces = [self(states[start : start + ROWS_AT_ONCE], kept, together) for start in starts]
            return np.concatenate(pieces)

        x = numbers_of(states)
        # The actor is given states both with and without the numbers that only the critic may see.
        if self._columns is not None and x.shape[-1] > len(self._columns):
            x = x.take(self._columns, axis=-1)
        memory = states[self._memory_field] if self.memories else None
        context = Context(states, memory, together)
        for function in self._functions:
            x = function(x, context)
        if self.memories:
            kept[self._memory_field] = context.memory
        return x

    def __reduce__(self) -> tuple[type["Network"], tuple[Any, ...]]:
        """Pickle only the arguments that it was made from, since the layers' functions cannot be pickled."""
        return Network, (self.layers, self._memory_field, self._columns)

"""From a policy's samples to the environment's actions, and back.

The actor's `outputs` are the means or logits of some distributions, its heads. A sample is one draw from each head, as
a row of floats: a number for each Gaussian output, the index of each categorical choice, and 0 or 1 for each switch.

A leaf is a space that is no Dict or Tuple, and its `keys` lead to it from the whole space. A switch is one number of a
MultiBinary.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from ppo.base import Array, InputError
from ppo.base.tiling import Tiled, tiled
from ppo.spaces.nesting import Keys, Leaf, assembled, leaves_of, part_of

_UNBOUNDED = 1e30
"""A bound of at least this size is no bound. Environments write "no bound" as infinity, or as the largest float."""
_UNBOUNDED_INTEGER = 2**31 - 1
"""An integer bound of at least this size is no bound: nobody means the extreme of 32 bits or more as a real one."""

# NumPy takes arrays faster than it takes Python's numbers.
_MINUS_ONE = np.array(-1, np.float32)
_ONE = np.array(1, np.float32)


class Head(NamedTuple):
    """One distribution, over `size` of the actor's outputs."""

    kind: Literal["gaussian", "categorical", "bernoulli"]
    size: int

    @property
    def width(self) -> int:
        """How many columns of a sample it fills. A categorical head needs only one, for the index of its choice."""
        return 1 if self.kind == "categorical" else self.size


class Part:
    """One leaf of an action space, and its share of the actor's outputs and of a sample's columns.

    For a Box, an action is `centre + radius * sample`, clipped to the bounds. So -1 and 1 stand for the bounds.
    """

    def __init__(self, keys: Keys, space: Leaf, first_output: int, first_column: int, open_integers: bool) -> None:
        """`first_output` and `first_column` are where its shares start. `ActionLayout` explains `open_integers`."""
        self.keys = keys
        self.space = space
        self.is_box = isinstance(space, spaces.Box)
        self.heads = _heads_of(space)
        self.size = sum(head.size for head in self.heads)
        """How many of the actor's outputs it has."""
        width = sum(head.width for head in self.heads)
        self.outputs = slice(first_output, first_output + self.size)
        """Its place among the actor's outputs."""
        self.columns = slice(first_column, first_column + width)
        """Its place in a sample."""
        self.bounded = np.zeros(self.size, bool)
        """[size] flags: which of its outputs are means of an action with a bound on both sides."""
        self._has_start = bool(np.any(getattr(space, "start", 0)))
        """Whether its choices are numbered from something other than 0."""
        if self.is_box:
            self._set_scaling(space, open_integers)

    def _set_scaling(self, box: spaces.Box, open_integers: bool) -> None:
        """Work out a Box's flat bounds, which of its numbers are `bounded`, and their `centre` and `radius`."""
        self._low = box.low.ravel().astype(np.float64)
        self._high = box.high.ravel().astype(np.float64)
        if open_integers:
            low, high = _bounds_with_infinities(box)
        else:
            low = self._low
            high = self._high
        bounded = (low > -_UNBOUNDED) & (high < _UNBOUNDED)
        self.bounded = bounded

        # A number that lacks a bound is not scaled. Its centre is 0, or as near to 0 as is at least 1 inside its bound.
        self.centre: Array = np.minimum(np.maximum(0.0, low + 1), high - 1)
        self.radius: Array = np.ones(self.size)
        self.centre[bounded] = (low[bounded] + high[bounded]) / 2
        self.radius[bounded] = (high[bounded] - low[bounded]) / 2

        is_float32_row = box.dtype == np.float32 and len(box.shape) == 1
        self._needs_only_clipping = is_float32_row and (self._low == -1).all() and (self._high == 1).all()

    def __getstate__(self) -> dict[str, Any]:
        """The attributes to pickle: all but the cached function, which cannot be pickled and is made again."""
        state = self.__dict__.copy()
        state.pop("_tiled_scaling", None)
        return state

    @cached_property
    def _tiled_scaling(self) -> Tiled:
        """A function of the batch size that gives a Box's centre, radius and bounds in that batch's shape."""
        return tiled(self.centre, self.radius, self._low, self._high)

    def to_env(self, samples: Array) -> Array:
        """[B, *space.shape] actions in the space's dtype, from this part's [B, columns] of some samples."""
        space = self.space
        if not self.is_box:
            values = samples
        elif self._needs_only_clipping:  # Scaling to [-1, 1] changes nothing. This takes a third of the time.
            return np.minimum(np.maximum(samples, _MINUS_ONE), _ONE).astype(np.float32, copy=False)
        else:
            centre, radius, low, high = self._tiled_scaling(len(samples))
            scaled = centre + radius * samples.astype(float)
            values = np.minimum(np.maximum(scaled, low), high)
            if space.dtype.kind != "f":
                values = np.rint(values)
        actions = values.astype(space.dtype).reshape(len(samples), *space.shape)
        if self._has_start:
            actions += space.start
        return actions

    def from_env(self, actions: Array) -> Array:
        """The inverse of `to_env`: this part's [N, columns] of the samples that give [N, *space.shape] actions."""
        if self.is_box:
            radius = np.where(self.radius == 0, 1, self.radius)  # It is 0 where both bounds are the same.
            return (actions.reshape(len(actions), -1) - self.centre) / radius
        from_zero = actions - getattr(self.space, "start", 0)
        return from_zero.reshape(len(actions), -1).astype(float)


class ActionLayout:
    """How a whole action space is laid out among the actor's outputs and in a sample."""

    def __init__(self, space: Space[Any], open_integers: bool = True) -> None:
        """With `open_integers`, a Box of integers has no bound where it was given an infinite or a huge one.

        It is False only for the oldest policies, which were trained with such a Box scaled to its dtype's whole range.
        """
        self.space = space
        self.parts: list[Part] = []
        self.outputs = 0
        """How many outputs the actor has."""
        self.width = 0
        """How many floats a sample has."""
        heads: list[Head] = []
        for keys, leaf in leaves_of(space, "action"):
            part = Part(keys, leaf, first_output=self.outputs, first_column=self.width, open_integers=open_integers)
            self.parts.append(part)
            heads += part.heads
            self.outputs = part.outputs.stop
            self.width = part.columns.stop
        if not self.outputs:
            raise InputError("the action space is empty. Give it at least one action.")

        self.heads = tuple(heads)
        self.bounded = np.concatenate([part.bounded for part in self.parts])
        """[outputs] flags: which outputs are means of an action with a bound on both sides."""
        self.has_box = any(part.is_box for part in self.parts)
        self.box_size = sum(part.size for part in self.parts if part.is_box)
        """How many of the outputs belong to a Box."""
        self.has_choices = any(not part.is_box for part in self.parts)
        """Whether any part is discrete."""
        self.is_nested = bool(self.parts[0].keys)
        """Whether the space is a Dict or a Tuple."""

    def to_env(self, samples: Array) -> Sequence[Any] | Array:
        """B members of the action space, one for each environment, from [B, width] samples."""
        if not self.is_nested:
            return self.parts[0].to_env(samples)
        by_part = [part.to_env(samples[:, part.columns]) for part in self.parts]
        return [assembled(self.space, iter(row)) for row in zip(*by_part, strict=True)]

    def to_batch(self, samples: Array) -> Any:
        """The actions of [B, width] samples, as Gymnasium's vectors take them: an array, or a dict or tuple of them."""
        by_part = (part.to_env(samples[:, part.columns]) for part in self.parts)
        return assembled(self.space, by_part)

    def from_env(self, actions: Sequence[Any] | Array) -> Array:
        """The [N, width] samples that give these N members of the action space."""
        columns = []
        for part in self.parts:
            values = np.array([part_of(action, part.keys) for action in actions])
            columns.append(part.from_env(values))
        return np.concatenate(columns, axis=1)


def _heads_of(space: Leaf) -> tuple[Head, ...]:
    """The distributions that a leaf's actions are drawn from. Only a MultiDiscrete has more than one."""
    if isinstance(space, spaces.Discrete):
        return (Head("categorical", int(space.n)),)
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(Head("categorical", int(count)) for count in space.nvec.ravel())
    if isinstance(space, spaces.Box):
        return (Head("gaussian", spaces.flatdim(space)),)
    return (Head("bernoulli", spaces.flatdim(space)),)


def _bounds_with_infinities(box: spaces.Box) -> tuple[Array, Array]:
    """A Box's flat lower and upper bounds as floats, with infinity where a Box of integers has no real bound.

    That is where the bound is huge, or where it was given as infinity. Integers cannot hold that, so Gymnasium stores
    the dtype's extreme, and clears the number's flag in `bounded_below` or `bounded_above`.
    """
    low = box.low.astype(np.float64)
    high = box.high.astype(np.float64)
    if np.issubdtype(box.low.dtype, np.integer):
        low[~box.bounded_below | (low <= -_UNBOUNDED_INTEGER)] = -np.inf
        high[~box.bounded_above | (high >= _UNBOUNDED_INTEGER)] = np.inf
    return low.ravel(), high.ravel()

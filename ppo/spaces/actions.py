"""From a policy's samples to the environment's actions."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from ppo.base import Array, InputError
from ppo.base.arrays import tiled
from ppo.spaces.nesting import Keys, assembled, leaves_of, part_of

# Environments write "no bound" as infinity, or as the largest float.
_UNBOUNDED = 1e30
_MINUS_ONE, _ONE = np.array(-1, np.float32), np.array(1, np.float32)


class Head(NamedTuple):
    """One distribution, over `size` of the actor's outputs."""

    kind: Literal["gaussian", "categorical", "bernoulli"]
    size: int

    @property
    def width(self) -> int:
        """Columns that a sample takes."""
        return 1 if self.kind == "categorical" else self.size


class Part:
    """One space within an action's Dicts and Tuples. It owns some of the actor's `outputs` and a sample's `columns`."""

    def __init__(self, keys: Keys, space: Any, first_output: int, first_column: int, open_integers: bool) -> None:
        self.keys, self.space = keys, space
        self.is_box = isinstance(space, spaces.Box)
        self._is_shifted = bool(np.any(getattr(space, "start", 0)))
        self.heads = _heads_of(space)
        size = sum(head.size for head in self.heads)
        self.outputs = slice(first_output, first_output + size)
        self.columns = slice(first_column, first_column + sum(head.width for head in self.heads))
        self.bounded = np.zeros(size, bool)
        if self.is_box:
            self._low, self._high = (bound.ravel().astype(np.float64) for bound in (space.low, space.high))
            low, high = _with_infinities(space) if open_integers else (self._low, self._high)
            self.centre, self.radius = np.array(list(map(_centre_and_radius, low, high))).T
            self.bounded = (low > -_UNBOUNDED) & (high < _UNBOUNDED)
            is_plain = space.dtype == np.float32 and len(space.shape) == 1
            self._is_unit = is_plain and (self._low == -1).all() and (self._high == 1).all()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_tiled"}

    @cached_property
    def _tiled(self) -> Callable[[int], Sequence[Array]]:
        return tiled(self.centre, self.radius, self._low, self._high)

    def to_env(self, samples: Array) -> Array:
        """A Box's bounds are at -1 and 1."""
        space = self.space
        if self.is_box:
            if self._is_unit:  # The robots' case, at a third of the cost.
                return np.minimum(np.maximum(samples, _MINUS_ONE), _ONE).astype(np.float32, copy=False)
            centre, radius, low, high = self._tiled(len(samples))
            samples = np.minimum(np.maximum(centre + radius * samples.astype(float), low), high)
            if space.dtype.kind != "f":
                samples = np.rint(samples)
        actions = samples.astype(space.dtype).reshape(len(samples), *space.shape)
        if self._is_shifted:
            actions += space.start
        return actions

    def from_env(self, actions: Array) -> Array:
        if self.is_box:
            return (actions.reshape(len(actions), -1) - self.centre) / np.where(self.radius, self.radius, 1)
        return (actions - getattr(self.space, "start", 0)).reshape(len(actions), -1).astype(float)


class ActionLayout:
    """A sample is a row of `width` floats, drawn from `heads` over `outputs` network outputs."""

    def __init__(self, space: Space[Any], open_integers: bool = True) -> None:
        self.space = space
        self.parts: list[Part] = []
        self.outputs = self.width = 0
        for keys, leaf in leaves_of(space, "action"):
            self.parts.append(part := Part(keys, leaf, self.outputs, self.width, open_integers))
            self.outputs, self.width = part.outputs.stop, part.columns.stop
        if not self.outputs:
            raise InputError("the action space is empty. Give it at least one action.")
        self.heads = tuple(head for part in self.parts for head in part.heads)
        self.bounded = np.concatenate([part.bounded for part in self.parts])
        """Which outputs are means with a bound on both sides."""
        self.has_box = any(part.is_box for part in self.parts)
        self.box_size = sum(len(part.bounded) for part in self.parts if part.is_box)
        self.has_choices = not all(part.is_box for part in self.parts)

    def to_env(self, samples: Array) -> Sequence[Any] | Array:
        """[B, width] samples as B members of the action space."""
        if not self.parts[0].keys:
            return self.parts[0].to_env(samples)
        parts = [part.to_env(samples[:, part.columns]) for part in self.parts]
        return [assembled(self.space, iter(row)) for row in zip(*parts, strict=True)]

    def to_batch(self, samples: Array) -> Any:
        """The same as Gymnasium's vectors take them: an array, or a dict or tuple of arrays."""
        return assembled(self.space, (part.to_env(samples[:, part.columns]) for part in self.parts))

    def from_env(self, actions: Sequence[Any] | Array) -> Array:
        """The [N, width] samples that give these N actions."""
        columns = [part.from_env(np.array([part_of(action, part.keys) for action in actions])) for part in self.parts]
        return np.concatenate(columns, axis=1)


def _heads_of(space: Any) -> tuple[Head, ...]:
    if isinstance(space, spaces.Discrete):
        return (Head("categorical", int(space.n)),)
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(Head("categorical", int(count)) for count in space.nvec.ravel())
    return (Head("gaussian" if isinstance(space, spaces.Box) else "bernoulli", spaces.flatdim(space)),)


def _with_infinities(box: spaces.Box) -> tuple[Array, Array]:
    """The flat bounds. A Box of integers holds its dtype's extreme where it has no bound."""
    low, high = box.low.astype(np.float64), box.high.astype(np.float64)
    if box.low.dtype.kind in "iu":  # Nobody means an extreme of 32 bits or more as a real bound.
        low[~box.bounded_below | (low <= -(2**31) + 1)] = -np.inf
        high[~box.bounded_above | (high >= 2**31 - 1)] = np.inf
    return low.ravel(), high.ravel()


def _centre_and_radius(low: float, high: float) -> tuple[float, float]:
    if low > -_UNBOUNDED and high < _UNBOUNDED:
        return (low + high) / 2, (high - low) / 2
    return min(max(0.0, low + 1), high - 1), 1.0

"""From a policy's samples to the environment's actions."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from ppo.arrays import Array
from ppo.errors import InputError

# Environments write "no bound" as infinity, or as the largest float.
_UNBOUNDED = 1e30


class Head(NamedTuple):
    """One distribution, over `size` of the actor's outputs."""

    kind: Literal["gaussian", "categorical", "bernoulli"]
    size: int

    @property
    def width(self) -> int:
        """Columns that a sample takes."""
        return 1 if self.kind == "categorical" else self.size


class ActionLayout:
    """A sample is a row of `width` floats, drawn from `heads` over `outputs` network outputs."""

    def __init__(self, space: Space[Any]) -> None:
        self.space = space
        self.heads: tuple[Head, ...]
        self.bounded = np.zeros(0, bool)
        """Which of the Gaussian columns have a bound on both sides."""
        if isinstance(space, spaces.Box):
            self.heads = (Head("gaussian", space.low.size),)
            self._low, self._high = (bound.ravel().astype(np.float64) for bound in (space.low, space.high))
            self.centre, self.radius = np.array(list(map(_centre_and_radius, self._low, self._high))).T
            self.bounded = (self._low > -_UNBOUNDED) & (self._high < _UNBOUNDED)
            is_plain = space.dtype == np.float32 and len(space.shape) == 1
            self._is_unit = is_plain and (self._low == -1).all() and (self._high == 1).all()
        elif isinstance(space, spaces.Discrete):
            self.heads = (Head("categorical", int(space.n)),)
        elif isinstance(space, spaces.MultiDiscrete):
            self.heads = tuple(Head("categorical", int(count)) for count in space.nvec.ravel())
        elif isinstance(space, spaces.MultiBinary):
            self.heads = (Head("bernoulli", spaces.flatdim(space)),)
        else:
            raise InputError(
                f"the action space is a {type(space).__name__}. Use Box, Discrete, MultiDiscrete or MultiBinary."
            )
        self.outputs = sum(head.size for head in self.heads)
        self.width = sum(head.width for head in self.heads)

    def to_env(self, samples: Array) -> Sequence[Any] | Array:
        """[B, width] samples as B members of the action space. A Box's bounds are at -1 and 1."""
        space: Any = self.space
        if isinstance(space, spaces.Box):
            if self._is_unit:  # The robots' case, at a third of the cost.
                return np.minimum(np.maximum(samples, -1), 1).astype(np.float32, copy=False)
            samples = np.minimum(np.maximum(self.centre + self.radius * samples, self._low), self._high)
            if space.dtype.kind != "f":
                samples = np.rint(samples)
        actions = samples.astype(space.dtype).reshape(len(samples), *space.shape)
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            actions += space.start
        return actions

    def from_env(self, actions: Array) -> Array:
        """The [N, width] samples that give these N actions."""
        space: Any = self.space
        if isinstance(space, spaces.Box):
            return (actions.reshape(len(actions), -1) - self.centre) / np.where(self.radius, self.radius, 1)
        return (actions - getattr(space, "start", 0)).reshape(len(actions), -1).astype(float)


def _centre_and_radius(low: float, high: float) -> tuple[float, float]:
    if low > -_UNBOUNDED and high < _UNBOUNDED:
        return (low + high) / 2, (high - low) / 2
    return min(max(0.0, low + 1), high - 1), 1.0

"""Observations as one flat row of float32: boxes as they are, discrete values one-hot."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ppo.arrays import Array
from ppo.errors import InputError

MAX_SIZE = 1_000_000
Keys = tuple[str | int, ...]


class ObservationError(ValueError):
    """An observation does not fit its space."""


class ObservationLayout:
    def __init__(self, space: Space[Any]) -> None:
        self.space = space
        self._leaves: list[tuple[Keys, Any, slice]] = []
        self.size = 0
        for keys, leaf in leaves_of(space):
            width = spaces.flatdim(leaf)
            self._leaves.append((keys, leaf, slice(self.size, self.size + width)))
            self.size += width
        if not 0 < self.size <= MAX_SIZE:
            raise InputError(f"an observation has {self.size:,} numbers; ppo takes 1 to {MAX_SIZE:,}.")
        self._vector_shape = space.shape if isinstance(space, spaces.Box) and len(space.shape) == 1 else None

    @property
    def continuous(self) -> Array:
        """Which columns come from a Box. Only those are normalised."""
        mask = np.zeros(self.size, bool)
        for _, leaf, columns in self._leaves:
            mask[columns] = isinstance(leaf, spaces.Box)
        return mask

    def write(self, observation: Any, row: Array) -> None:
        if type(observation) is np.ndarray and observation.shape == self._vector_shape:
            row[:] = observation  # The usual case, at a tenth of the cost.
            return
        for keys, leaf, columns in self._leaves:
            try:
                value = observation
                for key in keys:
                    value = value[key]
                value = np.asarray(value, np.float64)
            except (LookupError, TypeError, ValueError):
                raise ObservationError(f"{_name(keys)} is missing or is not made of numbers") from None
            if value.shape != leaf.shape:
                raise ObservationError(
                    f"{_name(keys)} has shape {value.shape}, but observation_space says {leaf.shape}"
                )
            if isinstance(leaf, spaces.Box | spaces.MultiBinary):
                row[columns] = value.ravel()
                continue
            counts = np.ravel(leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec)
            picks = np.ravel(value - leaf.start)
            if not ((picks >= 0) & (picks < counts) & (picks == np.floor(picks))).all():
                raise ObservationError(f"{_name(keys)} is {value}, which is not in {leaf}")
            row[columns] = 0
            row[columns][np.cumsum(counts) - counts + picks.astype(int)] = 1

    def flatten(self, observation: Any) -> Array:
        row = np.empty(self.size, np.float32)
        self.write(observation, row)
        return row

    def name_of(self, column: int) -> str:
        """The field that fills a column, such as `observation['arm'][2]`."""
        keys, _, columns = next(leaf for leaf in self._leaves if column < leaf[2].stop)
        return _name((*keys, column - columns.start))


def _name(keys: Keys) -> str:
    return "observation" + "".join(f"[{key!r}]" for key in keys)


def leaves_of(space: Space[Any], keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """The spaces within Dicts and Tuples, each with the keys that lead to it."""
    if isinstance(space, spaces.Dict):
        for key, child in space.items():
            yield from leaves_of(child, (*keys, key))
    elif isinstance(space, spaces.Tuple):
        for index, child in enumerate(space.spaces):
            yield from leaves_of(child, (*keys, index))
    elif isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        yield keys, space
    else:
        raise InputError(
            f"{_name(keys)} is a {type(space).__name__} space. Use Box, Discrete, MultiDiscrete, "
            "MultiBinary, or Dict and Tuple of those."
        )

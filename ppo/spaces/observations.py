"""Observations as one flat row of float32, with discrete values one-hot, and their images apart as uint8."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from ppo.base import Array, InputError, ReturnError
from ppo.spaces.nesting import Keys, is_under, leaves_of, name_of, part_of

MAX_SIZE = 1_000_000
MIN_IMAGE_SIDE = 8


class ObservationError(ReturnError):
    """An observation, or the action mask beside it, does not fit its space."""


class Image(NamedTuple):
    keys: Keys
    space: spaces.Box
    axes: tuple[int, ...]
    """The order that brings its height and width first. All other axes are channels."""
    gain: int
    """What its values are multiplied by, so that the space's upper bound comes as near to 255 as it can."""

    @classmethod
    def of(cls, keys: Keys, leaf: Any, is_stretched: bool = True) -> "Image | None":
        """A uint8 Box is one if two adjacent axes are long enough. The longest such pair are its sides."""
        if not isinstance(leaf, spaces.Box) or leaf.dtype != np.uint8 or len(leaf.shape) < 2:
            return None
        side, first = max((min(leaf.shape[axis : axis + 2]), -axis) for axis in range(len(leaf.shape) - 1))
        sides = (-first, 1 - first)
        rest = (axis for axis in range(len(leaf.shape)) if axis not in sides)
        gain = 255 // max(int(leaf.high.max()), 1) if is_stretched else 1
        return cls(keys, leaf, (*sides, *rest), gain) if side >= MIN_IMAGE_SIDE else None

    @property
    def shape(self) -> tuple[int, int, int]:
        height, width, *channels = (self.space.shape[axis] for axis in self.axes)
        return height, width, math.prod(channels)

    def read(self, observation: Any, rows: tuple[int, ...] = ()) -> Array:
        """[height, width, channels] or, from a batch of observations, [rows, height, width, channels]."""
        pixels = _checked(observation, self.keys, self.space, None, rows)
        if pixels.dtype != np.uint8 and not (pixels == np.clip(np.rint(pixels), 0, 255)).all():
            raise ObservationError(f"{name_of('observation', self.keys)} is not made of whole numbers from 0 to 255")
        if self.gain > 1:
            if (largest := int(pixels.max())) * self.gain > 255:
                name, bound = name_of("observation", self.keys), self.space.high.max()
                raise ObservationError(f"{name} holds {largest}, above its space's bound of {bound}. Raise that bound")
            pixels = pixels.astype(np.uint8) * np.uint8(self.gain)
        return pixels.transpose((0, *(axis + 1 for axis in self.axes)) if rows else self.axes).reshape(
            rows + self.shape
        )


class ObservationLayout:
    def __init__(self, space: Space[Any], stretches_images: bool = True, last: Collection[str] = ()) -> None:
        """Images under the keys in `last` are numbered last, so the others have the same names without them."""
        self.space = space
        self.size = 0
        """The numbers in a row, which leaves out the images."""
        images = []
        self.leaves: list[tuple[Keys, Any, slice]] = []
        for keys, leaf in leaves_of(space):
            if image := Image.of(keys, leaf, stretches_images):
                images.append(image)
            else:
                self.leaves.append((keys, leaf, slice(self.size, self.size + spaces.flatdim(leaf))))
                self.size += spaces.flatdim(leaf)
        images.sort(key=lambda image: is_under(image.keys, last))
        self.images = {f"image_{index}": image for index, image in enumerate(images)}
        if not 0 < (size := spaces.flatdim(space)) <= MAX_SIZE:
            raise InputError(f"an observation has {size:,} numbers; ppo takes 1 to {MAX_SIZE:,}.")
        self._is_flat = isinstance(space, spaces.Box) and len(space.shape) == 1

    @property
    def continuous(self) -> Array:
        """Which columns come from a Box. Only those are normalised."""
        mask = np.zeros(self.size, bool)
        for _, leaf, columns in self.leaves:
            mask[columns] = isinstance(leaf, spaces.Box)
        return mask

    def write(self, observation: Any, row: Array) -> None:
        """`row` may be several, for a batch of observations as Gymnasium's vectors give them."""
        rows = row.shape[:-1]
        is_floats = self._is_flat and type(observation) is np.ndarray and observation.dtype.kind == "f"
        if is_floats and observation.shape == row.shape:
            row[:] = observation  # The usual case, at a tenth of the cost.
            return
        for keys, leaf, columns in self.leaves:
            value = _checked(observation, keys, leaf, np.float64, rows)
            if isinstance(leaf, spaces.Box | spaces.MultiBinary):
                row[..., columns] = value.reshape(*rows, -1)
                continue
            counts = np.ravel(leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec)
            picks = np.reshape(value - leaf.start, (*rows, -1))
            if not (fits := ((picks >= 0) & (picks < counts) & (picks == np.floor(picks))).all(axis=-1)).all():
                wrong = value[fits.argmin()] if rows else value
                error = ObservationError(f"{name_of('observation', keys)} is {wrong}, which is not in {leaf}")
                error.row = int(fits.argmin())
                raise error
            row[..., columns] = 0
            np.put_along_axis(row[..., columns], np.cumsum(counts) - counts + picks.astype(int), 1, axis=-1)

    def name_of(self, column: int) -> str:
        """The field that fills a column, such as `observation['arm'][2]`."""
        keys, _, columns = next(leaf for leaf in self.leaves if column < leaf[2].stop)
        return name_of("observation", (*keys, column - columns.start))


def _checked(observation: Any, keys: Keys, leaf: Any, dtype: type[np.generic] | None, rows: tuple[int, ...]) -> Array:
    try:
        value = np.asarray(part_of(observation, keys), dtype)
        if value.dtype.kind not in "biuf":
            raise TypeError
    except (LookupError, TypeError, ValueError):
        raise ObservationError(f"{name_of('observation', keys)} is missing or is not made of numbers") from None
    if value.shape != (shape := rows + leaf.shape):
        raise ObservationError(
            f"{name_of('observation', keys)} has shape {value.shape}, but observation_space says {shape}"
        )
    return value

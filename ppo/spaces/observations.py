"""Observations as one flat row of float32, with discrete values one-hot, and their images apart as uint8.

A leaf is a space that is no Dict or Tuple, and its `keys` lead to it from the whole space.
"""

import math
from collections.abc import Collection
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from ppo.base import Array, InputError, ReturnError
from ppo.spaces.nesting import Keys, Leaf, is_under, leaves_of, name_of, part_of

MAX_SIZE = 1_000_000
"""The most numbers that one observation may have, pixels included."""
MIN_IMAGE_SIDE = 8
"""A uint8 Box with a shorter height or width is taken for plain numbers, and gets no convolutions."""
MAX_PIXEL = 255
"""The largest value of a uint8 pixel."""

_NUMERIC_DTYPE_KINDS = "biuf"
"""NumPy's codes for booleans, signed and unsigned integers, and floats."""


class ObservationError(ReturnError):
    """An observation, or the action mask beside it, does not fit its space."""


class Image(NamedTuple):
    """A leaf of the observation space that goes through convolutions."""

    keys: Keys
    space: spaces.Box
    axes: tuple[int, ...]
    """The order of its axes that brings the height and width first. All other axes are channels."""
    gain: int
    """What its values are multiplied by, so that the space's upper bound comes as near to 255 as it can."""

    @classmethod
    def of(cls, keys: Keys, leaf: Leaf, is_stretched: bool = True) -> "Image | None":
        """The leaf as an image, or None if it is not one. Unless `is_stretched`, its gain is 1.

        An image is a uint8 Box with two adjacent axes that are both long enough. Its height and width are the adjacent
        pair whose shorter axis is longest, or the first of several such pairs.
        """
        if not isinstance(leaf, spaces.Box) or leaf.dtype != np.uint8 or len(leaf.shape) < 2:
            return None
        shorter_of_pair = [min(pair) for pair in pairwise(leaf.shape)]
        shorter_side = max(shorter_of_pair)
        if shorter_side < MIN_IMAGE_SIDE:
            return None
        height_axis = shorter_of_pair.index(shorter_side)
        side_axes = (height_axis, height_axis + 1)
        channel_axes = tuple(axis for axis in range(len(leaf.shape)) if axis not in side_axes)
        upper_bound = max(int(leaf.high.max()), 1)
        gain = MAX_PIXEL // upper_bound if is_stretched else 1
        return cls(keys, leaf, axes=side_axes + channel_axes, gain=gain)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Its height, width and channels, as the networks see it."""
        height, width, *channels = (self.space.shape[axis] for axis in self.axes)
        return height, width, math.prod(channels)

    def read(self, observation: Any, rows: tuple[int, ...] = ()) -> Array:
        """This image's [height, width, channels] pixels within an observation, multiplied by the gain.

        For a batch of B observations, `rows` is `(B,)`, and the result is [B, height, width, channels].
        """
        pixels = _checked_part(observation, self.keys, shape=rows + self.space.shape, dtype=None)
        if pixels.dtype != np.uint8:
            nearest_bytes = np.clip(np.rint(pixels), 0, MAX_PIXEL)
            if not (pixels == nearest_bytes).all():
                raise ObservationError(f"{self._name} is not made of whole numbers from 0 to 255")
        if self.gain > 1:
            largest = int(pixels.max())
            if largest * self.gain > MAX_PIXEL:
                bound = self.space.high.max()
                raise ObservationError(
                    f"{self._name} holds {largest}, above its space's bound of {bound}. Raise that bound"
                )
            pixels = pixels.astype(np.uint8) * np.uint8(self.gain)
        # A batch's own axis stays first, and moves the image's axes up by one.
        axes = [0] + [axis + 1 for axis in self.axes] if rows else self.axes
        return pixels.transpose(axes).reshape(rows + self.shape)

    @property
    def _name(self) -> str:
        return name_of("observation", self.keys)


class FlatLeaf(NamedTuple):
    """A leaf of the observation space that is no image, and the columns of the flat row that it fills."""

    keys: Keys
    space: Leaf
    columns: slice


class ObservationLayout:
    """How an observation space is split into one flat row of numbers and some images."""

    def __init__(self, space: Space[Any], stretches_images: bool = True, last: Collection[str] = ()) -> None:
        """`last` are the outermost keys that only the critic sees. Their images are numbered last, so that `image_0`
        is the same image in the actor's layout, which lacks those keys.

        With `stretches_images`, an image whose upper bound is low is multiplied up towards 255. It is False only for
        the oldest policies, which were trained without that.
        """
        self.space = space
        self.size = 0
        """How many numbers the flat row has. It leaves out the images."""
        self.leaves: list[FlatLeaf] = []
        images = []
        for keys, leaf in leaves_of(space):
            image = Image.of(keys, leaf, stretches_images)
            if image is None:
                columns = slice(self.size, self.size + spaces.flatdim(leaf))
                self.leaves.append(FlatLeaf(keys, leaf, columns))
                self.size = columns.stop
            else:
                images.append(image)
        images.sort(key=lambda image: is_under(image.keys, last))
        self.images = {f"image_{index}": image for index, image in enumerate(images)}
        """The images, by the names of their fields in a frame."""

        size_with_images = spaces.flatdim(space)
        if not 0 < size_with_images <= MAX_SIZE:
            raise InputError(f"an observation has {size_with_images:,} numbers; ppo takes 1 to {MAX_SIZE:,}.")
        self._is_flat_box = isinstance(space, spaces.Box) and len(space.shape) == 1

    @property
    def continuous(self) -> Array:
        """[size] flags: which columns come from a Box. Only those are normalised."""
        is_continuous = np.zeros(self.size, bool)
        for leaf in self.leaves:
            is_continuous[leaf.columns] = isinstance(leaf.space, spaces.Box)
        return is_continuous

    def write(self, observation: Any, row: Array) -> None:
        """Fill a [size] row with an observation's numbers. Raises `ObservationError` if it does not fit its space.

        For a batch of observations, as Gymnasium's vectors give them, `row` is [B, size].
        """
        is_flat_floats = self._is_flat_box and type(observation) is np.ndarray and observation.dtype.kind == "f"
        if is_flat_floats and observation.shape == row.shape:
            row[:] = observation  # The usual case, at a tenth of the cost.
            return
        batch_shape = row.shape[:-1]
        for keys, space, columns in self.leaves:
            value = _checked_part(observation, keys, shape=batch_shape + space.shape, dtype=np.float64)
            if isinstance(space, spaces.Box | spaces.MultiBinary):
                row[..., columns] = value.reshape(*batch_shape, -1)
            else:
                _write_one_hot(value, keys, space, out=row[..., columns])

    def name_of(self, column: int) -> str:
        """The name of the number in one column of the flat row, such as `observation['arm'][2]`."""
        leaf = next(leaf for leaf in self.leaves if column < leaf.columns.stop)
        index_in_leaf = column - leaf.columns.start
        return name_of("observation", (*leaf.keys, index_in_leaf))


def _write_one_hot(value: Array, keys: Keys, space: Leaf, out: Array) -> None:
    """Fill `out` with a Discrete's or MultiDiscrete's value: a column for each choice, with 1 in those that were made.

    `out` is [choices] or, for a batch of values, [B, choices]. `keys` name the leaf in an error.
    """
    batch_shape = out.shape[:-1]
    choice_counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    choices = np.reshape(value - space.start, (*batch_shape, -1))
    is_choice = (choices >= 0) & (choices < choice_counts) & (choices == np.floor(choices))
    row_fits = is_choice.all(axis=-1)
    if not row_fits.all():
        wrong_row = int(row_fits.argmin())
        wrong_value = value[wrong_row] if batch_shape else value
        error = ObservationError(f"{name_of('observation', keys)} is {wrong_value}, which is not in {space}")
        error.row = wrong_row
        raise error
    first_columns = np.cumsum(choice_counts) - choice_counts
    out[...] = 0
    np.put_along_axis(out, first_columns + choices.astype(int), 1, axis=-1)


def _checked_part(observation: Any, keys: Keys, shape: tuple[int, ...], dtype: type[np.generic] | None) -> Array:
    """The part of an observation that `keys` lead to, as an array. A `dtype` of None keeps the part's own.

    Raises `ObservationError` unless the part is there, is made of numbers, and has this shape.
    """
    try:
        value = np.asarray(part_of(observation, keys), dtype)
        is_numeric = value.dtype.kind in _NUMERIC_DTYPE_KINDS
    except (LookupError, TypeError, ValueError):
        is_numeric = False
    if not is_numeric:
        raise ObservationError(f"{name_of('observation', keys)} is missing or is not made of numbers")
    if value.shape != shape:
        raise ObservationError(
            f"{name_of('observation', keys)} has shape {value.shape}, but observation_space says {shape}"
        )
    return value

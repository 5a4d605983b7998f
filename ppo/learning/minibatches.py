"""A rollout as tensors of a fixed size, and the loop over its minibatches."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppo.base import PIECE_BYTES, Array, Tensor
from ppo.base.backend import tf
from ppo.networks import States

ALIGNMENT = 64
"""TensorFlow can use NumPy's memory as it is, if it starts at a multiple of this."""


class Samples(NamedTuple):
    """What the losses read, as [N, ...] tensors."""

    states: States
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor


def over_minibatches(
    minibatch: Callable[..., Tensor], figures: int, samples: Samples, rows: Tensor, count: Tensor, rates: Tensor
) -> Tensor:
    """The sums of the `figures` of the first `count` minibatches. Each row of `rows` indexes one."""

    def one_more(index: Tensor, sums: Tensor) -> tuple[Tensor, Tensor]:
        return index + 1, sums + minibatch(samples, rows[index], rates)

    return tf.while_loop(lambda index, _: index < count, one_more, (0, tf.zeros(figures)))[1]


def on_minibatch(step: Callable[..., list[Tensor]], samples: Samples, picks: Tensor, rates: Tensor) -> Tensor:
    """Take `step` on these samples, and return the means of its figures. -1 fills a short one, and has no weight."""
    weights = tf.cast(picks >= 0, tf.float32) / picks.shape[0]
    batch = tf.nest.map_structure(lambda field: tf.gather(field, tf.maximum(picks, 0)), samples)
    return tf.reduce_sum(tf.stack(step(batch, weights, rates)) * weights, axis=1)


def padded(array: Array, rows: int, picks: Array | None = None) -> States:
    """The array, or these `picks` of its rows, with zeros up to this many rows."""
    if array.dtype.names:
        return {name: padded(array[name], rows, picks) for name in array.dtype.names}
    dtype, shape = np.dtype(np.float32 if array.dtype.kind == "f" else array.dtype), (rows, *array.shape[1:])
    size = math.prod(shape) * dtype.itemsize
    buffer = np.zeros(size + ALIGNMENT, np.uint8)
    whole = buffer[-buffer.ctypes.data % ALIGNMENT :][:size].view(dtype).reshape(shape)
    if picks is None:
        whole[: len(array)] = array
    else:
        at_once = max(PIECE_BYTES * rows // max(size, 1), 1)
        for at in range(0, len(picks), at_once):
            whole[: len(picks)][at : at + at_once] = array[picks[at : at + at_once]]
    if size <= PIECE_BYTES or dtype.kind == "b":
        return tf.constant(whole)
    return tf.identity(tf.experimental.dlpack.from_dlpack(whole.__dlpack__()))  # No copy, unless it goes to a GPU.

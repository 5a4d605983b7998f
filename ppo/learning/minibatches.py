"""A rollout's samples as tensors of a fixed size, and the minibatches that are picked from them.

A sample is one step as the update sees it. The size is fixed because XLA compiles a function again for each new shape.
"""

import math
from typing import NamedTuple

import numpy as np

from ppo.base import PIECE_BYTES, Array, Tensor
from ppo.base.backend import tf
from ppo.learning.shapes import NO_SAMPLE
from ppo.memory import Rollout
from ppo.networks import States

ALIGNMENT = 64
"""TensorFlow can use NumPy's memory without a copy, if its address is a multiple of this many bytes."""


class Samples(NamedTuple):
    """What the losses read, as [N, ...] tensors."""

    states: States
    actions: Tensor
    log_probs: Tensor
    """The actions' log-probabilities under the actor at the start of the update."""
    advantages: Tensor
    returns: Tensor
    relevance: Tensor
    """How much each sample says about the present policy: its importance weight, over the mean of those."""


class Minibatch(NamedTuple):
    """The samples of one gradient step."""

    samples: Samples
    weights: Tensor
    """[N]: each sample's share of the loss. It is 1 / N, or 0 where the row only fills a short minibatch."""


def samples_of(rollout: Rollout, advantages: Array, returns: Array, relevance: Array, size: int) -> Samples:
    """The rollout's steps to learn from, with these [N] fields of `Samples`, padded to `size` rows."""
    kept_rows = None if rollout.is_kept.all() else np.flatnonzero(rollout.is_kept)
    return Samples(
        states=padded(rollout.flat(rollout.states), size, kept_rows),
        actions=padded(rollout.flat(rollout.actions), size, kept_rows),
        log_probs=padded(rollout.flat(rollout.log_probs), size, kept_rows),
        advantages=padded(advantages, size),
        returns=padded(returns, size),
        relevance=padded(relevance, size),
    )


def pick_minibatch(samples: Samples, indices: Tensor) -> Minibatch:
    """The samples at these [N] indices. In place of `NO_SAMPLE` it has sample 0, with no weight."""
    is_sample = indices > NO_SAMPLE
    weights = tf.cast(is_sample, tf.float32) / indices.shape[0]
    picked = tf.nest.map_structure(lambda field: tf.gather(field, tf.maximum(indices, 0)), samples)
    return Minibatch(picked, weights)


def padded(array: Array, rows: int, picks: Array | None = None) -> States:
    """The array, or these `picks` of its rows, as a tensor with zeros up to this many rows.

    Floats become float32. An array of records becomes a dict, with a tensor for each field.
    """
    if array.dtype.names:
        return {name: padded(array[name], rows, picks) for name in array.dtype.names}
    dtype = np.dtype(np.float32) if array.dtype.kind == "f" else array.dtype
    whole = _aligned_zeros((rows, *array.shape[1:]), dtype)
    if picks is None:
        whole[: len(array)] = array
    else:
        _copy_rows(array, picks, into=whole)
    return _as_tensor(whole)


def _aligned_zeros(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Array:
    """An array of zeros whose address is a multiple of `ALIGNMENT`."""
    size = math.prod(shape) * dtype.itemsize
    buffer = np.zeros(size + ALIGNMENT, np.uint8)
    start = -buffer.ctypes.data % ALIGNMENT
    return buffer[start : start + size].view(dtype).reshape(shape)


def _copy_rows(array: Array, picks: Array, into: Array) -> None:
    """Set the first rows of `into` to `array[picks]`, a piece at a time so that no large temporary copy is made."""
    row_bytes = max(into[0].nbytes, 1)
    rows_at_once = max(PIECE_BYTES // row_bytes, 1)
    for start in range(0, len(picks), rows_at_once):
        piece = picks[start : start + rows_at_once]
        into[start : start + len(piece)] = array[piece]


def _as_tensor(array: Array) -> Tensor:
    """An aligned array as a tensor. On a CPU, a large array of numbers shares its memory with the tensor."""
    is_cheap_to_copy = array.nbytes <= PIECE_BYTES
    if is_cheap_to_copy or array.dtype.kind == "b":  # Flags are small, and are not handed over by DLPack.
        return tf.constant(array)
    shared = tf.experimental.dlpack.from_dlpack(array.__dlpack__())  # DLPack hands memory over without a copy.
    return tf.identity(shared)  # This moves it to the current device.

"""A network's layers in NumPy.

A layer is a dict: its `name`, its `kind`, and the arguments of that kind's function. Every function
works row by row: a matrix product's last bits depend on how many rows it has, and a run must not
depend on how its environments are shared among workers.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ppo.arrays import Array, State
from ppo.envs.spaces import numbers_of

MAX_ROW_BY_ROW_WEIGHTS = 2**19
"""A larger kernel does not stay in the cache, and reading it again for each row would be several times slower."""


def standardise(x: Array, mean: Array, inverse_std: Array, limit: float) -> Array:
    return np.minimum(np.maximum((x - mean) * inverse_std, -limit), limit)


def dense(x: Array, kernel: Array, bias: Array) -> Array:
    return (np.vecmat(x, kernel) if kernel.size <= MAX_ROW_BY_ROW_WEIGHTS else x @ kernel) + bias


def layer_norm(x: Array, gamma: Array, beta: Array, epsilon: float) -> Array:
    size = x.shape[-1]
    centred = x - np.add.reduce(x, axis=-1, keepdims=True) / size
    return centred * (np.vecdot(centred, centred)[..., None] / size + epsilon) ** -0.5 * gamma + beta


def relu(x: Array) -> Array:
    return np.maximum(x, 0)


def sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def convolve(images: Array, kernel: Array, bias: Array, stride: int) -> Array:
    """[B, height, width, channels], padded with zeros as TensorFlow's "same" does."""
    size = len(kernel)
    missing = [max((-(-side // stride) - 1) * stride + size - side, 0) for side in images.shape[1:3]]
    padded = np.pad(images, [(0, 0), *((count // 2, count - count // 2) for count in missing), (0, 0)])
    patches = sliding_window_view(padded, kernel.shape[:3], axis=(1, 2, 3))[:, ::stride, ::stride]
    rows = patches.reshape(len(images), -1, kernel[..., 0].size) @ kernel.reshape(-1, len(bias))
    return rows.reshape(*patches.shape[:3], -1) + bias


def encoder(x: Array, states: Array, image: str, strides: Sequence[int], **weights: Array) -> Array:
    """`x`, and beside it the features of one of the states' images."""
    features = states[image] * np.float32(1 / 255)
    for index, stride in enumerate(strides):
        features = relu(convolve(features, weights[f"kernel_{index}"], weights[f"bias_{index}"], stride))
    features = relu(dense(features.reshape(len(x), -1), weights["kernel"], weights["bias"]))
    return np.concatenate([x, features], axis=-1)


def gru(x: Array, memory: Array, kernel: Array, recurrent_kernel: Array, bias: Array) -> Array:
    """Cho et al. 2014, arXiv 1406.1078v1, with the gates in Keras's order."""
    new, old, units = dense(x, kernel, bias[0]), dense(memory, recurrent_kernel, bias[1]), memory.shape[-1]
    gates = sigmoid(new[:, : 2 * units] + old[:, : 2 * units])
    keep, reset = gates[:, :units], gates[:, units:]
    return keep * memory + (1 - keep) * np.tanh(new[:, 2 * units :] + reset * old[:, 2 * units :])


def lstm(x: Array, memory: Array, kernel: Array, recurrent_kernel: Array, bias: Array) -> Array:
    """The memory is the output and the cell, side by side. The gates are in Keras's order."""
    units = len(recurrent_kernel)
    sums = dense(x, kernel, bias) + np.vecmat(memory[:, :units], recurrent_kernel)
    admit, keep, new, show = (sums[:, at : at + units] for at in range(0, 4 * units, units))
    cell = sigmoid(keep) * memory[:, units:] + sigmoid(admit) * np.tanh(new)
    return np.concatenate([sigmoid(show) * np.tanh(cell), cell], axis=-1)


_SIMPLE: dict[str, Callable[..., Array]] = {
    "standardise": standardise,
    "dense": dense,
    "layer_norm": layer_norm,
    "relu": relu,
    "tanh": np.tanh,
}
_RECURRENT: dict[str, Callable[..., Array]] = {"gru": gru, "lstm": lstm}


def memory_size(kind: str, units: int) -> int:
    return 2 * units if kind == "lstm" else units


class Layers:
    """Layers in a row, of which at most one is recurrent. That one reads the states' field `memory`."""

    def __init__(self, layers: Sequence[State], memory: str) -> None:
        self._memory, self._units = memory, 0
        self.memories: dict[str, int] = {}
        self._functions: list[tuple[str, Callable[..., Array]]] = []
        for layer in layers:
            kind, arguments = layer["kind"], {key: value for key, value in layer.items() if key not in ("kind", "name")}
            if kind in _RECURRENT:
                self._units = len(layer["recurrent_kernel"])
                self.memories[memory] = memory_size(kind, self._units)
                self._functions.append(("recurrent", partial(_RECURRENT[kind], **arguments)))
            elif kind == "encoder":
                self._functions.append(("seeing", partial(encoder, **arguments)))
            elif kind == "graph":
                from ppo.graphs import Graph  # The one kind that needs TensorFlow.

                self._functions.append(("seeing", Graph(**arguments)))
            else:
                self._functions.append(("simple", partial(_SIMPLE[kind], **arguments)))

    def __call__(self, states: Array, kept: dict[str, Array]) -> Array:
        """The outputs for [B] states. The recurrent layer puts its next memory into `kept`."""
        x = numbers_of(states)
        for family, function in self._functions:
            if family == "simple":
                x = function(x)
            elif family == "seeing":
                x = function(x, states)
            else:
                memory = kept[self._memory] = function(x, states[self._memory])
                x = np.concatenate([x, memory[:, : self._units]], axis=-1)
        return x

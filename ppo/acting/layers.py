"""The actor's layers in NumPy.

A layer is a dict: its `name`, its `kind`, and the arguments of that kind's function.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ppo.arrays import Array, State


def standardise(x: Array, mean: Array, inverse_std: Array, limit: float) -> Array:
    return np.minimum(np.maximum((x - mean) * inverse_std, -limit), limit)


def dense(x: Array, kernel: Array, bias: Array) -> Array:
    # Row by row: a matrix product's last bits depend on how many rows it has, and a run must not
    # depend on how its environments are shared among workers.
    return np.vecmat(x, kernel) + bias


def layer_norm(x: Array, gamma: Array, beta: Array, epsilon: float) -> Array:
    size = x.shape[-1]
    centred = x - np.add.reduce(x, axis=-1, keepdims=True) / size
    return centred * (np.vecdot(centred, centred)[..., None] / size + epsilon) ** -0.5 * gamma + beta


def relu(x: Array) -> Array:
    return np.maximum(x, 0)


_KINDS: dict[str, Callable[..., Array]] = {
    "standardise": standardise,
    "dense": dense,
    "layer_norm": layer_norm,
    "relu": relu,
    "tanh": np.tanh,
}


def functions_of(layers: Sequence[State]) -> list[Callable[[Array], Array]]:
    return [
        partial(_KINDS[layer["kind"]], **{name: value for name, value in layer.items() if name not in ("kind", "name")})
        for layer in layers
    ]

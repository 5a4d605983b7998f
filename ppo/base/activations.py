"""The choices for `ACTIVATION`. To add one, add a line: its name in Keras, and the same function in NumPy and in C."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppo.base.arrays import Array

_ZERO = np.array(0, np.float32)
_ONE = np.array(1, np.float32)
_INFINITY = np.array(np.inf, np.float32)


class Forms(NamedTuple):
    """One activation function, written once for acting and once for the C export."""

    in_numpy: Callable[[Array], Array]
    in_c: str
    """A C expression of the float `x`. It may call the functions of `ppo.policy.layers.c_program`."""


def _relu(x: Array) -> Array:
    """max(x, 0). On many rows, `clip` takes half the time of `maximum` against one number."""
    return x.clip(_ZERO, _INFINITY)


def _elu(x: Array) -> Array:
    """x where it is positive, and e^x - 1 elsewhere. Only the negative part is exponentiated, so nothing overflows.

    `expm1` would be exact to more digits near 0, and takes several times as long.
    """
    positive_part = x.clip(_ZERO, _INFINITY)
    result = np.exp(x - positive_part)
    result -= _ONE
    result += positive_part
    return result


ACTIVATIONS = {
    "relu": Forms(in_numpy=_relu, in_c="x > 0.0f ? x : 0.0f"),
    "tanh": Forms(in_numpy=np.tanh, in_c="squash(x)"),
    "elu": Forms(in_numpy=_elu, in_c="x > 0.0f ? x : decay(x) - 1.0f"),
}

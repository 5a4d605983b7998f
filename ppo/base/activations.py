"""The choices for `ACTIVATION`. To add one, add a line: its name in Keras, and the same function in NumPy and in C."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppo.base.arrays import Array


class Forms(NamedTuple):
    in_numpy: Callable[[Array], Array]
    in_c: str
    """Of `x`. It may call the functions of `ppo.policy.layers.c_program`."""


ACTIVATIONS = {
    "relu": Forms(lambda x: np.maximum(x, 0), "x > 0.0f ? x : 0.0f"),
    "tanh": Forms(np.tanh, "squash(x)"),
    "elu": Forms(lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)), "x > 0.0f ? x : decay(x) - 1.0f"),
}

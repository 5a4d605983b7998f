"""The choices for `ACTIVATION`. To add one, add a line: its name in Keras, and the same function in NumPy and in C."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppo.base.arrays import Array


class Forms(NamedTuple):
    in_numpy: Callable[[Array], Array]
    in_c: str
    """Of `x`. It may call the functions of `ppo.policy.layers.c_program`."""


ZERO, INFINITY = np.array(0, np.float32), np.array(np.inf, np.float32)
"""On many rows, `clip` takes half the time of `maximum` against one number."""

ACTIVATIONS = {
    "relu": Forms(lambda x: x.clip(ZERO, INFINITY), "x > 0.0f ? x : 0.0f"),
    "tanh": Forms(np.tanh, "squash(x)"),
    "elu": Forms(lambda x: (kept := x.clip(ZERO, INFINITY)) + np.expm1(x - kept), "x > 0.0f ? x : decay(x) - 1.0f"),
}

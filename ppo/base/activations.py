"""The choices for `ACTIVATION`. To add one, add a line: its name in Keras, and the same function in NumPy."""

from collections.abc import Callable

import numpy as np

from ppo.base.arrays import Array

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "elu": lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
}

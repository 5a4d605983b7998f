"""TensorFlow, Keras and TensorFlow Probability, imported on first use and without their start-up messages.

`from ppo.base.backend import tf` loads them at once. A module that workers import too writes `backend.tf` inside
its functions, and so loads them only if those run.
"""

import gc
import os
import warnings
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ppo.base.arrays import Array
from ppo.base.native_output import silenced

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

__all__ = ["distributions", "keras", "read", "tf", "write"]


def __getattr__(name: str) -> Any:
    global keras, tf
    if name not in __all__:
        raise AttributeError(name)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # Or each process would claim all of a GPU's memory.
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # The import makes a million objects that live for ever. Left to the garbage collector, they would slow
    # the import, stall training at each full collection, and hold up the exit.
    was_collecting = gc.isenabled()
    gc.collect()
    gc.disable()
    with silenced(), warnings.catch_warnings(action="ignore"):
        import keras
        import tensorflow as tf

        tf.config.list_physical_devices()  # The search for GPUs prints too.
    gc.freeze()
    if was_collecting:
        gc.enable()
    return globals()[name]


@cache
def distributions() -> Any:
    """TensorFlow Probability's. The first call may come while a function is being traced."""
    with silenced(), warnings.catch_warnings(action="ignore"), tf.init_scope():
        import tensorflow_probability.python.distributions as module
    return module


def read(variable: Any) -> Array:
    """A copy of a Keras or TensorFlow variable's value, at a fraction of the cost of `.numpy()`."""
    return np.asarray(tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=tf.as_dtype(variable.dtype)).numpy())


def write(variable: Any, value: Any) -> None:
    """Set a float32 variable to a value of its own shape, at a fraction of the cost of `.assign`."""
    tf.raw_ops.AssignVariableOp(resource=variable.handle, value=tf.constant(np.asarray(value, np.float32)))

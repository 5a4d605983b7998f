"""TensorFlow, Keras and TensorFlow Probability, imported without their start-up noise."""

import gc
import os
import warnings
from typing import Any

import numpy as np

from ppo.arrays import Array
from ppo.native_output import silenced

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # Or each process would claim all of a GPU's memory.
os.environ["KERAS_BACKEND"] = "tensorflow"

# The import makes a million objects that live for ever. Left to the garbage collector, they would slow
# the import, stall training at each full collection, and hold up the exit.
_was_collecting = gc.isenabled()
gc.collect()
gc.disable()
with silenced(), warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import keras
    import tensorflow as tf
    from tensorflow_probability import distributions as tfd

    tf.config.list_physical_devices()  # The search for GPUs prints too.
gc.freeze()
if _was_collecting:
    gc.enable()

__all__ = ["keras", "read", "tf", "tfd"]


def read(variable: Any) -> Array:
    """A copy of a Keras or TensorFlow variable's value, at a fraction of the cost of `.numpy()`."""
    return np.asarray(tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=variable.dtype).numpy())

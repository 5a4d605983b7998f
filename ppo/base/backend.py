"""TensorFlow, Keras and TensorFlow Probability, imported on first use and without their start-up messages.

`from ppo.base.backend import tf` loads them at once. A module that workers import too writes `backend.tf` inside
its functions, and so loads them only if those run.

`distributions`, `read` and `write` do not load them: `tf` or `keras` must have been asked for first.
"""

import gc
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ppo.base import commands
from ppo.base.arrays import Array
from ppo.base.native_output import silenced

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

__all__ = ["distributions", "has_onednn", "keras", "read", "tf", "write"]

KERAS_EXTRAS = ("scipy.signal", "scipy.sparse", "sklearn", "matplotlib.pyplot", "IPython", "cv2", "jax")
"""What Keras and TensorFlow import if it is installed, for sound, galleries and the like. It takes over a second."""


def __getattr__(name: str) -> Any:
    """Load the libraries when `tf` or `keras` is first asked for. After that, both are plain names of this module."""
    if name not in ("keras", "tf"):
        raise AttributeError(name)
    _import_libraries()
    return globals()[name]


def _import_libraries() -> None:
    """Import Keras and TensorFlow quietly, as this module's `keras` and `tf`."""
    global keras, tf
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # Only fatal errors are logged.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # Or each process would claim all of a GPU's memory.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # Fast convolutions. TensorFlow turns them on for few CPUs.
    os.environ["KERAS_BACKEND"] = "tensorflow"
    unwanted = KERAS_EXTRAS if commands.is_command else ()  # A user's own program may want all of Keras.
    with (
        _hidden_from_garbage_collector(),
        _as_if_missing(unwanted),
        silenced(),
        warnings.catch_warnings(action="ignore"),
    ):
        import keras
        import tensorflow as tf

        tf.config.list_physical_devices()  # The search for GPUs prints too.


@contextmanager
def _hidden_from_garbage_collector() -> Iterator[None]:
    """Pause the garbage collector for a block, and have it skip for good every object that is alive at the end.

    Importing TensorFlow makes a million objects that live for ever. Left to the garbage collector, they would slow
    the import, stall training at each full collection, and hold up the exit.
    """
    was_collecting = gc.isenabled()
    gc.collect()
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        if was_collecting:
            gc.enable()


@contextmanager
def _as_if_missing(modules: Sequence[str]) -> Iterator[None]:
    """Have an import of any of these modules fail within a block, unless it is loaded already."""
    hidden = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None is how Python marks a module as missing.
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def has_onednn() -> bool:
    """Whether TensorFlow's convolutions are oneDNN's. They may not be, if the user's program loaded it before ppo."""
    from tensorflow.python.util import _pywrap_util_port  # TensorFlow has no public way to ask.

    return bool(_pywrap_util_port.IsMklEnabled())


@cache
def distributions() -> Any:
    """TensorFlow Probability's `distributions` module, which the first call imports."""
    # That call may come while a function is being traced, so `init_scope` steps out of the trace.
    with silenced(), warnings.catch_warnings(action="ignore"), tf.init_scope():
        import tensorflow_probability.python.distributions as module
    return module


def read(variable: "keras.Variable") -> Array:
    """A copy of a Keras or TensorFlow variable's value, at a fraction of the cost of `.numpy()`."""
    tensor = tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=tf.as_dtype(variable.dtype))
    return np.asarray(tensor.numpy())


def write(variable: "keras.Variable", value: ArrayLike) -> None:
    """Set a float32 variable to a value of its own shape, at a fraction of the cost of `.assign`."""
    tensor = tf.constant(np.asarray(value, np.float32))
    tf.raw_ops.AssignVariableOp(resource=variable.handle, value=tensor)

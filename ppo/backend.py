"""TensorFlow, Keras and TensorFlow Probability, imported without their start-up noise."""

import os
import warnings

from ppo.native_output import silenced

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["KERAS_BACKEND"] = "tensorflow"

with silenced(), warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import keras
    import tensorflow as tf
    from tensorflow_probability import distributions as tfd

    tf.config.list_physical_devices()  # The search for GPUs prints too.

__all__ = ["keras", "tf", "tfd"]

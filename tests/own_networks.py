"""Networks as users write them."""

import keras
import numpy as np


def stock():
    return keras.Sequential([keras.layers.Dense(16, activation="gelu"), keras.layers.Dropout(0.5)])


class Subclassed(keras.Model):
    """For `Everything`. It has a large constant, and a layer that it never uses."""

    def __init__(self):
        super().__init__()
        self.convolution, self.dense = keras.layers.Conv2D(4, 3), keras.layers.Dense(8)
        self.mixer = keras.ops.convert_to_tensor(np.sin(np.arange(160, dtype="f")).reshape(8, 20))
        self.idle = self.add_weight(shape=(3,))

    def call(self, inputs):
        numbers, image = inputs
        seen = keras.ops.mean(self.convolution(image), axis=(1, 2))
        return keras.ops.tanh(self.dense(keras.ops.concatenate([numbers, seen], axis=1))) @ self.mixer


def not_flat():
    return keras.layers.RepeatVector(2)


def documented():
    """The activation and the layers that the manual names for a body."""
    dense = keras.layers.Dense
    layers = [keras.layers.BatchNormalization(), keras.layers.Dropout(0.5), keras.layers.LayerNormalization()]
    return keras.Sequential([dense(16, activation="gelu"), *layers, dense(8, activation="gelu")])

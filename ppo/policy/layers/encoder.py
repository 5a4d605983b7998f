"""Convolutions and a dense layer on one image. Its features are put beside the numbers so far."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ppo.base import Array, Snapshot, Tensor, backend
from ppo.policy.layers.layer import Context, Function, Initializers, Layer, applied, joined
from ppo.policy.layers.plain import dense, exported_dense

FEATURES = 128


@dataclass
class Encoder(Layer, kinds=["encoder"]):
    """Its `name` is that of the image among the fields of a state."""

    shape: Sequence[int]
    convolutions: Sequence[Sequence[int]]

    def sizes(self) -> tuple[int, int]:
        return self.inputs + FEATURES, sum(math.prod(shape) + shape[-1] for shape in self._kernels().values())

    def _kernels(self) -> dict[str, tuple[int, ...]]:
        """Their shapes, under the suffixes of their names."""
        (height, width, channels), shapes = self.shape, dict[str, tuple[int, ...]]()
        for index, (filters, size, stride) in enumerate(self.convolutions):
            shapes[f"_{index}"] = (size, size, channels, filters)
            height, width, channels = math.ceil(height / stride), math.ceil(width / stride), filters
        return shapes | {"": (height * width * channels, FEATURES)}

    def in_keras(self, initializers: Initializers) -> Any:
        layer = super().in_keras(initializers)
        for suffix, shape in self._kernels().items():
            layer.add_weight(shape, initializers(math.sqrt(2)), name=f"kernel{suffix}")
            layer.add_weight(shape[-1:], "zeros", name=f"bias{suffix}")
        return layer

    def call(self, layer: Any, x: Tensor, context: Context) -> Tensor:
        tf, own = backend.tf, self.variables(layer) | self.settings()
        features = tf.cast(context.states[self.name], tf.float32) / 255
        for kernel, bias, stride in _convolutions(own):
            features = tf.nn.relu(tf.nn.conv2d(features, kernel, stride, "SAME") + bias)
        features = tf.reshape(features, (-1, own["kernel"].shape[0]))
        return tf.concat([x, tf.nn.relu(features @ own["kernel"] + own["bias"])], axis=-1)

    def settings(self) -> Snapshot:
        return {"kind": "encoder", "image": self.name, "strides": [stride for _, _, stride in self.convolutions]}

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        def encoded(x: Array, context: Context) -> Array:
            features = context.states[stored["image"]] * np.float32(1 / 255)
            for convolution in _convolutions(stored):
                features = np.maximum(convolve(features, *convolution), 0)
            features = np.maximum(dense(features.reshape(len(x), -1), stored["kernel"], stored["bias"]), 0)
            return np.concatenate([x, features], axis=-1)

        return encoded

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        ops, layers = backend.keras.ops, backend.keras.layers
        features = ops.multiply(context.states[stored["image"]], 1 / 255)
        for kernel, bias, stride in _convolutions(stored):
            layer = layers.Conv2D(len(bias), len(kernel), stride, "same", activation="relu")
            features = applied(layer, features, kernel, bias)
        features = layers.Reshape((len(stored["kernel"]),))(features)
        return joined([x, ops.relu(exported_dense(features, stored["kernel"], stored["bias"]))])


def _convolutions(stored: Snapshot) -> list[tuple[Any, Any, int]]:
    return [(stored[f"kernel_{at}"], stored[f"bias_{at}"], stride) for at, stride in enumerate(stored["strides"])]


def convolve(images: Array, kernel: Array, bias: Array, stride: int) -> Array:
    """[B, height, width, channels], padded with zeros as TensorFlow's "same" does."""
    size = len(kernel)
    missing = [max((-(-side // stride) - 1) * stride + size - side, 0) for side in images.shape[1:3]]
    padded = np.pad(images, [(0, 0), *((count // 2, count - count // 2) for count in missing), (0, 0)])
    patches = sliding_window_view(padded, kernel.shape[:3], axis=(1, 2, 3))[:, ::stride, ::stride]
    rows = patches.reshape(len(images), -1, kernel[..., 0].size) @ kernel.reshape(-1, len(bias))
    return rows.reshape(*patches.shape[:3], -1) + bias

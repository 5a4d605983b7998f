"""Convolutions and a dense layer on one image. Its features are put beside the numbers so far.

A state is all that the network reads at one step, and has a field for each image. `ppo.policy.layers.layer` says what
each of a layer's methods is for.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ppo.base import Array, Snapshot, Tensor, backend
from ppo.policy.layers.layer import (
    HIDDEN_GAIN,
    Context,
    Function,
    Initializers,
    KerasLayer,
    KerasVariable,
    Layer,
    Sizes,
    applied,
    joined,
)
from ppo.policy.layers.plain import dense, exported_dense
from ppo.spaces.observations import MAX_PIXEL

FEATURES = 128
"""How many numbers an encoder makes of its image."""


@dataclass
class Encoder(Layer, kinds=["encoder"]):
    """A layer that adds an image's features to its input. Its `name` is that of the image's field in a state.

    The pixels are scaled to [0, 1]. Each convolution, and the dense layer after them, is followed by a ReLU. Their
    weights are `kernel_0`, `bias_0` and so on, and the dense layer's are `kernel` and `bias`.
    """

    shape: Sequence[int]
    """The image's height, width and channels."""
    convolutions: Sequence[Sequence[int]]
    """The number of filters, the kernel's side and the stride of each convolution."""

    def sizes(self) -> Sizes:
        kernel_shapes = self._kernel_shapes().values()
        in_kernels = sum(math.prod(shape) for shape in kernel_shapes)
        in_biases = sum(shape[-1] for shape in kernel_shapes)
        return Sizes(outputs=self.inputs + FEATURES, weights=in_kernels + in_biases)

    @property
    def convolution_weights(self) -> int:
        """How many of its weights are not the dense layer's."""
        inputs, outputs = self._kernel_shapes()[""]
        return self.sizes().weights - (inputs + 1) * outputs

    def _kernel_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each kernel, by the suffix of its name: "_0" and so on, and "" for the dense layer's."""
        height, width, channels = self.shape
        shapes: dict[str, tuple[int, ...]] = {}
        for index, (filters, side, stride) in enumerate(self.convolutions):
            shapes[f"_{index}"] = (side, side, channels, filters)
            height = math.ceil(height / stride)
            width = math.ceil(width / stride)
            channels = filters
        shapes[""] = (height * width * channels, FEATURES)
        return shapes

    def in_keras(self, initializers: Initializers) -> KerasLayer:
        """A Keras layer with a kernel and a bias for each convolution, and for the dense layer."""
        return self.borrowing({}, initializers)

    def borrowing(self, borrowed: Mapping[str, KerasVariable], initializers: Initializers) -> KerasLayer:
        """The same Keras layer, with another encoder's `convolution_variables` in place of its own."""
        layer = super().in_keras(initializers)
        for suffix, shape in self._kernel_shapes().items():
            kernel_name = f"kernel{suffix}"
            bias_name = f"bias{suffix}"
            if kernel_name in borrowed:  # Keras counts a variable among a layer's weights once it is an attribute.
                setattr(layer, kernel_name, borrowed[kernel_name])
                setattr(layer, bias_name, borrowed[bias_name])
            else:
                layer.add_weight(shape, initializers(HIDDEN_GAIN), name=kernel_name)
                layer.add_weight(shape[-1:], "zeros", name=bias_name)
        return layer

    def convolution_variables(self, layer: KerasLayer) -> dict[str, KerasVariable]:
        """The Keras layer's variables by name, without those of the dense layer."""
        return {name: variable for name, variable in self.variables(layer).items() if name not in ("kernel", "bias")}

    def call(self, layer: KerasLayer, x: Tensor, context: Context) -> Tensor:
        """[B, inputs + FEATURES] in TensorFlow: `x`, then the features of this layer's image in the states."""
        tf = backend.tf
        variables = self.variables(layer)
        flat_maps = context.states.get(self.maps_field)
        if flat_maps is None:
            flat_maps = self.flat_maps(layer, context.states[self.name])
        features = tf.nn.relu(flat_maps @ variables["kernel"] + variables["bias"])
        return tf.concat([x, features], axis=-1)

    @property
    def maps_field(self) -> str:
        """The field in which states may bring the image's `flat_maps`, where two networks share the convolutions."""
        return f"maps of {self.name}"

    def flat_maps(self, layer: KerasLayer, images: Tensor) -> Tensor:
        """What the convolutions make of [B, height, width, channels] images, as [B, size] in TensorFlow."""
        tf = backend.tf
        variables = self.variables(layer)
        maps = tf.cast(images, tf.float32)
        # Scaling the first kernel gives what scaling the pixels would, and it is far smaller.
        scaled = {"kernel_0": variables["kernel_0"] / MAX_PIXEL}
        for kernel, bias, stride in _convolutions_in(variables | scaled | self.settings()):
            maps = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(maps, kernel, stride, "SAME"), bias))
        return tf.reshape(maps, (-1, variables["kernel"].shape[0]))

    def settings(self) -> Snapshot:
        strides = [stride for _filters, _side, stride in self.convolutions]
        return {"kind": "encoder", "image": self.name, "strides": strides}

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        """A NumPy function that gives [B, inputs + FEATURES]: `x`, then the features of the image in the states."""
        convolutions = _convolutions_in(stored | {"kernel_0": stored["kernel_0"] / MAX_PIXEL})  # As in `flat_maps`.

        def encode(x: Array, context: Context) -> Array:
            maps = context.states[stored["image"]]
            for kernel, bias, stride in convolutions:
                maps = np.maximum(convolve(maps, kernel, bias, stride), 0)
            flat_maps = maps.reshape(len(x), -1)
            features = np.maximum(dense(flat_maps, stored["kernel"], stored["bias"]), 0)
            return np.concatenate([x, features], axis=-1)

        return encode

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        """`x`, if there is one, and then the image's features, in an export's model."""
        keras = backend.keras
        maps = keras.ops.multiply(context.states[stored["image"]], 1 / MAX_PIXEL)
        for kernel, bias, stride in _convolutions_in(stored):
            layer = keras.layers.Conv2D(
                filters=len(bias), kernel_size=len(kernel), strides=stride, padding="same", activation="relu"
            )
            maps = applied(layer, maps, kernel, bias)
        flat_maps = keras.layers.Reshape((len(stored["kernel"]),))(maps)
        features = keras.ops.relu(exported_dense(flat_maps, stored["kernel"], stored["bias"]))
        return joined([x, features])


class _Convolution(NamedTuple):
    """One convolution of an encoder. Its weights are NumPy arrays or Keras variables."""

    kernel: Tensor
    """[side, side, channels, filters]."""
    bias: Tensor
    stride: int


def _convolutions_in(encoder: Snapshot) -> list[_Convolution]:
    """An encoder's convolutions in order, from a dict of its weights and settings."""
    return [
        _Convolution(kernel=encoder[f"kernel_{index}"], bias=encoder[f"bias_{index}"], stride=stride)
        for index, stride in enumerate(encoder["strides"])
    ]


def convolve(images: Array, kernel: Array, bias: Array, stride: int) -> Array:
    """Convolve [B, height, width, channels] with a [side, side, channels, filters] kernel, and add the bias.

    The images are padded as by TensorFlow's "same", so the result is [B, height / stride, width / stride, filters],
    rounded up.
    """
    count, height, width, _ = images.shape
    side, _, channels, filters = kernel.shape
    top, bottom = _same_padding(height, side, stride)
    left, right = _same_padding(width, side, stride)
    padded = np.zeros((count, top + height + bottom, left + width + right, channels), kernel.dtype)
    padded[:, top : top + height, left : left + width] = images  # This makes floats of pixels too.

    # With each patch of an image as a row, the convolution is one matrix product.
    all_patches = sliding_window_view(padded, (side, side, channels), axis=(1, 2, 3))
    patches = all_patches[:, ::stride, ::stride]
    patch_rows = patches.reshape(count, -1, side * side * channels)
    filtered = patch_rows @ kernel.reshape(-1, filters)
    _, new_height, new_width = patches.shape[:3]
    return filtered.reshape(count, new_height, new_width, filters) + bias


def _same_padding(length: int, kernel_side: int, stride: int) -> tuple[int, int]:
    """How many zeros go before and after one axis of an image, so that it gives ceil(length / stride) outputs."""
    outputs = math.ceil(length / stride)
    needed_length = (outputs - 1) * stride + kernel_side
    missing = max(needed_length - length, 0)
    before = missing // 2
    return before, missing - before

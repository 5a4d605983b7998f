"""The layers that Keras lacks. Each has a twin in `ppo.acting.layers`, whose arguments `described` gives."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ppo.arrays import State
from ppo.backend import keras, read, tf
from ppo.graphs import body_inputs, traced
from ppo.sizes import IMAGE_FEATURES

Initializers = Callable[[float], keras.Initializer]
"""Gives a freshly seeded initializer with a gain."""


class Standardise(keras.layers.Layer):
    """Shifts and scales observations by statistics that are saved with the weights."""

    def __init__(self, size: int, limit: float) -> None:
        super().__init__(name="standardise")
        self.mean = self.add_weight(shape=(size,), initializer="zeros", trainable=False, name="mean")
        self.inverse_std = self.add_weight(shape=(size,), initializer="ones", trainable=False, name="inverse_std")
        self.settings = {"kind": "standardise", "limit": limit}
        self.limit = limit

    def call(self, numbers: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value((numbers - self.mean) * self.inverse_std, -self.limit, self.limit)


class Encoder(keras.layers.Layer):
    """Convolutions and a dense layer on one of the states' images. Its features go beside those so far."""

    def __init__(
        self, image: str, shape: Sequence[int], layers: Sequence[Sequence[int]], initializers: Initializers
    ) -> None:
        super().__init__(name=image)
        height, width, channels = shape
        self.pairs: list[list[keras.Variable]] = []

        def add(suffix: str, *shape: int) -> None:
            kernel = self.add_weight(shape=shape, initializer=initializers(math.sqrt(2)), name=f"kernel{suffix}")
            self.pairs.append([kernel, self.add_weight(shape=shape[-1:], initializer="zeros", name=f"bias{suffix}")])

        for index, (filters, size, stride) in enumerate(layers):
            add(f"_{index}", size, size, channels, filters)
            height, width, channels = math.ceil(height / stride), math.ceil(width / stride), filters
        add("", height * width * channels, IMAGE_FEATURES)
        self.strides = tuple(stride for _, _, stride in layers)
        self.built = True

    @property
    def settings(self) -> State:
        return {"kind": "encoder", "image": self.name, "strides": list(self.strides)}

    def call(self, x: tf.Tensor, states: Mapping[str, tf.Tensor]) -> tf.Tensor:
        features = tf.cast(states[self.name], tf.float32) / 255
        for (kernel, bias), stride in zip(self.pairs, self.strides, strict=False):
            features = tf.nn.relu(tf.nn.conv2d(features, kernel, stride, "SAME") + bias)
        kernel, bias = self.pairs[-1]
        return tf.concat([x, tf.nn.relu(tf.reshape(features, (-1, kernel.shape[0])) @ kernel + bias)], axis=-1)


class Recurrent(keras.layers.Layer):
    """A GRU or LSTM. Its output goes beside its input, so what needs no memory is learned as fast as without."""

    def __init__(self, kind: str, inputs: int, units: int, memory: str, initializers: Initializers) -> None:
        super().__init__(name="recurrent")
        make = keras.layers.GRUCell if kind == "gru" else keras.layers.LSTMCell
        self.cell = make(units, kernel_initializer=initializers(1), recurrent_initializer=initializers(1))
        self.cell.build((None, inputs))
        self.settings, self.memory, self.units = {"kind": kind}, memory, units
        self.built = True

    def call(self, x: tf.Tensor, states: Mapping[str, tf.Tensor], length: int = 1) -> tf.Tensor:
        """The N rows are sequences of `length` steps. Each starts from the memory in its first state."""

        def by_time(rows: tf.Tensor) -> tf.Tensor:
            return tf.transpose(tf.reshape(rows, (-1, length, rows.shape[-1])), (1, 0, 2))

        def step(memory: tf.Tensor, given: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
            inputs, goes_on = given
            parts = tf.split(memory * goes_on, memory.shape[-1] // self.units, axis=-1)
            return tf.concat(self.cell(inputs, parts)[1], axis=-1)

        goes_on = 1 - tf.cast(states["is_start"], tf.float32)[:, None]
        if length == 1:
            return tf.concat([x, step(states[self.memory], (x, goes_on))[:, : self.units]], axis=-1)
        memories = tf.scan(step, (by_time(x), by_time(goes_on)), states[self.memory][::length])
        outputs = tf.reshape(tf.transpose(memories[..., : self.units], (1, 0, 2)), (-1, self.units))
        return tf.concat([x, outputs], axis=-1)


class Body(keras.layers.Layer):
    """The user's own network, on the normalised numbers and the images. It always runs as at inference."""

    def __init__(self, network: keras.Layer, size: int, images: Mapping[str, tuple[int, ...]]) -> None:
        super().__init__(name="body")
        self.network, self.images = network, tuple(images)
        pixels = [tf.zeros((2, *shape), tf.uint8) for shape in images.values()]
        features = network(body_inputs(tf.zeros((2, size)), pixels), training=False)
        if not tf.is_tensor(features) or features.shape.rank != 2 or features.shape[0] != 2:
            raise ValueError("it must return one tensor, [samples, features]")
        self.size = features.shape[1]
        self._graph = traced(network, size, images)
        self._config = _config_of(network)
        self.built = True

    @property
    def settings(self) -> State:
        graph = {key: value if isinstance(value, str) else list(value) for key, value in self._graph.items()}
        return {"kind": "graph", "keras_config": self._config} | graph

    def call(self, x: tf.Tensor, states: Mapping[str, tf.Tensor]) -> tf.Tensor:
        return self.network(body_inputs(x, [states[name] for name in self.images]), training=False)


def variables_of(layer: keras.Layer) -> dict[str, keras.Variable]:
    if isinstance(layer, Body):  # Its own names need be neither unique nor the same in every process.
        return {f"weight_{index}": variable for index, variable in enumerate(layer.network.weights)}
    return {variable.name: variable for variable in layer.weights}


def described(layer: keras.Layer) -> State:
    """The layer in the form that `ppo.acting.layers` runs."""
    settings: dict[str, Any]
    if isinstance(layer, keras.layers.Dense):
        settings = {"kind": "dense"}
    elif isinstance(layer, keras.layers.LayerNormalization):
        settings = {"kind": "layer_norm", "epsilon": layer.epsilon}
    elif isinstance(layer, keras.layers.Activation):
        settings = {"kind": layer.activation.__name__}
    else:
        settings = dict(layer.settings)
    weights = {name: read(variable) for name, variable in variables_of(layer).items()}
    return {"name": layer.name} | weights | settings


def _config_of(network: keras.Layer) -> str | None:
    """What a `.keras` export rebuilds the network from, if Keras can say."""
    with suppress(TypeError, ValueError, NotImplementedError):
        return json.dumps(keras.saving.serialize_keras_object(network))
    return None

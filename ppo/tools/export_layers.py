"""Each of a policy's layers, applied to symbolic Keras tensors with Keras's own layers and operations."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ppo.arrays import Array, State
from ppo.backend import keras
from ppo.errors import InputError
from ppo.graphs import Graph, body_inputs

ops = keras.ops


def joined(parts: Sequence[Any]) -> Any:
    return keras.layers.Concatenate()(list(parts)) if len(parts) > 1 else parts[0]


def applied(layer: State, x: Any, images: Mapping[str, Any], as_keras: bool) -> Any:
    """`x` is None where there are no numbers yet. `as_keras` is for a model that Keras itself will load."""
    match layer["kind"]:
        case "standardise":
            if x is None:
                return None
            scaled = ops.multiply(ops.subtract(x, layer["mean"]), layer["inverse_std"])
            return ops.clip(scaled, -layer["limit"], layer["limit"])
        case "dense":
            return _dense(x, layer["kernel"], layer["bias"])
        case "layer_norm":
            return _with(keras.layers.LayerNormalization(epsilon=layer["epsilon"]), x, layer["gamma"], layer["beta"])
        case "encoder":
            return joined([part for part in (x, _encoded(layer, images[layer["image"]])) if part is not None])
        case "graph":
            pixels = [images[name] for name in layer["images"]]
            return _rebuilt(layer, x, pixels) if as_keras else _Inlined(layer)([*pixels, *[x] * (x is not None)])
    return keras.layers.Activation(layer["kind"])(x)


def remembered(layer: State, x: Any, memory: Any) -> Any:
    """A recurrent layer's next memory. Spelled out, since Keras's cells cannot stand alone in a model."""
    units, kernel, recurrent_kernel = len(layer["recurrent_kernel"]), layer["kernel"], layer["recurrent_kernel"]

    def gates(sums: Any) -> list[Any]:
        return [sums[:, at : at + units] for at in range(0, sums.shape[1], units)]

    if layer["kind"] == "gru":
        new, old = gates(_dense(x, kernel, layer["bias"][0])), gates(_dense(memory, recurrent_kernel, layer["bias"][1]))
        keep, reset = ops.sigmoid(new[0] + old[0]), ops.sigmoid(new[1] + old[1])
        return keep * memory + ops.subtract(1.0, keep) * ops.tanh(new[2] + reset * old[2])
    sums = _dense(x, kernel, layer["bias"]) + _dense(memory[:, :units], recurrent_kernel, 0 * layer["bias"])
    admit, keep, fresh, show = gates(sums)
    cell = ops.sigmoid(keep) * memory[:, units:] + ops.sigmoid(admit) * ops.tanh(fresh)
    return joined([ops.sigmoid(show) * ops.tanh(cell), cell])


def _with(layer: keras.Layer, x: Any, *weights: Array) -> Any:
    result = layer(x)
    layer.set_weights(weights)
    return result


def _dense(x: Any, kernel: Array, bias: Array) -> Any:
    return _with(keras.layers.Dense(len(bias)), x, kernel, bias)


def _encoded(layer: State, image: Any) -> Any:
    x = ops.multiply(image, 1 / 255)
    for index, stride in enumerate(layer["strides"]):
        kernel, bias = layer[f"kernel_{index}"], layer[f"bias_{index}"]
        x = _with(keras.layers.Conv2D(len(bias), len(kernel), stride, "same", activation="relu"), x, kernel, bias)
    return ops.relu(_dense(keras.layers.Reshape((len(layer["kernel"]),))(x), layer["kernel"], layer["bias"]))


def _rebuilt(layer: State, x: Any, pixels: list[Any]) -> Any:
    try:
        network = keras.saving.deserialize_keras_object(json.loads(layer["keras_config"]), safe_mode=True)
    except (TypeError, ValueError, ImportError):
        raise InputError(
            "ACTOR_BODY has layers that are not Keras's own, so a .keras file would need your code. "
            "Use --format savedmodel, tflite or onnx."
        ) from None
    result = network(body_inputs(x, pixels), training=False)
    network.set_weights([layer[f"weight_{index}"] for index in range(len(network.weights))])
    return result


class _Inlined(keras.layers.Layer):
    """The stored graph of a user's network. It is called on the images, and then the numbers if there are any."""

    def __init__(self, layer: State) -> None:
        super().__init__()
        self._graph, self._count = Graph(**layer), len(layer["images"])

    def call(self, inputs: list[Any]) -> Any:
        pixels = [ops.cast(image, "uint8") for image in inputs[: self._count]]
        numbers = inputs[-1] if len(inputs) > self._count else ops.zeros((ops.shape(inputs[0])[0], 0))
        return self._graph.inline(numbers, pixels)

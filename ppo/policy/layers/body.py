"""The user's own Keras network, on the normalised numbers and the images. It always runs as at inference.

It is stored as a TensorFlow graph, so that a policy can run and be exported without the user's code. Its NumPy form
runs that graph, compiled by XLA, and is the only one that loads TensorFlow.
"""

import base64
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ppo.base import Array, InputError, Snapshot, Tensor, backend
from ppo.policy.layers.harmless import check_graph, check_keras_config
from ppo.policy.layers.layer import Context, Function, Initializers, Layer


@dataclass
class Body(Layer, kinds=["graph"]):
    network: Any
    images: Mapping[str, tuple[int, ...]]

    def __post_init__(self) -> None:
        tf = backend.tf
        pixels = [tf.zeros((2, *shape), tf.uint8) for shape in self.images.values()]
        features = self.network(_inputs(tf.zeros((2, self.inputs)), pixels), training=False)
        if not tf.is_tensor(features) or features.shape.rank != 2 or features.shape[0] != 2:
            raise ValueError("it must return one tensor, [samples, features]")
        self._features, self._settings = features.shape[1], {"kind": "graph", "keras_config": None} | self._traced()
        with suppress(TypeError, ValueError, NotImplementedError):  # A .keras export rebuilds the network from this.
            self._settings["keras_config"] = json.dumps(backend.keras.saving.serialize_keras_object(self.network))

    def sizes(self) -> tuple[int, int]:
        return self._features, 0

    def in_keras(self, initializers: Initializers) -> Any:
        layer = super().in_keras(initializers)
        layer.network = self.network
        return layer

    def call(self, layer: Any, x: Tensor, context: Context) -> Tensor:
        return self.network(_inputs(x, [context.states[name] for name in self.images]), training=False)

    def variables(self, layer: Any) -> dict[str, Any]:
        """By number, since their own names need be neither unique nor the same in every process."""
        return {f"weight_{index}": variable for index, variable in enumerate(self.network.weights)}

    def settings(self) -> Snapshot:
        return self._settings

    def _traced(self) -> Snapshot:
        """The graph takes the weights as inputs, so it stays the same while they are learned."""
        tf, network = backend.tf, self.network

        def run(numbers: Tensor, pixels: list[Tensor], weights: list[Tensor]) -> Tensor:
            with backend.keras.StatelessScope(list(zip(network.weights, weights, strict=True))):
                return network(_inputs(numbers, pixels), training=False)

        function = tf.function(run).get_concrete_function(
            tf.TensorSpec((None, self.inputs)),
            [tf.TensorSpec((None, *shape), tf.uint8) for shape in self.images.values()],
            [tf.TensorSpec(weight.shape, weight.dtype) for weight in network.weights],
        )
        if any(captured.dtype == tf.resource for captured in function.captured_inputs):
            raise ValueError("it reads a variable that is not among its weights")
        definition = function.graph.as_graph_def()
        check_graph(definition)  # Or its policy would be refused when it is loaded.
        return {
            "graph": base64.b64encode(definition.SerializeToString()).decode(),
            "ends": [tensor.name for tensor in (*function.inputs, function.outputs[0])],
            "images": list(self.images),
            "constants": [constant.numpy() for constant in function.captured_inputs],
        }

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        with backend.tf.device("CPU"):
            function, weights = _imported(stored["graph"], tuple(stored["ends"]), True), _weights(stored)

        def run(x: Array, context: Context) -> Array:
            with backend.tf.device("CPU"):
                return function(x, *(context.states[name] for name in stored["images"]), *weights).numpy()

        return run

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        keras, pixels = backend.keras, [context.states[name] for name in stored["images"]]
        if context.is_for_keras:
            try:
                config = json.loads(stored["keras_config"])
                check_keras_config(config)
                network = keras.saving.deserialize_keras_object(config, safe_mode=True)
            except (TypeError, ValueError, ImportError):
                raise InputError(
                    "ACTOR_BODY has layers that are not Keras's own plain ones, so a .keras file would need your code. "
                    "Use --format savedmodel, tflite or onnx."
                ) from None
            result = network(_inputs(x, pixels), training=False)
            network.set_weights(_weights(stored)[: len(network.weights)])
            return result

        class Inlined(keras.layers.Layer):  # type: ignore[name-defined]
            def call(self, inputs: list[Tensor]) -> Tensor:
                images = [keras.ops.cast(image, "uint8") for image in inputs[: len(pixels)]]
                numbers = keras.ops.zeros((keras.ops.shape(inputs[0])[0], 0)) if x is None else inputs[-1]
                return _imported(stored["graph"], tuple(stored["ends"]), False)(numbers, *images, *_weights(stored))

        return Inlined()([*pixels, *[x] * (x is not None)])


def _inputs(numbers: Tensor, images: Sequence[Tensor]) -> Any:
    """What a body is called on: the numbers or an image if there is only that, else a list of them all."""
    inputs = [numbers] if numbers is not None and numbers.shape[-1] else []
    inputs += [backend.keras.ops.cast(image, "float32") / 255 for image in images]
    return inputs if len(inputs) > 1 else inputs[0]


def _weights(stored: Snapshot) -> list[Tensor]:
    """The graph's last inputs: the weights, then the constants that it captured."""
    count = sum(name.startswith("weight_") for name in stored)
    return list(map(backend.tf.constant, [*(stored[f"weight_{at}"] for at in range(count)), *stored["constants"]]))


@functools.lru_cache(8)
def _imported(graph: str, ends: tuple[str, ...], is_compiled: bool) -> Callable[..., Tensor]:
    from google.protobuf.message import DecodeError  # A Ray node may be without it, until a body needs TensorFlow.

    tf = backend.tf
    try:
        definition = tf.compat.v1.GraphDef.FromString(base64.b64decode(graph))
    except DecodeError as error:
        raise ValueError(f"its network's graph is damaged: {error}") from None
    check_graph(definition)

    def run(*tensors: Tensor) -> Tensor:
        return tf.graph_util.import_graph_def(definition, dict(zip(ends[:-1], tensors, strict=True)), [ends[-1]])[0]

    return tf.function(run, jit_compile=is_compiled or None, autograph=False)

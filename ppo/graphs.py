"""A user's Keras network as a TensorFlow graph, so that a policy can store and run it without the user's code."""

import base64
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ppo.arrays import Array, State
from ppo.backend import keras, tf


def body_inputs(numbers: Any, images: Sequence[Any]) -> Any:
    """What a body is called on: the numbers or an image if there is only that, else a list of them all."""
    inputs = [numbers] if numbers is not None and numbers.shape[-1] else []
    inputs += [keras.ops.cast(image, "float32") / 255 for image in images]
    return inputs if len(inputs) > 1 else inputs[0]


def traced(body: keras.Layer, size: int, images: Mapping[str, tuple[int, ...]]) -> State:
    """The arguments of a `Graph`, but for the weights: those are among the graph's inputs."""

    def run(numbers: tf.Tensor, pixels: list[tf.Tensor], weights: list[tf.Tensor]) -> tf.Tensor:
        with keras.StatelessScope(list(zip(body.weights, weights, strict=True))):
            return body(body_inputs(numbers, pixels), training=False)

    function = tf.function(run).get_concrete_function(
        tf.TensorSpec((None, size)),
        [tf.TensorSpec((None, *shape), tf.uint8) for shape in images.values()],
        [tf.TensorSpec(weight.shape, weight.dtype) for weight in body.weights],
    )
    if any(captured.dtype == tf.resource for captured in function.captured_inputs):
        raise ValueError("it reads a variable that is not among its weights")
    return {
        "graph": base64.b64encode(function.graph.as_graph_def().SerializeToString()).decode(),
        "ends": [tensor.name for tensor in (*function.inputs, function.outputs[0])],
        "images": list(images),
        "constants": [constant.numpy() for constant in function.captured_inputs],
    }


class Graph:
    """A layer for `ppo.acting.layers`, compiled by XLA."""

    def __init__(self, **arguments: Any) -> None:
        self._arguments = arguments

    def __call__(self, numbers: Array, states: Array) -> Array:
        arguments = self._arguments
        with tf.device("CPU"):
            function = _compiled(arguments["graph"], tuple(arguments["ends"]))
            return function(numbers, *(states[name] for name in arguments["images"]), *self._weights).numpy()

    def __getstate__(self) -> State:
        return {"_arguments": self._arguments}

    def inline(self, numbers: tf.Tensor, images: Sequence[tf.Tensor]) -> tf.Tensor:
        """The same for a model to be exported: not compiled, and with the weights as constants."""
        arguments = self._arguments
        function = tf.function(functools.partial(_imported, arguments["graph"], arguments["ends"]), autograph=False)
        return function(numbers, *images, *map(tf.constant, self._arrays()))

    def _arrays(self) -> list[Array]:
        count = sum(name.startswith("weight_") for name in self._arguments)
        return [*(self._arguments[f"weight_{index}"] for index in range(count)), *self._arguments["constants"]]

    @functools.cached_property
    def _weights(self) -> list[tf.Tensor]:
        return list(map(tf.constant, self._arrays()))


@functools.lru_cache(8)
def _compiled(graph: str, ends: tuple[str, ...]) -> Callable[..., tf.Tensor]:
    return tf.function(functools.partial(_imported, graph, ends), jit_compile=True, autograph=False)


def _imported(graph: str, ends: Sequence[str], *tensors: tf.Tensor) -> tf.Tensor:
    definition = tf.compat.v1.GraphDef.FromString(base64.b64decode(graph))
    return tf.graph_util.import_graph_def(definition, dict(zip(ends[:-1], tensors, strict=True)), [ends[-1]])[0]

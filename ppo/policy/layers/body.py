"""The user's own Keras network, on the normalised numbers and the images. It always runs as at inference.

It is stored as a TensorFlow graph, so that a policy can run and be exported without the user's code. Its NumPy form
runs that graph, compiled by XLA, and is the only one that loads TensorFlow. A state is all that the network reads at
one step: its `numbers` are the observation's flat part, and each image has a field of its own.

| Stored entry    | Holds |
|-----------------|-------|
| `graph`         | the `GraphDef`, in base64. Its inputs are the numbers, the images, the weights and the constants |
| `ends`          | the names of the graph's input tensors, in that order, and last that of its output |
| `images`        | the names of the images' fields in a state |
| `weight_0`, ... | the network's weights |
| `constants`     | the tensors that the graph captured while it was traced |
| `keras_config`  | the JSON from which a .keras export rebuilds the network, or None if Keras cannot write it |
"""

import base64
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ppo.base import Array, InputError, Snapshot, Tensor, backend
from ppo.policy.layers.harmless import check_graph, check_keras_config
from ppo.policy.layers.layer import Context, Function, Initializers, KerasLayer, KerasVariable, Layer, Sizes
from ppo.spaces.observations import MAX_PIXEL

TRIAL_ROWS = 2
"""The size of the batch that a network is tried on. It is more than 1, so that a network that loses that axis shows."""
CACHED_GRAPHS = 8
"""How many imported graphs are kept. Every iteration's policy has the same graph, which is thus compiled only once."""


@dataclass
class Body(Layer, kinds=["graph"]):
    """A layer that is the user's own network. Making one raises `ValueError` if a policy could not hold the network."""

    network: KerasLayer
    images: Mapping[str, tuple[int, ...]]
    """The [height, width, channels] of each image, by the name of its field in a state."""

    def __post_init__(self) -> None:
        self._features = self._count_features()
        traced = self._traced()
        self._settings = {"kind": "graph", "keras_config": self._keras_config()} | traced

    def _count_features(self) -> int:
        """Try the network on zeros, which also builds it, and return how many features it gives for each sample."""
        tf = backend.tf
        numbers = tf.zeros((TRIAL_ROWS, self.inputs))
        images = [tf.zeros((TRIAL_ROWS, *shape), tf.uint8) for shape in self.images.values()]
        features = self.network(_network_input(numbers, images), training=False)
        if not tf.is_tensor(features) or features.shape.rank != 2 or features.shape[0] != TRIAL_ROWS:
            raise ValueError("it must return one tensor, [samples, features]")
        return features.shape[1]

    def _traced(self) -> Snapshot:
        """Trace the network, and return the stored entries about its graph.

        The graph takes the weights as inputs, so it stays the same while they are learned.
        """
        tf = backend.tf
        network = self.network

        def run(numbers: Tensor, pixels: list[Tensor], weights: list[Tensor]) -> Tensor:
            variables_and_values = list(zip(network.weights, weights, strict=True))
            # Within this scope, Keras reads the given tensors in place of the variables.
            with backend.keras.StatelessScope(variables_and_values):
                return network(_network_input(numbers, pixels), training=False)

        function = tf.function(run).get_concrete_function(
            tf.TensorSpec((None, self.inputs)),
            [tf.TensorSpec((None, *shape), tf.uint8) for shape in self.images.values()],
            [tf.TensorSpec(weight.shape, weight.dtype) for weight in network.weights],
        )
        # A variable that the trace has captured shows as an input of the dtype `resource`.
        if any(captured.dtype == tf.resource for captured in function.captured_inputs):
            raise ValueError("it reads a variable that is not among its weights")
        definition = function.graph.as_graph_def()
        check_graph(definition)  # Or its policy would be refused when it is loaded.
        input_names = [tensor.name for tensor in function.inputs]
        return {
            "graph": base64.b64encode(definition.SerializeToString()).decode(),
            "ends": [*input_names, function.outputs[0].name],
            "images": list(self.images),
            "constants": [constant.numpy() for constant in function.captured_inputs],
        }

    def _keras_config(self) -> str | None:
        """The network's Keras config as JSON, or None if Keras cannot write one."""
        try:
            return json.dumps(backend.keras.saving.serialize_keras_object(self.network))
        except (TypeError, ValueError, NotImplementedError):
            return None

    def sizes(self) -> Sizes:
        """The network's number of features. Its weights are not counted, since they exist already."""
        return Sizes(outputs=self._features, weights=0)

    def in_keras(self, initializers: Initializers) -> KerasLayer:
        """A Keras layer that holds the user's network, with the weights that it has."""
        layer = super().in_keras(initializers)
        layer.network = self.network
        return layer

    def call(self, layer: KerasLayer, x: Tensor, context: Context) -> Tensor:
        """The network's [B, features] for the numbers `x` and the states' images."""
        images = [context.states[name] for name in self.images]
        return self.network(_network_input(x, images), training=False)

    def variables(self, layer: KerasLayer) -> dict[str, KerasVariable]:
        """The network's variables, by number. Their own names need be neither unique nor the same in every process."""
        return {f"weight_{index}": variable for index, variable in enumerate(self.network.weights)}

    def settings(self) -> Snapshot:
        return self._settings

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        """A function on NumPy arrays that runs the stored graph, compiled, on the CPU."""
        tf = backend.tf
        with tf.device("CPU"):
            graph = _imported_graph(stored["graph"], tuple(stored["ends"]), is_compiled=True)
            weights_and_constants = _weights_and_constants(stored)

        def run(x: Array, context: Context) -> Array:
            images = [context.states[name] for name in stored["images"]]
            with tf.device("CPU"):
                return graph(x, *images, *weights_and_constants).numpy()

        return run

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        """The network's features in an export's model: from Keras's layers for a .keras file, else from the graph."""
        images = [context.states[name] for name in stored["images"]]
        if context.is_for_keras:
            return _exported_as_layers(stored, x, images)
        return _exported_as_graph(stored, x, images)


def _exported_as_layers(stored: Snapshot, numbers: Tensor, images: list[Tensor]) -> Tensor:
    """Rebuild a stored network from its Keras config, and apply it to symbolic tensors.

    Raises `InputError` unless the config has only plain layers of Keras's own.
    """
    try:
        config = json.loads(stored["keras_config"])
        check_keras_config(config)
        network = backend.keras.saving.deserialize_keras_object(config, safe_mode=True)
    except (TypeError, ValueError, ImportError):
        raise InputError(
            "ACTOR_BODY has layers that are not Keras's own plain ones, so a .keras file would need your code. "
            "Use --format savedmodel, tflite or onnx."
        ) from None
    features = network(_network_input(numbers, images), training=False)
    network.set_weights(_weights_and_constants(stored)[: len(network.weights)])
    return features


def _exported_as_graph(stored: Snapshot, numbers: Tensor, images: list[Tensor]) -> Tensor:
    """Apply a stored network's graph to symbolic tensors. `numbers` is None if the observation has only images."""
    keras = backend.keras

    class Inlined(keras.layers.Layer):  # type: ignore[name-defined]
        """A Keras layer that runs the graph. Its inputs are the images and then, if there are any, the numbers."""

        def call(self, inputs: list[Tensor]) -> Tensor:
            pixels = [keras.ops.cast(image, "uint8") for image in inputs[: len(images)]]
            if numbers is None:
                rows = keras.ops.shape(inputs[0])[0]
                x = keras.ops.zeros((rows, 0))
            else:
                x = inputs[-1]
            graph = _imported_graph(stored["graph"], tuple(stored["ends"]), is_compiled=False)
            return graph(x, *pixels, *_weights_and_constants(stored))

    return Inlined()(images if numbers is None else [*images, numbers])


def _network_input(numbers: Tensor, images: Sequence[Tensor]) -> Tensor | list[Tensor]:
    """What the user's network is called on: a list of the numbers, if there are any, and each image scaled to [0, 1].

    If that is only one tensor, it is given alone, not in a list.
    """
    inputs = []
    if numbers is not None and numbers.shape[-1]:
        inputs.append(numbers)
    for image in images:
        inputs.append(backend.keras.ops.cast(image, "float32") / MAX_PIXEL)
    return inputs if len(inputs) > 1 else inputs[0]


def _weights_and_constants(stored: Snapshot) -> list[Tensor]:
    """The last inputs of a stored graph, as tensors: the network's weights, then the constants that it captured."""
    weight_count = sum(name.startswith("weight_") for name in stored)
    weights = [stored[f"weight_{index}"] for index in range(weight_count)]
    return [backend.tf.constant(array) for array in [*weights, *stored["constants"]]]


@functools.lru_cache(CACHED_GRAPHS)
def _imported_graph(graph: str, ends: tuple[str, ...], is_compiled: bool) -> Callable[..., Tensor]:
    """A TensorFlow function that runs a stored graph, once that has been checked to do nothing but compute.

    `graph` is a `GraphDef` in base64. `ends` names its input tensors, which are the function's arguments, and last its
    output. With `is_compiled`, XLA compiles the function.
    """
    from google.protobuf.message import DecodeError  # A Ray node may be without it, until a body needs TensorFlow.

    tf = backend.tf
    try:
        definition = tf.compat.v1.GraphDef.FromString(base64.b64decode(graph))
    except DecodeError as error:
        raise ValueError(f"its network's graph is damaged: {error}") from None
    check_graph(definition)

    def run(*tensors: Tensor) -> Tensor:
        inputs = dict(zip(ends[:-1], tensors, strict=True))
        [output] = tf.graph_util.import_graph_def(definition, input_map=inputs, return_elements=[ends[-1]])
        return output

    # None leaves the choice to TensorFlow, whereas False would forbid compiling.
    return tf.function(run, jit_compile=True if is_compiled else None, autograph=False)

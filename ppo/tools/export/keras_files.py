"""Write a policy's Keras model in one of the formats, and run such a file. TensorFlow is imported only when needed.

A `kind` is a format's name in `FORMATS`. A turn is one choice of an action, with the observation and the action mask
(`flags`) that it was chosen at. The memory is what a recurrent or frame-stacking policy carries to its next step.
"""

import io
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from ppo.base import Array, InputError, RunError, require, silenced
from ppo.policy import Policy
from ppo.spaces import MASK_KEY, part_of
from ppo.tools.export.episodes import Episodes
from ppo.tools.export.formats import FORMATS
from ppo.tools.export.names import MEMORY_INPUT, MEMORY_OUTPUT, names_of

ONNX_OPSET = 15
"""The version of ONNX's operations that is written."""

MAX_CAUSE_LENGTH = 400
"""The most characters of a converter's error that are shown."""

Arrays = dict[str, Array]
"""A model's inputs or outputs by name, each [rows, ...]."""

Model = Callable[[Arrays], Arrays]
"""A model that has been read from its file: a function from its inputs to its outputs."""


def write_and_run(policy: Policy, kind: str, path: Path, episodes: Episodes) -> list[Array]:
    """Write the policy to `path` in the format `kind`, and run what was written on the episodes' observations.

    Returns a [turns, ...] array for each part of the action space.
    """
    inputs = _inputs_for(policy, episodes)
    try:
        with silenced(), redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            _write(policy, kind, path, example=inputs)
            model = open_model(kind, path)
            outputs = _run_step_by_step(model, inputs, episodes) if MEMORY_INPUT in inputs else model(inputs)
    except (InputError, OSError):
        raise
    except Exception as error:  # Each converter and runtime has errors of its own.
        cause = " ".join(str(error).split())[:MAX_CAUSE_LENGTH]
        raise RunError(f"this policy cannot be written as {kind}: {cause} Try --format savedmodel.") from None
    if len(outputs) == 1:  # Each format has its own name for a lone output.
        return list(outputs.values())
    return [outputs[name] for name in names_of(policy.action_space, "action")]


def open_model(kind: str, path: Path) -> Model:
    """Load an exported model of any format but C, with that format's own runtime."""
    from ppo.base.backend import keras, tf

    if kind == "onnx":
        return _open_onnx(path)
    if kind == "tflite":
        return _open_tflite(path)
    if kind == "keras":
        return _on_arrays(tf.function(keras.saving.load_model(path)))
    saved_model = tf.saved_model.load(str(path))
    # The function must hold on to the whole object, or its variables are freed.
    return _on_arrays(lambda inputs: saved_model.serve(inputs))


def _inputs_for(policy: Policy, episodes: Episodes) -> Arrays:
    """The model's inputs, with a row for each turn of the episodes. Any memory is all zeros."""
    from ppo.tools.export.keras_model import input_dtype, memory_size

    turns = [turn for episode in episodes for turn in episode]
    inputs = {}
    for name, leaf in names_of(policy.observation_space, "observation").items():
        parts = [part_of(turn.observation, leaf.keys) for turn in turns]
        inputs[name] = np.array(parts, input_dtype(leaf.space))
    if policy.spaces.has_masks:
        inputs[MASK_KEY] = np.array([turn.flags for turn in turns], np.float32)
    if memory_size(policy):
        inputs[MEMORY_INPUT] = np.zeros((len(turns), memory_size(policy)), np.float32)
    return inputs


def _write(policy: Policy, kind: str, path: Path, example: Arrays) -> None:
    """Build the policy's model and write it. Keras exports only a model that has been called, hence the `example`."""
    from ppo.tools.export.keras_model import as_model_input, build_model

    model = build_model(policy, is_for_keras=kind == "keras")
    two_rows = [values[:2] for values in example.values()]
    model(as_model_input(two_rows))
    if kind == "keras":
        model.save(path)
    elif kind == "onnx":
        _teach_tf2onnx_erfc()
        model.export(str(path), format=FORMATS[kind].keras_name, opset_version=ONNX_OPSET)
    else:
        model.export(str(path), format=FORMATS[kind].keras_name)


def _teach_tf2onnx_erfc() -> None:
    """Have tf2onnx write erfc(x) as 1 - erf(x). Keras's gelu uses that operation, and ONNX lacks it."""

    class Erfc:
        @classmethod
        def version_9(cls, graph: Any, node: Any, **_: object) -> None:
            """Rewrite one node. The method's name tells tf2onnx the first opset that has Erf."""
            one = graph.make_const(f"{node.name}_one", np.array(1, np.float32))
            erf = graph.make_node("Erf", list(node.input))
            graph.replace_inputs(node, [one.output[0], erf.output[0]])
            node.type = "Sub"

    register = require("tf2onnx.handler", "export").tf_op("Erfc")
    register(Erfc)


def _open_onnx(path: Path) -> Model:
    session = require("onnxruntime", "export").InferenceSession(path)
    output_names = [output.name for output in session.get_outputs()]

    def run(inputs: Arrays) -> Arrays:
        return dict(zip(output_names, session.run(None, inputs), strict=True))

    return run


def _open_tflite(path: Path) -> Model:
    interpreter = require("ai_edge_litert.interpreter", "export").Interpreter(str(path))
    runner = interpreter.get_signature_runner()
    return lambda inputs: runner(**inputs)


def _on_arrays(function: Callable[[Any], Any]) -> Model:
    """A TensorFlow function, which takes its inputs in order and gives tensors, as one between named arrays."""
    from ppo.tools.export.keras_model import as_model_input

    def run(inputs: Arrays) -> Arrays:
        outputs = function(as_model_input(list(inputs.values())))
        if not isinstance(outputs, dict):
            outputs = {"action": outputs}
        return {name: np.asarray(tensor) for name, tensor in outputs.items()}

    return run


def _run_step_by_step(model: Model, inputs: Arrays, episodes: Episodes) -> Arrays:
    """Run a model on one row at a time, as a user would: within an episode, each gets the memory that the last gave."""
    results: list[Arrays] = []
    for episode in episodes:
        for step in range(len(episode)):
            row = len(results)
            given = {name: values[row : row + 1] for name, values in inputs.items()}
            if step > 0:
                given[MEMORY_INPUT] = results[-1][MEMORY_OUTPUT]
            results.append(model(given))

    outputs = {}
    for name in results[0]:
        outputs[name] = np.concatenate([result[name] for result in results])
    return outputs

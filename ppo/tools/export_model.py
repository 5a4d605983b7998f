"""A policy as one Keras model, from raw observations to the environment's actions, in Keras's own layers alone."""

import re
from typing import Any

import numpy as np
from gymnasium import spaces

from ppo.acting.policy import Policy
from ppo.arrays import State
from ppo.backend import keras
from ppo.envs.actions import ActionLayout
from ppo.envs.observations import Keys, leaves_of

ops = keras.ops


def inputs_of(policy: Policy) -> dict[str, tuple[Keys, Any]]:
    """Each input's name, with the keys of its part of an observation and that part's space."""
    inputs: dict[str, tuple[Keys, Any]] = {}
    for keys, leaf in leaves_of(policy.observation_space):
        name = re.sub(r"[^a-z0-9]", "_", "_".join(["observation", *map(str, keys)]).lower())
        inputs[f"{name}_{len(inputs)}" if name in inputs else name] = (keys, leaf)
    return inputs


def input_dtype(leaf: Any) -> str:
    return "int32" if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete) else "float32"


def build_model(policy: Policy) -> keras.Model:
    leaves = {name: leaf for name, (_, leaf) in inputs_of(policy).items()}
    inputs = [keras.Input(leaf.shape, dtype=input_dtype(leaf), name=name) for name, leaf in leaves.items()]
    x = _joined([_flattened(part, leaf) for part, leaf in zip(inputs, leaves.values(), strict=True)])
    for layer in policy.get_state()["layers"]:
        x = _applied(layer, x)
    action = keras.layers.Identity(name="action")(_action(x, policy.spaces.actions))
    return keras.Model(inputs if len(inputs) > 1 else inputs[0], action, name="policy")


def _joined(parts: list[Any]) -> Any:
    return keras.layers.Concatenate()(parts) if len(parts) > 1 else parts[0]


def _flattened(part: Any, leaf: Any) -> Any:
    flat = keras.layers.Reshape((int(np.prod(leaf.shape)),))(ops.cast(part, "float32"))
    if input_dtype(leaf) == "float32":
        return flat
    counts = np.ravel(leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec)
    # Subtract each of its choices from each value: one-hot is where 0 remains.
    choices = [start + np.arange(count) for start, count in zip(np.ravel(leaf.start), counts, strict=True)]
    distance = _joined([ops.subtract(flat[:, i : i + 1], own.astype("f")) for i, own in enumerate(choices)])
    return ops.relu(ops.subtract(1.0, ops.abs(distance)))


def _dense(x: Any, kernel: Any, bias: Any) -> Any:
    layer = keras.layers.Dense(len(bias))
    result = layer(x)
    layer.set_weights([kernel, bias])
    return result


def _applied(layer: State, x: Any) -> Any:
    if layer["kind"] == "standardise":
        return ops.clip(
            ops.multiply(ops.subtract(x, layer["mean"]), layer["inverse_std"]), -layer["limit"], layer["limit"]
        )
    if layer["kind"] == "dense":
        return _dense(x, layer["kernel"], layer["bias"])
    if layer["kind"] == "layer_norm":
        norm = keras.layers.LayerNormalization(epsilon=layer["epsilon"])
        result = norm(x)
        norm.set_weights([layer["gamma"], layer["beta"]])
        return result
    return keras.layers.Activation(layer["kind"])(x)


def _action(outputs: Any, layout: ActionLayout) -> Any:
    space: Any = layout.space
    if isinstance(space, spaces.Box):
        largest = np.finfo(np.float32).max
        low, high = (bound.ravel().clip(-largest, largest).astype("f") for bound in (space.low, space.high))
        action = ops.add(ops.multiply(outputs, layout.radius.astype("f")), layout.centre.astype("f"))
        action = ops.minimum(ops.maximum(action, low), high)
        action = action if space.dtype.kind == "f" else ops.cast(ops.round(action), "int32")
    elif isinstance(space, spaces.MultiBinary):
        action = ops.cast(ops.greater(outputs, 0.0), "int32")
    else:
        ends = np.cumsum([head.size for head in layout.heads]).tolist()
        picks = [_argmax(outputs[:, end - head.size : end]) for head, end in zip(layout.heads, ends, strict=True)]
        # Keras would turn an addition into a BiasAdd, which LiteRT has only for floats.
        action = ops.subtract(ops.stack(picks, axis=1), -np.ravel(space.start).astype(np.int32))
    return ops.reshape(action, (-1, *space.shape))


def _argmax(logits: Any) -> Any:
    """Keras's own uses bit operations that neither ONNX nor LiteRT has."""
    count = logits.shape[1]
    is_largest = ops.cast(ops.greater_equal(logits, ops.max(logits, axis=1, keepdims=True)), "float32")
    countdown = ops.multiply(is_largest, np.arange(count, 0, -1, dtype=np.float32))
    return ops.cast(ops.subtract(float(count), ops.max(countdown, axis=1)), "int32")

"""A policy as one Keras model, from raw observations to the environment's actions. `docs/export.md` names its ends."""

import itertools
import math
import re
from collections import Counter
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ppo.base.backend import keras
from ppo.policy import Policy
from ppo.policy.layers import KINDS, Context, joined
from ppo.spaces import CERTAINTY, KEY, Image, Keys, MaskLayout, Part, leaves_of

ops = keras.ops


def names_of(space: Space[Any], whole: str) -> dict[str, tuple[Keys, Any]]:
    """A name for each part of the "observation" or "action", with the keys that lead to it and its space.

    Converters take only a-z, 0-9 and _. Where that would give several parts one name, other signs are written as their
    code points, and any names that are still alike are numbered.
    """
    leaves = dict(leaves_of(space))
    usual = {keys: re.sub(r"[^a-z0-9]", "_", _joined_keys(whole, keys).lower()) for keys in leaves}
    counts = Counter(usual.values())
    names: dict[Keys, str] = {}
    # Those with no rival choose first, and then those whose keys are nearest to the name.
    for keys in sorted(leaves, key=lambda keys: (counts[usual[keys]] > 1, len(keys))):
        stem = usual[keys]
        if counts[stem] > 1:
            stem = re.sub(r"[^a-z0-9_]", lambda sign: f"u{ord(sign[0]):04x}", _joined_keys(whole, keys))
        numbered = (f"{stem}_{number}" for number in itertools.count(list(leaves).index(keys)))
        taken = {KEY, *names.values()}
        names[keys] = next(name for name in itertools.chain([stem], numbered) if name not in taken)
    return {names[keys]: (keys, leaf) for keys, leaf in leaves.items()}


def _joined_keys(whole: str, keys: Keys) -> str:
    return "_".join([whole, *map(str, keys)])


def input_dtype(leaf: Any) -> str:
    if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete):
        return "int32"
    return "uint8" if Image.of((), leaf) else "float32"


def memory_size(policy: Policy) -> int:
    """Of the input `memory`: the earlier frames' numbers, then their images, then the recurrent layer's."""
    states = policy.states
    stacked = states.size + sum(map(math.prod, states.images.values()))
    return stacked - stacked // states.frames + states.memories.get("actor_memory", 0)


def build_model(policy: Policy, as_keras: bool) -> keras.Model:
    leaves = names_of(policy.observation_space, "observation")
    inputs = {name: keras.Input(leaf.shape, dtype=input_dtype(leaf), name=name) for name, (_, leaf) in leaves.items()}
    numbers, pixels = [], []
    for name, (keys, leaf) in leaves.items():
        if image := next((one for one in policy.spaces.observations.images.values() if one.keys == keys), None):
            in_order = ops.transpose(ops.cast(inputs[name], "float32"), (0, *(axis + 1 for axis in image.axes)))
            in_order = ops.multiply(in_order, float(image.gain)) if image.gain > 1 else in_order
            pixels.append(keras.layers.Reshape(image.shape)(in_order))
        else:
            numbers.append(_flattened(inputs[name], leaf))
    if policy.spaces.has_masks:
        inputs[KEY] = keras.Input((policy.spaces.masks.size,), name=KEY)
    if size := memory_size(policy):
        inputs["memory"] = keras.Input((size,), name="memory")

    kept: list[Any] = []

    def recalled(size: int) -> Any:
        start = sum(part.shape[1] for part in kept)
        return inputs["memory"][:, start : start + size]

    def stacked(frame: Any) -> Any:
        if policy.states.frames == 1:
            return frame
        shape = (*frame.shape[1:-1], (policy.states.frames - 1) * frame.shape[-1])
        stack = joined([keras.layers.Reshape(shape)(recalled(math.prod(shape))), frame])
        kept.append(keras.layers.Reshape((math.prod(shape),))(stack[..., frame.shape[-1] :]))
        return stack

    x: Any = stacked(joined(numbers)) if numbers else None
    images = dict(zip(policy.states.images, map(stacked, pixels), strict=True))
    remembered = policy.states.memories.get("actor_memory")
    context = Context(images, recalled(remembered) if remembered else None, is_for_keras=as_keras)
    for layer in policy.snapshot()["layers"]:
        x = KINDS[layer["kind"]].exported(layer, x, context)
    kept += [context.memory] if remembered else []
    if policy.spaces.has_masks:
        x = _masked(x, inputs[KEY], policy.spaces.masks)

    parts = zip(names_of(policy.action_space, "action"), policy.spaces.actions.parts, strict=True)
    results = {name: _action(x[:, part.outputs], part) for name, part in parts}
    results |= {"next_memory": joined(kept)} if kept else {}
    outputs = {name: keras.layers.Identity(name=name)(result) for name, result in results.items()}
    (only, *more) = outputs.values()
    return keras.Model(alone(list(inputs.values())), outputs if more else only, name="policy")


def alone(tensors: list[Any]) -> Any:
    """A model takes one tensor as it is, and several in a list."""
    return tensors if len(tensors) > 1 else tensors[0]


def _flattened(part: Any, leaf: Any) -> Any:
    flat = keras.layers.Reshape((math.prod(leaf.shape),))(ops.cast(part, "float32"))
    if input_dtype(leaf) == "float32":
        return flat
    counts = np.ravel(leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec)
    # Subtract each of its choices from each value: one-hot is where 0 remains.
    choices = [start + np.arange(count) for start, count in zip(np.ravel(leaf.start), counts, strict=True)]
    distance = joined([ops.subtract(flat[:, i : i + 1], own.astype("f")) for i, own in enumerate(choices)])
    return ops.relu(ops.subtract(1.0, ops.abs(distance)))


def _masked(outputs: Any, flags: Any, masks: MaskLayout) -> Any:
    flags = ops.pad(flags, [(0, 0), (0, 1)], constant_values=1)
    high, low = (ops.take(flags, np.int32(at % (masks.size + 1)), axis=1) for at in (masks.positive, masks.negative))
    return outputs + ops.multiply(high - low, CERTAINTY)


def _action(outputs: Any, part: Part) -> Any:
    space = part.space
    if part.is_box:
        largest = np.finfo(np.float32).max
        low, high = (bound.ravel().clip(-largest, largest).astype("f") for bound in (space.low, space.high))
        action = ops.add(ops.multiply(outputs, part.radius.astype("f")), part.centre.astype("f"))
        action = ops.minimum(ops.maximum(action, low), high)
        action = action if space.dtype.kind == "f" else ops.cast(ops.round(action), "int32")
    elif isinstance(space, spaces.MultiBinary):
        action = ops.cast(ops.greater(outputs, 0.0), "int32")
    else:
        ends = np.cumsum([head.size for head in part.heads]).tolist()
        picks = [_argmax(outputs[:, end - head.size : end]) for head, end in zip(part.heads, ends, strict=True)]
        # Keras would turn an addition into a BiasAdd, which LiteRT has only for floats.
        action = ops.subtract(ops.stack(picks, axis=1), -np.ravel(space.start).astype(np.int32))
    return ops.reshape(action, (-1, *space.shape))


def _argmax(logits: Any) -> Any:
    """Keras's own uses bit operations that neither ONNX nor LiteRT has."""
    count = logits.shape[1]
    is_largest = ops.cast(ops.greater_equal(logits, ops.max(logits, axis=1, keepdims=True)), "float32")
    countdown = ops.multiply(is_largest, np.arange(count, 0, -1, dtype=np.float32))
    return ops.cast(ops.subtract(float(count), ops.max(countdown, axis=1)), "int32")

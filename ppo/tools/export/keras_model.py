"""A policy as one Keras model, from raw observations to the environment's actions.

Tensors here are symbolic, and N is the number of rows that the model is called on. A frame is one observation, as
flat numbers and images. The memory is what the policy carries to its next step: any earlier frames that it stacks, and
the state of any recurrent layer. A part is one space within Dicts and Tuples, and a head is one of the choices in a
discrete part.
"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from ppo.base import Tensor
from ppo.base.backend import keras
from ppo.policy import Policy
from ppo.policy.layers import KINDS, Context, joined
from ppo.spaces import CERTAINTY, MASK_KEY, Image, MaskLayout, Part
from ppo.tools.export.names import MEMORY_INPUT, MEMORY_OUTPUT, names_of

ops = keras.ops


def build_model(policy: Policy, is_for_keras: bool) -> keras.Model:
    """The model that gives the policy's likeliest actions. If `is_for_keras`, it has only Keras's own layers."""
    inputs = _inputs(policy)
    numbers, images = _frame(policy, inputs)

    memory = _Memory(inputs.get(MEMORY_INPUT))
    frames = policy.states.frames
    x: Tensor = _stacked(joined(numbers), frames, memory) if numbers else None
    stacked_images = {}
    for name, image in zip(policy.states.images, images, strict=True):
        stacked_images[name] = _stacked(image, frames, memory)

    recurrent_size = policy.states.memories.get("actor_memory")
    recurrent_memory = memory.read(recurrent_size) if recurrent_size else None
    # Layers read the images and the recurrent memory from this, and a recurrent one puts its new memory there.
    context = Context(stacked_images, recurrent_memory, is_for_keras=is_for_keras)
    for layer in policy.snapshot()["layers"]:
        x = KINDS[layer["kind"]].exported(layer, x, context)
    if recurrent_size:
        memory.kept.append(context.memory)
    if policy.spaces.has_masks:
        x = _masked(x, inputs[MASK_KEY], policy.spaces.masks)

    results = {}
    for name, part in zip(names_of(policy.action_space, "action"), policy.spaces.actions.parts, strict=True):
        results[name] = _likeliest_action(x[:, part.outputs], part)
    if memory.kept:
        results[MEMORY_OUTPUT] = joined(memory.kept)
    return _as_model(inputs, results)


def input_dtype(leaf: spaces.Space[Any]) -> str:
    """The dtype in which the model takes this part of the observation."""
    if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete):
        return "int32"
    return "uint8" if Image.of((), leaf) else "float32"


def memory_size(policy: Policy) -> int:
    """The size of the input `memory`: the earlier frames' numbers, then their images, then the recurrent layer's."""
    states = policy.states
    all_frames = states.size + sum(math.prod(shape) for shape in states.images.values())
    newest_frame = all_frames // states.frames
    return all_frames - newest_frame + states.memories.get("actor_memory", 0)


def as_model_input(tensors: list[Tensor]) -> Tensor:
    """Tensors as a model takes them: one as it is, and several in a list."""
    return tensors if len(tensors) > 1 else tensors[0]


class _Memory:
    """The [N, size] input `memory`, which is read piece by piece, and the pieces of the output `next_memory`."""

    def __init__(self, given: Tensor) -> None:
        self.kept: list[Tensor] = []
        """What takes the place of each piece at the next step, in the order in which they were read."""
        self._given = given
        self._columns_read = 0

    def read(self, size: int) -> Tensor:
        """The input's next `size` columns."""
        start = self._columns_read
        self._columns_read += size
        return self._given[:, start : start + size]


def _inputs(policy: Policy) -> dict[str, Tensor]:
    """The model's inputs, by name: each part of the observation, and then any action mask and any memory."""
    inputs = {}
    for name, leaf in names_of(policy.observation_space, "observation").items():
        inputs[name] = keras.Input(leaf.space.shape, dtype=input_dtype(leaf.space), name=name)
    if policy.spaces.has_masks:
        inputs[MASK_KEY] = keras.Input((policy.spaces.masks.size,), name=MASK_KEY)
    if memory_size(policy):
        inputs[MEMORY_INPUT] = keras.Input((memory_size(policy),), name=MEMORY_INPUT)
    return inputs


def _frame(policy: Policy, inputs: dict[str, Tensor]) -> tuple[list[Tensor], list[Tensor]]:
    """The observation's inputs as the networks read them: parts of [N, numbers], and [N, height, width, channels]."""
    image_by_keys = {image.keys: image for image in policy.spaces.observations.images.values()}
    numbers = []
    images = []
    for name, leaf in names_of(policy.observation_space, "observation").items():
        if leaf.keys in image_by_keys:
            images.append(_as_pixels(inputs[name], image_by_keys[leaf.keys]))
        else:
            numbers.append(_as_numbers(inputs[name], leaf.space))
    return numbers, images


def _as_pixels(given: Tensor, image: Image) -> Tensor:
    """An image in the shape of its space, as [N, height, width, channels] floats from 0 to 255."""
    axes_after_rows = [axis + 1 for axis in image.axes]
    pixels = ops.transpose(ops.cast(given, "float32"), (0, *axes_after_rows))
    if image.gain > 1:  # The gain stretches a Box with a low upper bound towards 255.
        pixels = ops.multiply(pixels, float(image.gain))
    return keras.layers.Reshape(image.shape)(pixels)


def _as_numbers(given: Tensor, space: Any) -> Tensor:
    """A part of the observation, in the shape of its `space`, as [N, numbers] floats. Discrete values are one-hot."""
    flat = keras.layers.Reshape((math.prod(space.shape),))(ops.cast(given, "float32"))
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return flat
    # Subtract each of its choices from each value. The one-hot vector has its 1 where 0 remains.
    counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    distances = []
    for column, (start, count) in enumerate(zip(np.ravel(space.start), counts, strict=True)):
        choices = (start + np.arange(count)).astype(np.float32)
        distances.append(ops.subtract(flat[:, column : column + 1], choices))
    return ops.relu(ops.subtract(1.0, ops.abs(joined(distances))))


def _stacked(frame: Tensor, frames: int, memory: _Memory) -> Tensor:
    """A [N, ..., width] frame after the earlier ones in `memory`, as [N, ..., frames * width].

    The memory then keeps all of them but the oldest.
    """
    if frames == 1:
        return frame
    width = frame.shape[-1]
    earlier_shape = (*frame.shape[1:-1], (frames - 1) * width)
    earlier_size = math.prod(earlier_shape)
    earlier = keras.layers.Reshape(earlier_shape)(memory.read(earlier_size))
    stack = joined([earlier, frame])
    memory.kept.append(keras.layers.Reshape((earlier_size,))(stack[..., width:]))
    return stack


def _masked(outputs: Tensor, flags: Tensor, masks: MaskLayout) -> Tensor:
    """The actor's [N, outputs], pushed far down where the mask's [N, flags] rule one out, and up if they force it.

    For each output, `masks.positive` has the index of the flag that lets it be high, and `masks.negative` of the one
    that lets it be low. `CERTAINTY` is a number so large that it decides the choice.
    """
    # The layout's index -1 stands for a flag that is always set, so one such is added at the end.
    flags = ops.pad(flags, [(0, 0), (0, 1)], constant_values=1)
    count = masks.size + 1
    may_be_high = ops.take(flags, np.int32(masks.positive % count), axis=1)
    may_be_low = ops.take(flags, np.int32(masks.negative % count), axis=1)
    return outputs + ops.multiply(may_be_high - may_be_low, CERTAINTY)


def _likeliest_action(outputs: Tensor, part: Part) -> Tensor:
    """One part of the action, as [N, ...] in the shape of its space, from the actor's [N, outputs] for that part."""
    if part.is_box:
        action = _box_action(outputs, part)
    elif isinstance(part.space, spaces.MultiBinary):
        action = ops.cast(ops.greater(outputs, 0.0), "int32")
    else:
        action = _discrete_action(outputs, part)
    return ops.reshape(action, (-1, *part.space.shape))


def _box_action(means: Tensor, part: Part) -> Tensor:
    """[N, size] means, on which a Box's bounds are -1 and 1, in the Box's own units, and clipped to its bounds."""
    largest = np.finfo(np.float32).max
    low = part.space.low.ravel().clip(-largest, largest).astype(np.float32)
    high = part.space.high.ravel().clip(-largest, largest).astype(np.float32)
    action = ops.multiply(means, part.radius.astype(np.float32))
    action = ops.add(action, part.centre.astype(np.float32))
    action = ops.minimum(ops.maximum(action, low), high)
    if part.space.dtype.kind == "f":
        return action
    return ops.cast(ops.round(action), "int32")


def _discrete_action(logits: Tensor, part: Part) -> Tensor:
    """The likeliest choice of each of a part's heads, as [N, heads], from all their [N, logits] side by side."""
    picks = []
    start = 0
    for head in part.heads:
        picks.append(_argmax(logits[:, start : start + head.size]))
        start += head.size
    first_choices = np.ravel(part.space.start).astype(np.int32)
    # Keras would turn an addition into a BiasAdd, which LiteRT has only for floats.
    return ops.subtract(ops.stack(picks, axis=1), -first_choices)


def _argmax(logits: Tensor) -> Tensor:
    """The index of the first largest of [N, count] logits, as [N].

    Keras's own argmax uses bit operations that neither ONNX nor LiteRT has.
    """
    count = logits.shape[1]
    largest = ops.max(logits, axis=1, keepdims=True)
    is_largest = ops.cast(ops.greater_equal(logits, largest), "float32")
    # Of the largest logits, the first has the highest number in this countdown.
    countdown = np.arange(count, 0, -1, dtype=np.float32)
    distance_from_end = ops.max(ops.multiply(is_largest, countdown), axis=1)
    return ops.cast(ops.subtract(float(count), distance_from_end), "int32")


def _as_model(inputs: dict[str, Tensor], results: dict[str, Tensor]) -> keras.Model:
    """The model between these tensors. It returns a single result as it is, and several in a dict."""
    # A file names each output after the layer that makes it.
    outputs = {name: keras.layers.Identity(name=name)(result) for name, result in results.items()}
    returned = outputs if len(outputs) > 1 else next(iter(outputs.values()))
    return keras.Model(as_model_input(list(inputs.values())), returned, name="policy")

"""A state: all that the networks read at one step.

A frame is one observation as arrays. With one frame of numbers and nothing else, a state is that frame's row of
float32. Otherwise it is a NumPy record:

| Field | Holds |
|---|---|
| `numbers` | the rows of the last `frames` frames, oldest first; zeros stand for those before the episode |
| `image_0`, ... | those frames' images, in uint8, stacked as channels |
| `mask` | for each of the actor's outputs: -1 if the action mask rules it out, 1 if it forces it, else 0 |
| `actor_memory`, `critic_memory` | what each recurrent layer kept from the step before |
| `is_start` | whether the episode starts here; only a state with a memory has this field |
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.spaces import Spaces, numbers_of
from ppo.spaces.frames import Field

ACTOR_MEMORY = "actor_memory"
CRITIC_MEMORY = "critic_memory"


class StateLayout:
    """The fields of one task's states, and how each state follows from the one before."""

    def __init__(self, spaces: Spaces, frames: int = 1, memories: Mapping[str, int] | None = None) -> None:
        """`frames` is how many frames a state stacks. `memories` gives the size of each memory, by its field's name."""
        self.frames = frames
        self.memories = dict(memories or {})
        self.size = frames * spaces.observations.size
        """How many `numbers` a state has."""
        self.actor_columns = spaces.actor_columns(frames)
        """The indices of the `numbers` that the actor sees, or None if it sees them all."""
        shapes = {field.name: field.shape for field in spaces.fields(frames)}
        self.images = {name: shapes[name] for name in spaces.observations.images}
        """The [height, width, channels] of each stack of images, by its field's name."""
        self._has_mask = spaces.has_masks
        self._is_one_frame = frames == 1 and not self.memories
        self.dtype = spaces.frame if self._is_one_frame else self._record_dtype(spaces)

        self.for_actor: StateLayout = self
        """The layout of states without what only the critic sees. It is this very object if the actor sees all."""
        if spaces.for_actor is not spaces:
            actor_memories = {name: size for name, size in self.memories.items() if name == ACTOR_MEMORY}
            self.for_actor = StateLayout(spaces.for_actor, frames, actor_memories)

    def _record_dtype(self, spaces: Spaces) -> np.dtype[Any]:
        """The dtype of a state that is more than one frame: the stacked frames' fields, then those of the memories."""
        fields = spaces.fields(self.frames)
        for name, size in self.memories.items():
            fields.append(Field(name, "float32", (size,)))
        if self.memories:
            fields.append(Field("is_start", "bool", ()))
        return np.dtype(fields)

    def first(self, frames: Array) -> Array:
        """The [B] states of episodes that start with these [B] frames. Earlier frames and memories are zeros."""
        blank = np.zeros(len(frames), self.dtype)
        states = self.following(blank, frames, kept={})
        if self.memories:
            states["is_start"] = True
        return states

    def following(self, before: Array, frames: Array, kept: Mapping[str, Array]) -> Array:
        """The [B] states one step after those `before`, given the new frames and the memories that networks `kept`."""
        if self._is_one_frame:
            return frames
        states = np.zeros(len(frames), self.dtype)
        states["numbers"] = _shifted_in(before["numbers"], numbers_of(frames))
        for name in self.images:
            states[name] = _shifted_in(before[name], frames[name])
        if self._has_mask:
            states["mask"] = frames["mask"]
        for name, memory in kept.items():
            states[name] = memory
        return states

    def newest(self, numbers: Array) -> Array:
        """The last frame's columns of [N, size] stacked numbers. That frame is the only one that is never padding."""
        frame_size = self.size // self.frames
        return numbers[:, self.size - frame_size :]

    def look_alike(self, one: Array, other: Array) -> bool:
        """Whether two states are the same but for their memories, which depend on weights that have since changed."""
        if one.dtype != other.dtype:
            return False
        if not self.memories:
            return np.array_equal(one, other)
        compared = [name for name in self.dtype.names or () if name not in self.memories]
        return all(np.array_equal(one[name], other[name]) for name in compared)


def _shifted_in(stack: Array, newest: Array) -> Array:
    """Frames that are stacked along the last axis, without the oldest, and with the `newest` at the end."""
    frame_size = newest.shape[-1]
    return np.concatenate([stack[..., frame_size:], newest], axis=-1)

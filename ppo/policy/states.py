"""A state: all that the networks read at one step.

With one frame of numbers and nothing else, it is that frame's row of float32. Otherwise it is a NumPy record:

| Field | Holds |
|---|---|
| `numbers` | the rows of the last `frames` frames, oldest first; zeros stand for those before the episode |
| `image_0`, ... | those frames' images, in uint8, stacked as channels |
| `mask` | for each of the actor's outputs: -1 if the action mask rules it out, 1 if it forces it, else 0 |
| `actor_memory`, `critic_memory` | what each recurrent layer kept from the step before |
| `is_start` | with those: the episode starts here |
"""

from collections.abc import Mapping

import numpy as np

from ppo.base import Array
from ppo.spaces import Spaces, numbers_of


class StateLayout:
    def __init__(self, spaces: Spaces, frames: int = 1, memories: Mapping[str, int] | None = None) -> None:
        self.frames, self.memories = frames, dict(memories or {})
        self.size = frames * spaces.observations.size
        """Of `numbers`."""
        self.actor_columns = spaces.actor_columns(frames)
        self.for_actor: StateLayout = self if spaces.for_actor is spaces else _actors(spaces, frames, self.memories)
        """Without what only the critic sees."""
        self._is_frame = frames == 1 and not memories
        self._has_mask = spaces.has_masks
        fields = spaces.fields(frames)
        self.images = {name: shape for name, _, shape in fields if name in spaces.observations.images}
        fields += [(name, "f4", (size,)) for name, size in self.memories.items()]
        self.dtype = spaces.frame if self._is_frame else np.dtype(fields + [("is_start", "?", ())] * bool(memories))

    def first(self, frames: Array) -> Array:
        """The states of episodes that start with these frames."""
        states = self.following(np.zeros(len(frames), self.dtype), frames, {})
        if self.memories:
            states["is_start"] = True
        return states

    def following(self, before: Array, frames: Array, kept: Mapping[str, Array]) -> Array:
        """The states after `before`, given the new frames and what the recurrent layers `kept`."""
        if self._is_frame:
            return frames
        states = np.zeros(len(frames), self.dtype)
        for name, new in {"numbers": numbers_of(frames), **{name: frames[name] for name in self.images}}.items():
            states[name] = np.concatenate([before[name][..., new.shape[-1] :], new], axis=-1)
        if self._has_mask:
            states["mask"] = frames["mask"]
        for name, memory in kept.items():
            states[name] = memory
        return states

    def newest(self, numbers: Array) -> Array:
        """Of [N, size] stacked numbers, those of the last frame: the only one that is never padding."""
        return numbers[:, self.size - self.size // self.frames :]

    def look_alike(self, one: Array, other: Array) -> bool:
        """Whether two states are the same but for their memories, which depend on weights that have since changed."""
        if not self.memories or one.dtype != other.dtype:
            return one.dtype == other.dtype and np.array_equal(one, other)
        seen = set(self.dtype.names or ()) - set(self.memories)
        return all(np.array_equal(one[name], other[name]) for name in seen)


def _actors(spaces: Spaces, frames: int, memories: Mapping[str, int]) -> StateLayout:
    return StateLayout(spaces.for_actor, frames, {name: memories[name] for name in memories if name == "actor_memory"})

"""A task's two spaces, and its observations as frames."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ppo.base import Array, InputError, ReturnError, Snapshot
from ppo.spaces.actions import ActionLayout
from ppo.spaces.masks import MaskLayout
from ppo.spaces.observations import ObservationError, ObservationLayout
from ppo.spaces.stored import describe, rebuild

MAX_REWARD = 1e30
"""Returns are sums of rewards, and must fit into float32."""


class Spaces:
    def __init__(
        self, observation_space: Space[Any], action_space: Space[Any], has_masks: bool = False, scaling: int = 2
    ) -> None:
        """A policy keeps the `scaling` that it was trained with.

        Under 1, every image is taken to go up to 255, and an integer Box without bounds is scaled to its dtype's range.
        """
        self.scaling = scaling
        self.observations = ObservationLayout(observation_space, stretches_images=scaling > 1)
        self.actions = ActionLayout(action_space, open_integers=scaling > 1)
        self.masks, self.has_masks = MaskLayout(self.actions), has_masks
        fields = self.fields()
        self.frame = np.dtype(fields if len(fields) > 1 else fields[0][1:])
        """What an environment shows at one step: a row of numbers or, with images or a mask, a record."""

    def fields(self, frames: int = 1) -> list[Any]:
        """The fields of a record that holds this many frames, and the last one's mask."""
        fields: list[Any] = [("numbers", "f4", (frames * self.observations.size,))]
        for name, image in self.observations.images.items():
            fields.append((name, "u1", (*image.shape[:2], frames * image.shape[2])))
        return fields + [("mask", "i1", (self.actions.outputs,))] * self.has_masks

    def frames(self, observations: Sequence[Any], masks: Iterable[Any] = ()) -> Array:
        """Where a mask is None, or there are none, every action is allowed."""
        frames = np.zeros(len(observations), self.frame)
        numbers = numbers_of(frames)
        try:
            for row, observation in enumerate(observations):
                self.observations.write(observation, numbers[row])
                for name, image in self.observations.images.items():
                    frames[name][row] = image.read(observation)
            for row, mask in enumerate(masks):
                if mask is not None:
                    if not self.has_masks:
                        raise ObservationError(
                            "there is an action mask, and was none at first. Give one from the reset on"
                        )
                    frames["mask"][row] = self.masks.verdicts(self.masks.read(mask))
        except ObservationError as error:
            error.row = row
            raise
        return frames

    def check_finite(self, frames: Array, rewards: Array | None = None) -> None:
        """Raises `ReturnError` for the first number that cannot be learned from."""
        numbers = numbers_of(frames)
        # Counting is twice as fast as `.all()` on a few numbers.
        if np.count_nonzero(np.isfinite(numbers)) < numbers.size:
            row, column = np.argwhere(~np.isfinite(numbers))[0].tolist()
            raise unusable(row, self.observations.name_of(column), numbers[row, column])
        if rewards is not None and np.count_nonzero(is_usable := np.abs(rewards) <= MAX_REWARD) < rewards.size:
            raise unusable(row := int(is_usable.argmin()), "reward", rewards[row])

    def scaled_as(self, other: "Spaces") -> "Spaces":
        """These spaces, for going on from a policy that was trained on the `other`."""
        return Spaces.from_snapshot(self.snapshot() | {"scaling": other.scaling})

    @property
    def depends_on_scaling(self) -> bool:
        one, other = (Spaces.from_snapshot(self.snapshot() | {"scaling": scaling}) for scaling in (1, 2))
        is_stretched = any(image.gain > 1 for image in other.observations.images.values())
        return is_stretched or not np.array_equal(one.actions.bounded, other.actions.bounded)

    def __str__(self) -> str:
        return f"observations {_summary(self.observations.space)}, actions {_summary(self.actions.space)}"

    def check_fits(self, other: "Spaces", name: str) -> None:
        """Refuse an environment in which a policy for these spaces cannot act. Observations' bounds may differ."""
        if str(self) != str(other):
            raise InputError(f"{name} has {other}, not the stored {self}. Check the environment and its arguments.")
        if self.actions.space != other.actions.space:
            raise InputError(f"{name} has actions {other.actions.space}, not the stored {self.actions.space}.")

    def check_sizes(self, obs_dim: int | None, act_dim: int | None) -> None:
        """Refuse sizes that the caller expected and the spaces do not have."""
        for name, given, size in (
            ("obs_dim", obs_dim, spaces.flatdim(self.observations.space)),
            ("act_dim", act_dim, self.actions.outputs),
        ):
            if given is not None and np.prod(given) != size:
                raise InputError(f"{name} is {given}, but the environment has {self}. Pass {size}, or leave it out.")

    def snapshot(self) -> Snapshot:
        described = {"observation": describe(self.observations.space), "action": describe(self.actions.space)}
        return described | {"has_masks": self.has_masks, "scaling": self.scaling}

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "Spaces":
        pair = rebuild(snapshot["observation"]), rebuild(snapshot["action"])
        return cls(*pair, snapshot.get("has_masks", False), snapshot.get("scaling", 1))


def numbers_of(frames: Array) -> Array:
    """The float32 rows of frames, or of the states that are made of them."""
    return frames["numbers"] if frames.dtype.names else frames


def unusable(row: int, field: str, value: float) -> ReturnError:
    words = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:.3g}, too large for float32 sums"
    error = ReturnError(f"{field} is {words}")
    error.row = row
    return error


def _summary(space: Space[Any]) -> str:
    if isinstance(space, spaces.Box):
        return f"Box({', '.join(map(str, space.shape))})"
    if isinstance(space, spaces.Dict):
        return f"Dict({', '.join(f'{key}: {_summary(child)}' for key, child in space.items())})"
    if isinstance(space, spaces.Tuple):
        return f"Tuple({', '.join(map(_summary, space.spaces))})"
    return str(space)

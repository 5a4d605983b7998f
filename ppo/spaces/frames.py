"""A task's two spaces, and its observations as frames."""

from collections import OrderedDict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ppo.base import Array, InputError, ReturnError, Snapshot, did_you_mean
from ppo.spaces.actions import ActionLayout
from ppo.spaces.masks import MaskLayout
from ppo.spaces.nesting import is_under, leaves_of, name_of
from ppo.spaces.observations import ObservationError, ObservationLayout
from ppo.spaces.stored import describe, rebuild

MAX_REWARD = 1e30
"""Returns are sums of rewards, and must fit into float32."""


class Spaces:
    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        has_masks: bool = False,
        scaling: int = 2,
        critic_only: Sequence[str] = (),
    ) -> None:
        """A policy keeps the `scaling` that it was trained with.

        Under 1, every image is taken to go up to 255, and an integer Box without bounds is scaled to its dtype's range.
        `critic_only` are the keys of a Dict observation that `for_actor` leaves out, or has left out.
        """
        self.scaling, self.critic_only = scaling, tuple(critic_only)
        self.observations = ObservationLayout(observation_space, scaling > 1, last=critic_only)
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
        except ObservationError as error:
            error.row = row
            raise
        return self.with_masks(frames, masks)

    def frames_of_batch(self, observations: Any, count: int) -> Array:
        """From observations as Gymnasium's vectors give them, with no work for each row."""
        frames = np.zeros(count, self.frame)
        self.observations.write(observations, numbers_of(frames))
        for name, image in self.observations.images.items():
            frames[name] = image.read(observations, (count,))
        return frames

    def with_masks(self, frames: Array, masks: Iterable[Any]) -> Array:
        """The same frames, with a mask written into each."""
        if self.has_masks and (flags := self.masks.read_all(masks)) is not None:
            frames["mask"] = self.masks.verdicts(flags)
            return frames
        try:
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
        # A sum of squares is the quickest test, and passes nearly always.
        if float(np.vdot(numbers, numbers)) + (0 if rewards is None else float(np.vdot(rewards, rewards))) < MAX_REWARD:
            return
        if np.count_nonzero(np.isfinite(numbers)) < numbers.size:
            row, column = np.argwhere(~np.isfinite(numbers))[0].tolist()
            raise unusable(row, self.observations.name_of(column), numbers[row, column])
        if rewards is not None and np.count_nonzero(is_usable := np.abs(rewards) <= MAX_REWARD) < rewards.size:
            raise unusable(row := int(is_usable.argmin()), "reward", rewards[row])

    def scaled_as(self, other: "Spaces") -> "Spaces":
        """These spaces, for going on from a policy that was trained on the `other`."""
        return Spaces.from_snapshot(self.snapshot() | {"scaling": other.scaling})

    def with_critic_only(self, names: Sequence[str]) -> "Spaces":
        if not names:
            return self
        if not isinstance(space := self.observations.space, spaces.Dict):
            raise InputError(f"CRITIC_ONLY needs a Dict observation, and this is {_summary(space)}. Return a dict.")
        keys = list(map(str, space))
        for name in names:
            if name not in keys:
                hint = did_you_mean(name, keys) or f" It has: {', '.join(keys)}."
                raise InputError(f'CRITIC_ONLY: the observation has no key "{name}".{hint}')
        if set(keys) <= set(names):
            raise InputError("CRITIC_ONLY names every key of the observation. Leave the actor something to see.")
        return Spaces.from_snapshot(self.snapshot() | {"critic_only": names})

    @cached_property
    def for_actor(self) -> "Spaces":
        return self.without(self.critic_only)

    def actor_columns(self, frames: int) -> Array | None:
        """Which of the numbers in this many stacked frames the actor sees. None if it sees them all."""
        is_seen = np.ones(self.observations.size, bool)
        for keys, _, columns in self.observations.leaves if self.critic_only else ():
            is_seen[columns] = not is_under(keys, self.critic_only)
        return None if is_seen.all() else np.flatnonzero(np.tile(is_seen, frames))

    def without(self, names: Collection[str]) -> "Spaces":
        """These spaces, without those keys of a Dict observation."""
        if not (names and isinstance(space := self.observations.space, spaces.Dict)):
            return self
        kept = spaces.Dict(OrderedDict((key, part) for key, part in space.items() if str(key) not in names))
        if len(kept) in (0, len(space)):
            return self
        return Spaces(kept, self.actions.space, self.has_masks, self.scaling, self.critic_only)

    @property
    def depends_on_scaling(self) -> bool:
        one, other = (Spaces.from_snapshot(self.snapshot() | {"scaling": scaling}) for scaling in (1, 2))
        is_stretched = any(image.gain > 1 for image in other.observations.images.values())
        return is_stretched or not np.array_equal(one.actions.bounded, other.actions.bounded)

    def __str__(self) -> str:
        return f"observations {_summary(self.observations.space)}, actions {_summary(self.actions.space)}"

    def check_fits(self, other: "Spaces", name: str) -> None:
        """Refuse an environment in which a policy for these spaces cannot act.

        The parts of a Dict go by their keys, so their order does not count. Observations' bounds may differ.
        """
        own: Any = self.observations.space
        other = other.without(set(self.critic_only) - set(map(str, own)) if self.critic_only else ())
        ordered = other.ordered_as(self)
        if str(self) != str(ordered):
            fault = self._misnamed_parts(other)
            raise InputError(
                f"{name} has {other}, not the stored {self}{fault and f': {fault}'}. "
                "Check the environment and its arguments."
            )
        if self.actions.space != ordered.actions.space:
            raise InputError(f"{name} has actions {other.actions.space}, not the stored {self.actions.space}.")

    def ordered_as(self, other: "Spaces") -> "Spaces":
        """These spaces, with the keys of each Dict in the order that the other spaces have them in."""
        observations = _ordered_as(self.observations.space, other.observations.space)
        # A flat action mask follows the order of the environment's own action space.
        actions = self.actions.space if self.has_masks else _ordered_as(self.actions.space, other.actions.space)
        return Spaces(observations, actions, self.has_masks, self.scaling, self.critic_only)

    def _misnamed_parts(self, other: "Spaces") -> str:
        """In words, the parts that only these spaces have, and those that only the other has. Empty if none."""
        own = self._part_names()
        theirs = other._part_names()
        faults = [f"{name} is missing" for name in own if name not in theirs]
        faults += [f"{name} is new" for name in theirs if name not in own]
        return ", ".join(faults)

    def _part_names(self) -> list[str]:
        whole_spaces = {"observation": self.observations.space, "action": self.actions.space}
        return [name_of(whole, keys) for whole, space in whole_spaces.items() for keys, _ in leaves_of(space)]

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
        hidden = {"critic_only": list(self.critic_only)} if self.critic_only else {}
        return described | {"has_masks": self.has_masks, "scaling": self.scaling} | hidden

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "Spaces":
        pair = rebuild(snapshot["observation"]), rebuild(snapshot["action"])
        return cls(*pair, snapshot.get("has_masks", False), snapshot.get("scaling", 1), snapshot.get("critic_only", ()))


def numbers_of(frames: Array) -> Array:
    """The float32 rows of frames, or of the states that are made of them."""
    return frames["numbers"] if frames.dtype.names else frames


def unusable(row: int, field: str, value: float) -> ReturnError:
    words = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:.3g}, too large for float32 sums"
    error = ReturnError(f"{field} is {words}")
    error.row = row
    return error


def _ordered_as(space: Space[Any], model: Space[Any]) -> Space[Any]:
    """Keys that the model lacks come last."""
    if isinstance(space, spaces.Dict) and isinstance(model, spaces.Dict):
        keys = [key for key in model if key in space.spaces] + [key for key in space if key not in model.spaces]
        parts = [(key, _ordered_as(space[key], model.spaces.get(key, space[key]))) for key in keys]
        return spaces.Dict(OrderedDict(parts))
    if isinstance(space, spaces.Tuple) and isinstance(model, spaces.Tuple) and len(space) == len(model):
        return spaces.Tuple(map(_ordered_as, space.spaces, model.spaces))
    return space


def _summary(space: Space[Any]) -> str:
    if isinstance(space, spaces.Box):
        return f"Box({', '.join(map(str, space.shape))})"
    if isinstance(space, spaces.Dict):
        return f"Dict({', '.join(f'{key}: {_summary(child)}' for key, child in space.items())})"
    if isinstance(space, spaces.Tuple):
        return f"Tuple({', '.join(map(_summary, space.spaces))})"
    return str(space)

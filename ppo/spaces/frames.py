"""A task's two spaces, and its observations as frames.

A frame is one observation as arrays. Without images or action masks it is a row of float32. Otherwise it is a NumPy
record, with that row as `numbers`, each image as `image_0` and so on, and the mask's verdicts as `mask`.

A verdict says for one of the actor's outputs whether the action mask rules it out (-1), forces it (1) or neither (0).
A row is an environment's place in a batch. The rules of scaling have a version, so that an old policy acts as it did.
"""

from collections import OrderedDict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from ppo.base import Array, InputError, ReturnError, Snapshot, did_you_mean
from ppo.spaces.actions import ActionLayout
from ppo.spaces.masks import MaskLayout
from ppo.spaces.nesting import is_under, leaves_of, name_of, reordered, summary_of
from ppo.spaces.observations import ObservationError, ObservationLayout
from ppo.spaces.stored import space_from_snapshot, space_snapshot

MAX_REWARD = 1e30
"""The largest size of a reward. Returns are sums of rewards, and must fit into float32."""

FIRST_SCALING = 1
"""The rules that the oldest policies were trained under.

Every image is taken to go up to 255, and a Box of integer actions without bounds is scaled to its dtype's range.
"""
CURRENT_SCALING = 2
"""The rules for new policies: an image is stretched from its own bound, and unbounded integers are not scaled."""


class Field(NamedTuple):
    """One field of a NumPy record, in the form that `np.dtype` takes."""

    name: str
    dtype: str
    shape: tuple[int, ...]


class Spaces:
    """A task's observation and action spaces, with the layouts that turn their members into the networks' arrays."""

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        has_masks: bool = False,
        scaling: int = CURRENT_SCALING,
        critic_only: Sequence[str] = (),
    ) -> None:
        """`scaling` is `CURRENT_SCALING`, or `FIRST_SCALING` for a policy that was trained under that.

        `critic_only` are the keys of a Dict observation that `for_actor` leaves out, or has left out.
        """
        self.scaling = scaling
        self.critic_only = tuple(critic_only)
        self.has_masks = has_masks
        is_current = scaling > FIRST_SCALING
        self.observations = ObservationLayout(observation_space, stretches_images=is_current, last=critic_only)
        self.actions = ActionLayout(action_space, open_integers=is_current)
        self.masks = MaskLayout(self.actions)
        self.frame = self._frame_dtype()
        """The dtype of one frame: a row of numbers or, with images or a mask, a record."""

    def __str__(self) -> str:
        return f"observations {summary_of(self.observations.space)}, actions {summary_of(self.actions.space)}"

    # From observations to frames.

    def fields(self, frames: int = 1) -> list[Field]:
        """The fields of a record that holds this many stacked frames, and the last one's mask."""
        fields = [Field("numbers", "float32", (frames * self.observations.size,))]
        for name, image in self.observations.images.items():
            height, width, channels = image.shape
            fields.append(Field(name, "uint8", (height, width, frames * channels)))
        if self.has_masks:
            fields.append(Field("mask", "int8", (self.actions.outputs,)))
        return fields

    def _frame_dtype(self) -> np.dtype[Any]:
        """A record's dtype or, with only numbers, one with which `np.zeros(B, dtype)` is a plain [B, size] array."""
        fields = self.fields()
        if len(fields) > 1:
            return np.dtype(fields)
        [numbers] = fields
        return np.dtype((numbers.dtype, numbers.shape))

    def frames(self, observations: Sequence[Any], masks: Iterable[Any] = ()) -> Array:
        """[B] frames from B observations and their action masks. A mask that is None, or missing, allows every action.

        Raises an `ObservationError`, with its `row` set, if one of them does not fit its space.
        """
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
        """[count] frames from a batch of observations as Gymnasium's vectors give it, with no work for each row."""
        frames = np.zeros(count, self.frame)
        self.observations.write(observations, numbers_of(frames))
        for name, image in self.observations.images.items():
            frames[name] = image.read(observations, rows=(count,))
        return frames

    def with_masks(self, frames: Array, masks: Iterable[Any]) -> Array:
        """Write an action mask into each of [B] frames, and return those frames. A mask of None is passed over."""
        # One array of good masks is read at once. Any others are read row by row, which also finds the faulty row.
        all_flags = self.masks.read_all(masks) if self.has_masks else None
        if all_flags is not None:
            frames["mask"] = self.masks.verdicts(all_flags)
            return frames
        try:
            for row, mask in enumerate(masks):
                if mask is None:
                    continue
                if not self.has_masks:
                    raise ObservationError("there is an action mask, and was none at first. Give one from the reset on")
                frames["mask"][row] = self.masks.verdicts(self.masks.read(mask))
        except ObservationError as error:
            error.row = row
            raise
        return frames

    def check_finite(self, frames: Array, rewards: Array | None = None) -> None:
        """Raise a `ReturnError` for the first NaN or infinity in [B] frames or rewards, or for a huge reward."""
        numbers = numbers_of(frames)
        # A sum of squares is the quickest test, and passes nearly always. A NaN, an infinity or a huge reward fails it.
        # So may large numbers that are usable, for which the search below finds nothing.
        sum_of_squares = float(np.vdot(numbers, numbers))
        if rewards is not None:
            sum_of_squares += float(np.vdot(rewards, rewards))
        if sum_of_squares < MAX_REWARD:
            return

        is_finite = np.isfinite(numbers)
        if not is_finite.all():
            row, column = np.argwhere(~is_finite)[0].tolist()
            raise unusable(row, self.observations.name_of(column), numbers[row, column])
        if rewards is not None:
            is_usable = np.abs(rewards) <= MAX_REWARD  # This is false for NaN too.
            if not is_usable.all():
                row = int(is_usable.argmin())
                raise unusable(row, "reward", rewards[row])

    # The parts of an observation that only the critic sees.

    def with_critic_only(self, names: Sequence[str]) -> "Spaces":
        """These spaces, with some keys of the Dict observation hidden from the actor. Raises `InputError` if wrong."""
        if not names:
            return self
        space = self.observations.space
        if not isinstance(space, spaces.Dict):
            raise InputError(f"CRITIC_ONLY needs a Dict observation, and this is {summary_of(space)}. Return a dict.")
        keys = [str(key) for key in space]
        for name in names:
            if name not in keys:
                hint = did_you_mean(name, keys) or f" It has: {', '.join(keys)}."
                raise InputError(f'CRITIC_ONLY: the observation has no key "{name}".{hint}')
        if set(keys) <= set(names):
            raise InputError("CRITIC_ONLY names every key of the observation. Leave the actor something to see.")
        return Spaces.from_snapshot(self.snapshot() | {"critic_only": names})

    @cached_property
    def for_actor(self) -> "Spaces":
        """These spaces without what only the critic sees. It is this very object if the actor sees everything."""
        return self.without(self.critic_only)

    def actor_columns(self, frames: int) -> Array | None:
        """The indices of the numbers that the actor sees, among this many stacked frames. None if it sees them all."""
        is_seen = np.ones(self.observations.size, bool)
        for leaf in self.observations.leaves:
            if is_under(leaf.keys, self.critic_only):
                is_seen[leaf.columns] = False
        if is_seen.all():
            return None
        return np.flatnonzero(np.tile(is_seen, frames))

    def without(self, names: Collection[str]) -> "Spaces":
        """These spaces without some keys of a Dict observation. It is this very object if none or all would go."""
        space = self.observations.space
        if not names or not isinstance(space, spaces.Dict):
            return self
        kept = OrderedDict((key, child) for key, child in space.items() if str(key) not in names)
        if len(kept) in (0, len(space)):
            return self
        return self._with_spaces(spaces.Dict(kept), self.actions.space)

    # Matching a stored policy's spaces with an environment's.

    def scaled_as(self, other: "Spaces") -> "Spaces":
        """These spaces under the `other`'s rules of scaling, for going on from a policy that was trained on those."""
        return self._with_scaling(other.scaling)

    @property
    def depends_on_scaling(self) -> bool:
        """Whether the first and the current rules of scaling treat any of these images or actions differently."""
        first = self._with_scaling(FIRST_SCALING)
        current = self._with_scaling(CURRENT_SCALING)
        stretches_an_image = any(image.gain > 1 for image in current.observations.images.values())
        return stretches_an_image or not np.array_equal(first.actions.bounded, current.actions.bounded)

    def ordered_as(self, other: "Spaces") -> "Spaces":
        """These spaces, with the keys of each Dict in the order that the other spaces have them in."""
        observation_space = reordered(self.observations.space, other.observations.space)
        action_space = self.actions.space
        if not self.has_masks:  # A flat action mask follows the order of the environment's own action space.
            action_space = reordered(action_space, other.actions.space)
        return self._with_spaces(observation_space, action_space)

    def check_fits(self, other: "Spaces", name: str) -> None:
        """Raise `InputError` unless a policy for these spaces can act in the environment `name`, with the `other`.

        The parts of a Dict go by their keys, so their order does not count. Observations' bounds may differ.
        """
        other = other.without(self._keys_left_out())
        ordered = other.ordered_as(self)
        # The texts give each part's kind and shape, and leave out a Box's bounds.
        if str(self) != str(ordered):
            difference = f"{name} has {other}, not the stored {self}"
            misnamed = self._misnamed_parts(other)
            if misnamed:
                difference += f": {misnamed}"
            raise InputError(f"{difference}. Check the environment and its arguments.")
        if self.actions.space != ordered.actions.space:
            raise InputError(f"{name} has actions {other.actions.space}, not the stored {self.actions.space}.")

    def _keys_left_out(self) -> set[str]:
        """The keys in `critic_only` that this observation lacks, as it does in the spaces `for_actor`."""
        present = {str(keys[0]) for keys, _ in leaves_of(self.observations.space) if keys}
        return set(self.critic_only) - present

    def _misnamed_parts(self, other: "Spaces") -> str:
        """In words, the parts that only these spaces have, and those that only the other has. Empty if none."""
        own = self._part_names()
        theirs = other._part_names()
        missing = [f"{name} is missing" for name in own if name not in theirs]
        new = [f"{name} is new" for name in theirs if name not in own]
        return ", ".join(missing + new)

    def _part_names(self) -> list[str]:
        """The name of each leaf of both spaces, such as `observation['arm']`."""
        observations = [name_of("observation", keys) for keys, _ in leaves_of(self.observations.space)]
        actions = [name_of("action", part.keys) for part in self.actions.parts]
        return observations + actions

    def check_sizes(self, obs_dim: int | None, act_dim: int | None) -> None:
        """Raise `InputError` if the caller expects another size of observation or action than these spaces have.

        `obs_dim` and `act_dim` are the optional arguments of `Agent` with those names.
        """
        self._check_size("obs_dim", expected=obs_dim, size=spaces.flatdim(self.observations.space))
        self._check_size("act_dim", expected=act_dim, size=self.actions.outputs)

    def _check_size(self, name: str, expected: int | None, size: int) -> None:
        """Raise `InputError` unless the argument `name` is None, or is a size or a shape with `size` numbers."""
        if expected is not None and np.prod(expected) != size:
            raise InputError(f"{name} is {expected}, but the environment has {self}. Pass {size}, or leave it out.")

    # Copies.

    def snapshot(self) -> Snapshot:
        """These spaces as plain data, which `from_snapshot` takes."""
        snapshot: Snapshot = {
            "observation": space_snapshot(self.observations.space),
            "action": space_snapshot(self.actions.space),
            "has_masks": self.has_masks,
            "scaling": self.scaling,
        }
        if self.critic_only:
            snapshot["critic_only"] = list(self.critic_only)
        return snapshot

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "Spaces":
        """The spaces that a snapshot holds. One in an older format lacks some entries."""
        return cls(
            observation_space=space_from_snapshot(snapshot["observation"]),
            action_space=space_from_snapshot(snapshot["action"]),
            has_masks=snapshot.get("has_masks", False),
            scaling=snapshot.get("scaling", FIRST_SCALING),
            critic_only=snapshot.get("critic_only", ()),
        )

    def _with_scaling(self, scaling: int) -> "Spaces":
        """A copy under other rules of scaling."""
        return Spaces.from_snapshot(self.snapshot() | {"scaling": scaling})

    def _with_spaces(self, observation_space: Space[Any], action_space: Space[Any]) -> "Spaces":
        """A copy with two other spaces, and the same settings."""
        return Spaces(
            observation_space,
            action_space,
            has_masks=self.has_masks,
            scaling=self.scaling,
            critic_only=self.critic_only,
        )


def numbers_of(frames: Array) -> Array:
    """The [..., size] float32 numbers of some frames, or of states, whether or not those are records. It is a view."""
    return frames["numbers"] if frames.dtype.names else frames


def unusable(row: int, field: str, value: float) -> ReturnError:
    """The error for a number that cannot be learned from. `field` is its name, and `row` its environment's place."""
    if np.isnan(value):
        fault = "NaN"
    elif np.isinf(value):
        fault = "infinity"
    else:
        fault = f"{value:.3g}, too large for float32 sums"
    error = ReturnError(f"{field} is {fault}")
    error.row = row
    return error

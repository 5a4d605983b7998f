"""Action masks: which of the discrete choices an environment allows at this step.

A mask has three forms:

| Form     | Shape     | Holds |
|----------|-----------|-------|
| mask     | any       | what the environment gave: a flat row, or dicts and tuples like its action |
| flags    | [size]    | whether each choice is allowed. A binary switch has two choices, 0 and 1 |
| verdicts | [outputs] | for each of the actor's outputs: -1 if it is ruled out, 1 if it is forced, and otherwise 0 |

A group is the flags among which one choice is made: those of a categorical head, or the two of a switch.

A part is one Box, Discrete, MultiDiscrete or MultiBinary of the action space. A switch is one number of a MultiBinary.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space

from ppo.base import Array
from ppo.spaces.actions import ActionLayout, Part
from ppo.spaces.nesting import Keys, assembled, name_of, part_of
from ppo.spaces.observations import ObservationError

MASK_KEY = "action_mask"
"""The key of `info` under which an environment gives its mask."""
CERTAINTY = 1e9
"""The logit of a choice that is forced; its negative is that of one that is ruled out."""
ALWAYS_SET = -1
"""The index of one more flag, which `verdicts` puts after a mask's own, and which is always set."""


class MaskLayout:
    """How the masks of one action space are read into flags, and what those mean for the actor's outputs."""

    def __init__(self, actions: ActionLayout) -> None:
        self._actions = actions
        self.flags: dict[Part, slice] = {}
        """Where each discrete part's flags are."""
        self.size = 0
        """How many flags a mask has."""
        self.positive: Array = np.full(actions.outputs, ALWAYS_SET)
        """[outputs] indices: for each output, the flag that lets it be high: its choice made, or its switch 1."""
        self.negative: Array = np.full(actions.outputs, ALWAYS_SET)
        """[outputs] indices: for each output, the flag that lets it be low. Only a switch has one of its own."""

        group_starts: list[int] = []
        for part in actions.parts:
            if part.is_box:
                continue
            first = self.size
            if part.heads[0].kind == "bernoulli":
                self.size += 2 * part.size
                self.negative[part.outputs] = np.arange(first, self.size, 2)
                self.positive[part.outputs] = np.arange(first + 1, self.size, 2)
                group_starts += range(first, self.size, 2)
            else:
                for head in part.heads:
                    group_starts.append(self.size)
                    self.size += head.size
                self.positive[part.outputs] = np.arange(first, self.size)
            self.flags[part] = slice(first, self.size)
        self._group_starts = np.array(group_starts, int)

    def read(self, mask: Any) -> Array:
        """The [size] flags of one mask, which is flat or has the structure of the action.

        Raises `ObservationError` if the mask does not fit the action space, or leaves nothing to choose.
        """
        if self._is_nested(mask):
            flags_by_part = []
            for part, place in self.flags.items():
                own_mask = _mask_of_part(mask, part)
                flags_by_part.append(_checked_flags(own_mask, part.keys, size=place.stop - place.start))
            flags = np.concatenate(flags_by_part)
        else:
            flags = _checked_flags(mask, keys=(), size=self.size)
        # `reduceat` reduces each stretch of flags from one group's start to the next's.
        group_has_choice = np.logical_or.reduceat(flags, self._group_starts)
        if not group_has_choice.all():
            raise ObservationError("the action mask allows no action. End the episode there, or allow one")
        return flags

    def read_all(self, masks: Any) -> Array | None:
        """The [B, size] flags of an array with a flat mask in each row, with no work for each row.

        None for masks in any other form, or if `read` would refuse one of them.
        """
        if not isinstance(masks, np.ndarray) or masks.dtype == object or masks.size != len(masks) * self.size:
            return None
        rows = masks.reshape(len(masks), self.size)
        flags = rows != 0
        is_only_0_and_1 = (flags == rows).all()
        if is_only_0_and_1 and self.counts(flags).all():
            return flags
        return None

    def verdicts(self, flags: Array) -> Array:
        """[..., outputs] from [..., size] flags: -1 where an output is ruled out, 1 where it is forced, else 0."""
        always_set = np.ones((*flags.shape[:-1], 1), bool)
        flags = np.concatenate([flags, always_set], axis=-1, dtype=np.int8)
        # An output that may only be high gets 1 - 0, one that may only be low 0 - 1, and one that may be either 1 - 1.
        return flags[..., self.positive] - flags[..., self.negative]

    def counts(self, flags: Array) -> Array:
        """[..., groups] from [..., size] flags: how many choices each group allows."""
        return np.add.reduceat(flags.astype(int), self._group_starts, axis=-1)

    def random_action(self, space: Space[Any], flags: Array | None) -> Any:
        """An action drawn uniformly among those that [size] flags allow. None allows all.

        `space` is a seeded copy of the action space, whose generator makes the draws.
        """
        unmasked_action = space.sample()
        if flags is None or flags.all():
            return unmasked_action
        values = []
        for part in self._actions.parts:
            if part.is_box:
                values.append(part_of(unmasked_action, part.keys))
            else:
                choices = [space.np_random.choice(np.flatnonzero(group)) for group in self._groups_of(part, flags)]
                [value] = part.to_env(np.array([choices]))
                values.append(value)
        return assembled(space, iter(values))

    def _groups_of(self, part: Part, flags: Array) -> list[Array]:
        """The flags of each group of one discrete part, from the [size] flags of the whole action."""
        place = self.flags[part]
        groups = np.split(flags, self._group_starts[1:])
        starts_and_groups = zip(self._group_starts, groups, strict=True)
        return [group for start, group in starts_and_groups if place.start <= start < place.stop]

    def _is_nested(self, mask: Any) -> bool:
        """Whether a mask has the structure of a Dict or Tuple action, and is not one flat row."""
        return self._actions.is_nested and (isinstance(mask, Mapping) or _has_rows(mask))


def masked(outputs: Array, verdicts: Array) -> Array:
    """The actor's [..., outputs], with a huge logit where the verdict is 1, and a huge negative one where it is -1."""
    return np.where(verdicts, verdicts * np.float32(CERTAINTY), outputs)


def _mask_of_part(mask: Any, part: Part) -> Any:
    """The piece of a nested mask that belongs to one part of the action."""
    try:
        return part_of(mask, part.keys)
    except (LookupError, TypeError):
        raise ObservationError(f"{name_of(MASK_KEY, part.keys)} is missing. None allows all of its choices") from None


def _checked_flags(mask: Any, keys: Keys, size: int) -> Array:
    """The [size] flags of a mask, or of the piece of one that `keys` lead to. A mask of None allows every choice.

    Raises `ObservationError` unless it holds that many values, each of them 0 or 1.
    """
    if mask is None:
        return np.ones(size, bool)
    name = name_of(MASK_KEY, keys)
    try:
        flat = _flattened(mask)
    except (TypeError, ValueError):
        raise ObservationError(f"{name} is not made of flags") from None
    if flat.size != size:
        raise ObservationError(
            f"{name} has {flat.size} flags, not {size}: one for each discrete choice, and two for each binary switch"
        )
    if flat.dtype != bool and not ((flat == 0) | (flat == 1)).all():
        raise ObservationError(f"{name} holds other values than 0 and 1")
    return flat.astype(bool)


def _flattened(mask: Any) -> Array:
    """A mask's values in one row. A MultiDiscrete's may come as a row for each dimension, of different lengths."""
    if _has_rows(mask):
        return np.concatenate([_flattened(row) for row in mask])
    return np.ravel(mask)


def _has_rows(mask: Any) -> bool:
    """Whether a mask is a list or tuple that holds anything other than single numbers."""
    return isinstance(mask, tuple | list) and not all(map(np.isscalar, mask))

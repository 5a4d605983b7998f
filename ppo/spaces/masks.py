"""Action masks: which of the discrete choices an environment allows at this step.

A mask is read into one flat row of flags: one for each choice of a categorical head, and a pair, for 0 and
for 1, for each switch of a Bernoulli head. `verdicts` turns those into one number for each actor output.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.spaces.actions import ActionLayout, Part
from ppo.spaces.nesting import assembled, name_of, part_of
from ppo.spaces.observations import ObservationError

KEY = "action_mask"
CERTAINTY = 1e9
"""The logit of a choice that is forced; its negative is that of one that is ruled out."""


class MaskLayout:
    def __init__(self, actions: ActionLayout) -> None:
        self._actions = actions
        self.flags: dict[Part, slice] = {}
        """Where each discrete part's flags are."""
        self.size = 0
        groups, positive, negative = [], [], []
        for part in actions.parts:
            first = self.size
            for kind, size in () if part.is_box else part.heads:
                own = np.arange(self.size, self.size + (size if kind == "categorical" else 2 * size))
                groups += [own[0]] if kind == "categorical" else list(own[::2])
                positive.append(own if kind == "categorical" else own[1::2])
                negative.append(np.full(size, -1) if kind == "categorical" else own[::2])
                self.size += len(own)
            if part.is_box:
                positive.append(np.full(len(part.bounded), -1))
                negative.append(positive[-1])
            else:
                self.flags[part] = slice(first, self.size)
        self._groups = np.array(groups, int)
        # For each output, the flag that lets it be high and the one that lets it be low. -1 is always set.
        self.positive, self.negative = np.concatenate(positive), np.concatenate(negative)

    def read(self, mask: Any) -> Array:
        """The flags of a mask that is flat, or has the structure of the action."""
        if self._is_nested(mask):
            parts = [_flags(_own(mask, part), part, at.stop - at.start) for part, at in self.flags.items()]
            flags = np.concatenate(parts)
        else:
            flags = _flags(mask, None, self.size)
        if not np.logical_or.reduceat(flags, self._groups).all():
            raise ObservationError("the action mask allows no action. End the episode there, or allow one")
        return flags

    def read_all(self, masks: Any) -> Array | None:
        """The flags of an array with a flat mask in each row. None for anything else, or if `read` would object."""
        if not isinstance(masks, np.ndarray) or masks.dtype == object or masks.size != len(masks) * self.size:
            return None
        flags = masks.reshape(len(masks), self.size) != 0
        is_valid = (flags == masks.reshape(flags.shape)).all() and self.counts(flags).all()
        return flags if is_valid else None

    def verdicts(self, flags: Array) -> Array:
        """[..., outputs] from [..., size] flags: -1 where an output is ruled out, 1 where it is forced, else 0."""
        flags = np.concatenate([flags, np.ones((*flags.shape[:-1], 1), bool)], axis=-1, dtype=np.int8)
        return flags[..., self.positive] - flags[..., self.negative]

    def random_action(self, space: Any, flags: Array | None) -> Any:
        """A uniform draw among what is allowed, by the generator of `space`, a seeded copy of the action space."""
        drawn = space.sample()
        if flags is None or flags.all():
            return drawn
        parts = []
        for part in self._actions.parts:
            if part.is_box:
                parts.append(part_of(drawn, part.keys))
            else:
                picks = [space.np_random.choice(np.flatnonzero(group)) for group in self._groups_of(part, flags)]
                parts.append(part.to_env(np.array([picks]))[0])
        return assembled(space, iter(parts))

    def counts(self, flags: Array) -> Array:
        """[..., choices to make]: among how many each is made."""
        return np.add.reduceat(flags.astype(int), self._groups, axis=-1)

    def _groups_of(self, part: Part, flags: Array) -> Iterator[Array]:
        at = self.flags[part]
        for start, group in zip(self._groups, np.split(flags, self._groups[1:]), strict=True):
            if at.start <= start < at.stop:
                yield group

    def _is_nested(self, mask: Any) -> bool:
        if not self._actions.parts[0].keys:
            return False
        return isinstance(mask, Mapping) or (isinstance(mask, tuple | list) and not all(map(np.isscalar, mask)))


def masked(outputs: Array, verdicts: Array) -> Array:
    return np.where(verdicts, verdicts * np.float32(CERTAINTY), outputs)


def _own(mask: Any, part: Part) -> Any:
    try:
        return part_of(mask, part.keys)
    except (LookupError, TypeError):
        raise ObservationError(f"{name_of(KEY, part.keys)} is missing. None allows all of its choices") from None


def _flags(mask: Any, part: Part | None, size: int) -> Array:
    if mask is None:
        return np.ones(size, bool)
    name = name_of(KEY, part.keys if part else ())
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
    """A MultiDiscrete's mask may come as a row for each dimension, of different lengths."""
    if isinstance(mask, tuple | list) and not all(map(np.isscalar, mask)):
        return np.concatenate([_flattened(row) for row in mask])
    return np.ravel(mask)

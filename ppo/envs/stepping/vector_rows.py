"""A vector's rows as a batch, with no work for each row.

A row is one of the vector's environments, and is playing unless it waits for a reset. A frame is one row's observation
as arrays. A vector steps only as a whole, so `step` and `reach` ignore their `rows`.
"""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from ppo.base import Array, InputError, ReturnError, Snapshot
from ppo.envs.adapting.adapter import Env
from ppo.envs.adapting.attributes import Change, NoAttributeError
from ppo.envs.adapting.vector import Shown, Vector, VectorStep
from ppo.envs.adapting.vector_observations import rows_of
from ppo.envs.blaming import RowError, blame
from ppo.envs.source import EnvSource
from ppo.envs.stepping.batch import ALL, Step
from ppo.envs.stepping.real_batch import RealBatch, Seen
from ppo.spaces import Spaces

T = TypeVar("T")


class VectorRows(RealBatch):
    """The rows of one `VectorEnv`. It resets them itself, from the one seed that it is started with."""

    can_replay = False
    acts_together = True
    time_limit_remedy = "Give the vector an attribute max_episode_steps"

    def __init__(self, source: EnvSource, envs: Sequence[Env], spaces: Spaces) -> None:
        super().__init__(source, envs, spaces)
        self._vector: Vector = self.envs[0]
        self._shown: Shown
        """What every row showed after the last step, or at the start."""
        self._starts: Shown | None = None
        """The next episodes of the rows that the last step ended, if the vector has begun them already."""
        self._restarted_rows: list[int] = []
        """The rows that have gone on to those `_starts`."""

    def start(self, seeds: Iterable[int]) -> Array:
        """Reset the vector, which takes only the first seed, and return every row's first frame."""
        first_seed = next(iter(seeds))
        self._shown, is_resetting = _as_first_rows_fault(self._vector.start, first_seed)
        self._restarted_rows = []
        self.is_playing = ~is_resetting
        return self._frames(self._shown, self.size)

    def reset(self, rows: Array, seeds: Iterable[int]) -> Array:
        """The first frames of the episodes that the vector has begun by itself, or zeros if it has yet to.

        `rows` must be all those that the last step ended. The `seeds` are not used.
        """
        if self._starts is None:  # They will spend their next step on it.
            return np.zeros(len(rows), self.spaces.frame)
        self._restarted_rows = rows.tolist()
        self.is_playing[rows] = True
        return self._frames(self._starts, len(rows))

    @property
    def can_cut(self) -> bool:
        return self._vector.can_cut()

    def cut(self, rows: Array, seeds: Iterable[int]) -> Array:
        """Reset these rows now, and return their first frames. The `seeds` are not used."""
        return self._frames(_as_first_rows_fault(self._vector.cut, rows), len(rows))

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        moved: VectorStep = _as_first_rows_fault(self._vector.move, actions)
        self._shown = moved.reached
        self._starts = moved.starts
        self._restarted_rows = []
        self.is_playing = ~(moved.terminated | moved.truncated)
        frames = self._frames(moved.reached, self.size)
        skipped = np.flatnonzero(moved.is_skipped)
        return Step(frames, moved.rewards, moved.terminated, moved.truncated, moved.infos, skipped)

    def actions_for(self, samples: Array) -> Any:
        return self.spaces.actions.to_batch(samples)

    def joined(self, actions: Mapping[int, Any]) -> Any:
        """The playing rows' `actions`, given by row, as one batch of the vector's action space."""
        space = self._vector.action_space
        # A row that waits for its reset needs some valid action, which it ignores. Sampling that from a copy leaves the
        # space's own generator as it was.
        filler = None if len(actions) == self.size else copy.deepcopy(space).sample()
        by_row = [actions.get(row, filler) for row in range(self.size)]
        empty: Any = create_empty_array(space, self.size)
        return concatenate(space, by_row, empty)

    def action_of(self, actions: Any, row: int) -> Any:
        return rows_of(actions, row)

    def last_seen(self, row: int) -> Seen:
        """A row's raw observation and mask: from its new episode if `reset` has handed that out, else from the step."""
        shown = self._shown
        if self._starts is not None and row in self._restarted_rows:
            shown = self._starts
            row = self._restarted_rows.index(row)
        mask = None if shown.masks is None else shown.masks[row]
        return Seen(rows_of(shown.observations, row), mask)

    def reach(self, change: Change, rows: slice = ALL) -> list[Any]:
        return self._vector.reach(change)

    def stagger(self) -> None:
        """Have the first episodes cut at different times, if the vector has a method `ppo_stagger` for that."""
        with suppress(NoAttributeError):
            self._vector.reach(Change("call", "ppo_stagger", ((), {})))

    def saved(self) -> Snapshot | None:
        """The vector's own state for a checkpoint, or None if it has no `state_dict` and `load_state_dict`."""
        try:
            return _as_first_rows_fault(self._vector.saved)
        except RowError as error:
            raise blame(self.source.name, "in state_dict()", error, {}) from None

    def load(self, saved: Snapshot) -> bool:
        """Take up a state from `saved`. Returns False if the vector cannot load one, or has another size by now."""
        try:
            return _as_first_rows_fault(self._vector.load, saved)
        except RowError as error:
            raise blame(self.source.name, "in load_state_dict()", error, {}) from None

    def name_when_not_resumed(self) -> str:
        """How a message names this vector once its episodes could not be resumed, for either of the two reasons."""
        if self.saved() is None:
            return "a vector without state_dict and load_state_dict"
        return "a vector that has changed its size"

    def _frames(self, shown: Shown, count: int) -> Array:
        """The frames of the `count` rows that are `shown`."""
        frames = self.spaces.frames_of_batch(shown.observations, count)
        if shown.masks is None or not self.spaces.actions.has_choices:
            return frames
        return self.spaces.with_masks(frames, shown.masks)


def _as_first_rows_fault(method: Callable[..., T], *arguments: Any) -> T:
    """Call one of the vector's methods. Nothing tells which row raised an exception, so it counts as the first's."""
    try:
        return method(*arguments)
    except (InputError, ReturnError):
        raise
    except (Exception, SystemExit) as error:
        raise RowError(0) from error

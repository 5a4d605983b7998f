"""A vector's rows as a `Batch`, with no work for each row."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from ppo.base import Array, InputError, ReturnError
from ppo.envs.attributes import Change, NoAttributeError
from ppo.envs.batch import ALL, Step
from ppo.envs.blaming import RowError, as_bad_input
from ppo.envs.source import EnvSource
from ppo.envs.vector import Moves
from ppo.spaces import Spaces


class VectorRows:
    can_replay = False

    def __init__(self, source: EnvSource, spaces: Spaces) -> None:
        self._spaces, self._size = spaces, source.group_size
        with ExitStack() as stack, as_bad_input(source.name, kwargs=source.kwargs):
            self._vector: Any = source.make_many(1, stack)[0]
            self._closer = stack.pop_all()
        self._last: Moves | None = None

    def stagger(self) -> None:
        """Ask the vector to cut its first episodes at different times, if it can. This comes before the first reset."""
        with suppress(NoAttributeError):
            self._vector.reach(Change("call", "ppo_stagger", ((), {})))

    def reset(self, rows: Array, seeds: Iterable[int]) -> Array:
        """The first call resets them all, from one seed. Later ones name the rows that ended in the last step."""
        if self._last is None:
            return _blamed(self._vector.start, next(iter(seeds)))[0].frames(self._size, self._spaces)
        if self._last.starts is None:  # They will spend their next step on it.
            return np.zeros(len(rows), self._spaces.frame)
        return self._last.starts.frames(len(rows), self._spaces)

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        moves = self._last = _blamed(self._vector.move, actions)
        frames, skipped = moves.reached.frames(self._size, self._spaces), np.flatnonzero(moves.is_skipped)
        return Step(frames, moves.rewards, moves.terminated, moves.truncated, moves.infos, skipped)

    def saved(self) -> Any:
        return _blamed(self._vector.saved)

    def load(self, saved: Any) -> bool:
        return _blamed(self._vector.load, saved)

    def reach(self, change: Change, rows: slice = ALL) -> list[Any]:
        return self._vector.reach(change)

    def close(self) -> None:
        self._closer.close()


def _blamed(method: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return method(*arguments)
    except (InputError, ReturnError):
        raise
    except (Exception, SystemExit) as error:
        raise RowError(0) from error

"""Several environments stepped together, into frames."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, Protocol

import numpy as np

from ppo.base import Array, ReturnError
from ppo.envs.attributes import Change, reach, set_all
from ppo.envs.blaming import RowError, as_bad_input
from ppo.envs.columns import Infos
from ppo.envs.group import Starts
from ppo.envs.returns import Result
from ppo.envs.source import EnvSource
from ppo.spaces import KEY, Spaces

ALL = slice(None)


class Step(NamedTuple):
    """What came of one action in each of B environments. Nothing has been reset yet."""

    frames: Array
    rewards: Array
    terminated: Array
    truncated: Array
    infos: Infos
    skipped: Sequence[int] | Array = ()
    """Rows that ignored their action, because they were resetting or absent. Their frames are an episode's first."""


class Batch(Protocol):
    can_replay: bool
    """Whether one row can be seeded and stepped apart from the others."""

    def reset(self, rows: Array, seeds: Iterable[int]) -> Array:
        """Start an episode in each of these environments, and return their first frames. A seed is made when read."""

    def step(self, actions: Any, rows: slice = ALL) -> Step: ...

    def close(self) -> None: ...


class Reachable(Batch, Protocol):
    """Made of the real environments. A batched twin is not."""

    def reach(self, change: Change, rows: slice = ALL) -> list[Any]:
        """The result for each of these rows."""


class Singles:
    """Ordinary environments, stepped one after another or, if each has a process, all at once."""

    can_replay = True

    def __init__(self, source: EnvSource, count: int, spaces: Spaces) -> None:
        self._spaces, self._are_isolated = spaces, source.is_isolated
        with ExitStack() as stack, as_bad_input(source.name, kwargs=source.kwargs):
            self._envs: list[Any] = source.make_many(count, stack)
            self._closer = stack.pop_all()
        self._at_reset: list[dict[str, Any]] = [{} for _ in range(count)]

    def reset(self, rows: Array, seeds: Iterable[int]) -> Array:
        return _first_frames(_each(self._reset, rows, seeds), self._spaces)

    def _reset(self, row: int, seed: int) -> Any:
        set_all(self._envs[row], self._at_reset[row])
        return self._envs[row].reset(seed=seed)

    def reach(self, change: Change, rows: slice = ALL) -> list[Any]:
        if change.kind == "set at reset":
            for attributes in self._at_reset[rows]:
                attributes[change.name] = change.value
            return []
        return [reach(self._envs[row], change.for_rows([row]))[0] for row in range(len(self._envs))[rows]]

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        envs, results = self._envs[rows], []
        try:
            for env, action in zip(envs, actions, strict=True) if self._are_isolated else ():
                env.start_step(action)
            for env, action in zip(envs, actions, strict=True):
                results.append(env.result() if self._are_isolated else env.step(action))
        except (Exception, SystemExit) as error:
            raise RowError(len(results)) from error
        return _gather(results, self._spaces)

    def close(self) -> None:
        self._closer.close()


class Teams:
    """The agents of multi-agent worlds, side by side. A row that is not playing skips its steps."""

    can_replay = False

    def __init__(self, source: EnvSource, count: int, spaces: Spaces) -> None:
        self._spaces, self._size = spaces, source.group_size
        with ExitStack() as stack, as_bad_input(source.name, kwargs=source.kwargs):
            self._groups: list[Any] = source.make_many(count // self._size, stack)
            self._closer = stack.pop_all()
        self._seeds: dict[int, int] = {}
        """For each group's next reset."""
        self._playing = np.zeros(count, bool)
        self._starts: Starts = {}
        """Those that have come, and that the runner has yet to ask for."""

    def reset(self, rows: Array, seeds: Iterable[int]) -> Array:
        is_first, pairs = not self._seeds, list(zip(rows.tolist(), seeds, strict=True))
        self._seeds |= {row // self._size: seed for row, seed in reversed(pairs)}
        for index in range(len(self._groups)) if is_first else ():
            self._advance(index, None)
        return self._take_starts(rows.tolist())

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        results: dict[int, Result] = {}
        for index, playing in enumerate(self._playing.reshape(-1, self._size)):
            own = {row: actions[index * self._size + row] for row in np.flatnonzero(playing).tolist()}
            # A world that all its agents have left spends this step on a reset.
            results |= self._advance(index, own or None)
        count, stepped, skipped = len(self._playing), list(results), np.flatnonzero(~self._playing).tolist()
        flags = np.zeros(count, bool), np.zeros(count, bool)
        step = Step(np.zeros(count, self._spaces.frame), np.zeros(count), *flags, [], skipped)
        if results:
            with _rows_being(stepped):
                for whole, part in zip(step[:4], _gather(list(results.values()), self._spaces), strict=False):
                    whole[stepped] = part
        self._playing &= ~(step.terminated | step.truncated)
        step.frames[skipped] = self._take_starts(skipped)
        return step._replace(infos=[results[row][4] if row in results else {} for row in range(count)])

    def reach(self, change: Change, rows: slice = ALL) -> list[Any]:
        shares = np.arange(len(self._playing)).reshape(-1, self._size).tolist()
        return [
            one for group, own in zip(self._groups, shares, strict=True) for one in group.reach(change.for_rows(own))
        ]

    def close(self) -> None:
        self._closer.close()

    def _advance(self, index: int, actions: dict[int, Any] | None) -> dict[int, Result]:
        """Step a group or, with no `actions`, reset it."""
        group, first = self._groups[index], index * self._size
        try:
            results, starts = ({}, group.reset(seed=self._seeds[index])) if actions is None else group.step(actions)
        except (Exception, SystemExit) as error:
            raise RowError(first + next(iter(actions or ()), 0)) from error
        self._starts |= {first + row: start for row, start in starts.items()}
        return {first + row: result for row, result in results.items()}

    def _take_starts(self, rows: Sequence[int]) -> Array:
        """The first frames of those rows that can start now, and zeros for the others."""
        frames, ready = (
            np.zeros(len(rows), self._spaces.frame),
            [at for at, row in enumerate(rows) if row in self._starts],
        )
        with _rows_being(ready):
            frames[ready] = _first_frames([self._starts.pop(rows[at]) for at in ready], self._spaces)
        self._playing[[rows[at] for at in ready]] = True
        return frames


def _each(function: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
    results: list[Any] = []
    try:
        for given in zip(*arguments, strict=True):
            results.append(function(*given))
    except (Exception, SystemExit) as error:
        raise RowError(len(results)) from error
    return results


@contextmanager
def _rows_being(rows: Sequence[int]) -> Iterator[None]:
    """For work on only some rows: an error then names the row's place among them all."""
    try:
        yield
    except ReturnError as error:
        error.row = rows[error.row]
        raise


def _first_frames(starts: Sequence[tuple[Any, Any]], spaces: Spaces) -> Array:
    masks = [info.get(KEY) for _, info in starts] if spaces.actions.has_choices else ()
    return spaces.frames([observation for observation, _ in starts], masks)


def _gather(results: Sequence[Result], spaces: Spaces) -> Step:
    observations, rewards, terminated, truncated, infos = zip(*results, strict=True)
    # No action follows an episode's end, so a mask there may allow none.
    masks = [None if one[2] or one[3] else one[4].get(KEY) for one in results] if spaces.actions.has_choices else ()
    flags = np.array(terminated, bool), np.array(truncated, bool)
    return Step(spaces.frames(observations, masks), np.array(rewards, float).reshape(len(results)), *flags, infos)

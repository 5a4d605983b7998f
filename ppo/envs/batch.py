"""Several environments stepped together, into frames."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, Protocol

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from ppo.base import Array
from ppo.envs.source import EnvSource
from ppo.envs.vector import Rows, Shown
from ppo.spaces import KEY, Spaces

ALL = slice(None)


class Step(NamedTuple):
    """What came of one action in each of B environments. Nothing has been reset yet."""

    frames: Array
    rewards: Array
    terminated: Array
    truncated: Array
    infos: Sequence[Mapping[str, Any]]
    skipped: Sequence[int] = ()
    """Rows that ignored their action, and reset in place of stepping."""


class Batch(Protocol):
    can_replay: bool
    """Whether one row can be seeded and stepped apart from the others."""

    def reset(self, rows: Sequence[int], seeds: Sequence[int]) -> Array:
        """Start an episode in each of these environments, and return their first frames."""

    def step(self, actions: Any, rows: slice = ALL) -> Step: ...

    def close(self) -> None: ...


class Singles:
    """Ordinary environments, stepped one after another."""

    can_replay = True

    def __init__(self, source: EnvSource, count: int, spaces: Spaces) -> None:
        self._spaces = spaces
        with ExitStack() as stack:
            self._envs = [stack.enter_context(source.make()) for _ in range(count)]
            self._closer = stack.pop_all()

    def reset(self, rows: Sequence[int], seeds: Sequence[int]) -> Array:
        starts = [self._envs[row].reset(seed=seed) for row, seed in zip(rows, seeds, strict=True)]
        masks = [info.get(KEY) for _, info in starts] if self._spaces.actions.has_choices else ()
        return self._spaces.frames([observation for observation, _ in starts], masks)

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        results = [env.step(action) for env, action in zip(self._envs[rows], actions, strict=True)]
        return _gather(results, self._spaces)

    def close(self) -> None:
        self._closer.close()


class UsersVector:
    """A `VectorEnv`. It is seeded once, and its rows then follow its own generators."""

    can_replay = False

    def __init__(self, source: EnvSource, spaces: Spaces) -> None:
        self._vector, self._is_owned, self._spaces = source.create(), source.lent is None, spaces
        self._rows = Rows(self._vector)
        self._mode = self._rows.mode
        if self._mode is AutoresetMode.NEXT_STEP and type(self._vector) in (SyncVectorEnv, AsyncVectorEnv):
            self._mode = AutoresetMode.DISABLED  # These two reset single rows on request, which wastes no step.
        self._shown: Shown | None = None
        self._resetting: Sequence[int] = ()

    def reset(self, rows: Sequence[int], seeds: Sequence[int]) -> Array:
        if not self._shown:
            self._shown = self._rows.reset(seed=seeds[0])
        elif self._mode is AutoresetMode.DISABLED:
            self._shown = self._rows.reset(options={"reset_mask": np.isin(np.arange(self._vector.num_envs), rows)})
        elif self._mode is AutoresetMode.NEXT_STEP:
            self._resetting = rows
        observations, masks = ([field[row] for row in rows] for field in self._shown)
        return self._spaces.frames(observations, masks if self._spaces.has_masks and not self._resetting else ())

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        results, self._shown = self._rows.step(actions)
        skipped, self._resetting = self._resetting, ()
        return _gather(results, self._spaces)._replace(skipped=skipped)

    def close(self) -> None:
        if self._is_owned:
            self._vector.close()


def _gather(results: Sequence[tuple[Any, ...]], spaces: Spaces) -> Step:
    observations, rewards, terminated, truncated, infos = zip(*results, strict=True)
    # No action follows an episode's end, so a mask there may allow none.
    masks = [None if one[2] or one[3] else one[4].get(KEY) for one in results] if spaces.actions.has_choices else ()
    flags = _column(terminated, np.bool_), _column(truncated, np.bool_)
    return Step(spaces.frames(observations, masks), _column(rewards, np.float64), *flags, infos)


def _column(values: Sequence[Any], dtype: type[np.generic]) -> Array:
    try:
        return np.array(values, dtype).reshape(len(values))
    except ValueError:  # Some came as arrays of one number, and some bare.
        return np.array([np.asarray(value).item() for value in values], dtype)


def success_of(info: Mapping[str, Any]) -> bool | None:
    """What an episode's last `info` says of its success, if anything."""
    success = info.get("is_success", info.get("success"))
    return None if success is None else bool(success)

"""Several environments stepped together, on flat observations."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, Protocol

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from ppo.arrays import Array
from ppo.envs.observations import ObservationLayout
from ppo.envs.source import EnvSource
from ppo.envs.vector import autoreset_mode, rows_of, step_apart

ALL = slice(None)


class Step(NamedTuple):
    """What came of one action in each of B environments. Nothing has been reset yet."""

    states: Array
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
        """Start an episode in each of these environments, and return their first states."""

    def step(self, actions: Any, rows: slice = ALL) -> Step: ...

    def close(self) -> None: ...


class Singles:
    """Ordinary environments, stepped one after another."""

    can_replay = True

    def __init__(self, source: EnvSource, count: int, layout: ObservationLayout) -> None:
        self._layout = layout
        with ExitStack() as stack:
            self._envs = [stack.enter_context(source.make()) for _ in range(count)]
            self._closer = stack.pop_all()

    def reset(self, rows: Sequence[int], seeds: Sequence[int]) -> Array:
        starts = [self._envs[row].reset(seed=seed)[0] for row, seed in zip(rows, seeds, strict=True)]
        return _flatten(starts, self._layout)

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        results = [env.step(action) for env, action in zip(self._envs[rows], actions, strict=True)]
        return _gather(results, self._layout)

    def close(self) -> None:
        self._closer.close()


class UsersVector:
    """A `VectorEnv`. It is seeded once, and its rows then follow its own generators."""

    can_replay = False

    def __init__(self, source: EnvSource, layout: ObservationLayout) -> None:
        self._vector, self._is_owned, self._layout = source.create(), source.lent is None, layout
        self._mode = autoreset_mode(self._vector)
        if self._mode is AutoresetMode.NEXT_STEP and type(self._vector) in (SyncVectorEnv, AsyncVectorEnv):
            self._mode = AutoresetMode.DISABLED  # These two reset single rows on request, which wastes no step.
        self._shown: list[Any] = []
        self._resetting: Sequence[int] = ()

    def reset(self, rows: Sequence[int], seeds: Sequence[int]) -> Array:
        vector = self._vector
        if not self._shown:
            self._shown = rows_of(vector, vector.reset(seed=seeds[0])[0])
        elif self._mode is AutoresetMode.DISABLED:
            mask = np.isin(np.arange(vector.num_envs), rows)
            self._shown = rows_of(vector, vector.reset(options={"reset_mask": mask})[0])
        elif self._mode is AutoresetMode.NEXT_STEP:
            self._resetting = rows
        return _flatten([self._shown[row] for row in rows], self._layout)

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        results, self._shown = step_apart(self._vector, actions)
        skipped, self._resetting = self._resetting, ()
        return _gather(results, self._layout)._replace(skipped=skipped)

    def close(self) -> None:
        if self._is_owned:
            self._vector.close()


def _gather(results: Sequence[tuple[Any, ...]], layout: ObservationLayout) -> Step:
    observations, rewards, terminated, truncated, infos = zip(*results, strict=True)
    states = _flatten(observations, layout)
    return Step(
        states, _column(rewards, np.float64), _column(terminated, np.bool_), _column(truncated, np.bool_), infos
    )


def _flatten(observations: Sequence[Any], layout: ObservationLayout) -> Array:
    states = np.empty((len(observations), layout.size), np.float32)
    for row, observation in enumerate(observations):
        layout.write(observation, states[row])
    return states


def _column(values: Sequence[Any], dtype: type[np.generic]) -> Array:
    try:
        return np.array(values, dtype).reshape(len(values))
    except ValueError:  # Some came as arrays of one number, and some bare.
        return np.array([np.asarray(value).item() for value in values], dtype)


def success_of(info: Mapping[str, Any]) -> bool | None:
    """What an episode's last `info` says of its success, if anything."""
    success = info.get("is_success", info.get("success"))
    return None if success is None else bool(success)

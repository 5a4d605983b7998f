"""Several environments stepped together, on flat observations."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, Protocol

import numpy as np

from ppo.arrays import Array
from ppo.envs.observations import ObservationLayout
from ppo.envs.source import EnvSource

ALL = slice(None)


class Step(NamedTuple):
    """What came of one action in each of B environments. Nothing has been reset yet."""

    states: Array
    rewards: Array
    terminated: Array
    truncated: Array
    infos: Sequence[Mapping[str, Any]]


class Batch(Protocol):
    def reset(self, rows: Sequence[int], seeds: Sequence[int]) -> Array:
        """Start an episode in each of these environments, and return their first states."""

    def step(self, actions: Any, rows: slice = ALL) -> Step: ...

    def close(self) -> None: ...


class Singles:
    """Ordinary environments, stepped one after another."""

    def __init__(self, source: EnvSource, count: int, layout: ObservationLayout) -> None:
        self._layout = layout
        with ExitStack() as stack:
            self._envs = [stack.enter_context(source.make()) for _ in range(count)]
            self._closer = stack.pop_all()

    def reset(self, rows: Sequence[int], seeds: Sequence[int]) -> Array:
        starts = [self._envs[row].reset(seed=seed)[0] for row, seed in zip(rows, seeds, strict=True)]
        return self._flatten(starts)

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        results = [env.step(action) for env, action in zip(self._envs[rows], actions, strict=True)]
        observations, rewards, terminated, truncated, infos = zip(*results, strict=True)
        return Step(
            self._flatten(observations),
            _column(rewards, np.float64),
            _column(terminated, np.bool_),
            _column(truncated, np.bool_),
            infos,
        )

    def close(self) -> None:
        self._closer.close()

    def _flatten(self, observations: Sequence[Any]) -> Array:
        states = np.empty((len(observations), self._layout.size), np.float32)
        for observation, row in zip(observations, states, strict=True):
            self._layout.write(observation, row)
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

"""Ordinary environments as a batch, one to a row.

A row is one environment, or one agent. A frame is one row's observation as arrays: flat numbers, images and the action
mask.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from ppo.base import Array
from ppo.envs.adapting.adapter import Env
from ppo.envs.adapting.attributes import Change, reach, set_all
from ppo.envs.adapting.returns import Result
from ppo.envs.blaming import RowError
from ppo.envs.making.isolation import Isolated
from ppo.envs.source import EnvSource
from ppo.envs.stepping.batch import ALL, Step
from ppo.envs.stepping.gathering import first_frames, gathered
from ppo.envs.stepping.real_batch import RealBatch, Seen
from ppo.spaces import MASK_KEY, Spaces


class Singles(RealBatch):
    """Ordinary environments, stepped one after another or, if each has a process of its own, all at once."""

    def __init__(self, source: EnvSource, envs: Sequence[Env], spaces: Spaces) -> None:
        super().__init__(source, envs, spaces)
        self._are_isolated = isinstance(envs[0], Isolated)
        self._at_reset: list[dict[str, Any]] = [{} for _ in envs]
        """For each row, the attributes to set before each of its resets."""
        self._last_returned: list[tuple[Any, ...]] = [() for _ in envs]
        """What each row's `reset` or `step` last returned. Both begin with the observation and end with the info."""

    def reset(self, rows: Array, seeds: Iterable[int]) -> Array:
        """Reset these rows, and return their first frames. After an error, the count of starts is the row to blame."""
        starts: list[tuple[Any, Any]] = []
        try:
            for row, seed in zip(rows.tolist(), seeds, strict=True):
                set_all(self.envs[row], self._at_reset[row])
                self._last_returned[row] = self.envs[row].reset(seed=seed)
                starts.append(self._last_returned[row])
        except (Exception, SystemExit) as error:
            raise RowError(len(starts)) from error
        self.is_playing[rows] = True
        return first_frames(starts, self.spaces)

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        """Step these rows. After an error, the count of results so far is the row to blame."""
        envs = self.envs[rows]
        results: list[Result] = []
        try:
            if self._are_isolated:
                for env, action in zip(envs, actions, strict=True):
                    env.start_step(action)
                for env in envs:
                    results.append(env.result())
            else:
                for env, action in zip(envs, actions, strict=True):
                    results.append(env.step(action))
        except (Exception, SystemExit) as error:
            raise RowError(len(results)) from error
        self._last_returned[rows] = results
        step = gathered(results, self.spaces)
        self.is_playing[rows] = ~(step.terminated | step.truncated)
        return step

    def last_seen(self, row: int) -> Seen:
        observation, *_, info = self._last_returned[row]
        return Seen(observation, info.get(MASK_KEY))

    def reach(self, change: Change, rows: slice = ALL) -> list[Any]:
        """Read, set or call an attribute of each of these rows. "set at reset" is only noted, and has no results."""
        if change.kind == "set at reset":
            for attributes in self._at_reset[rows]:
                attributes[change.name] = change.value
            return []
        results = []
        for row in range(self.size)[rows]:
            results += reach(self.envs[row], change.for_rows([row]))
        return results

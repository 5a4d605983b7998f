"""Worlds of several agents as a batch, with a row for each agent.

A world is one PettingZoo environment, whose agents have successive rows. A row is playing while its agent is in an
episode. A frame is one observation as arrays.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ppo.base import Array, ReturnError
from ppo.envs.adapting.adapter import Env
from ppo.envs.adapting.attributes import Change
from ppo.envs.adapting.returns import Result
from ppo.envs.adapting.team import Starts
from ppo.envs.blaming import RowError
from ppo.envs.source import EnvSource
from ppo.envs.stepping.batch import ALL, Step
from ppo.envs.stepping.gathering import first_frames, gathered
from ppo.envs.stepping.real_batch import RealBatch, Seen
from ppo.spaces import MASK_KEY, Spaces


class Teams(RealBatch):
    """The agents of several worlds, side by side. An agent that is absent skips its steps.

    A world that all its agents have left spends the next step on its reset.
    """

    can_replay = False

    def __init__(self, source: EnvSource, envs: Sequence[Env], spaces: Spaces) -> None:
        super().__init__(source, envs, spaces)
        self._seeds: dict[int, int] = {}
        """The seed of each world's next reset."""
        self._joined: Starts = {}
        """The agents that have joined their world, and whose first frame has not been handed out yet."""
        self._last_seen: dict[int, Seen] = {}

    def start(self, seeds: Iterable[int]) -> Array:
        """Reset every world, and return each row's first frame, or zeros if its agent has not joined yet."""
        rows = list(range(self.size))
        self._note_seeds(rows, seeds)
        self._joined = {}
        self.is_playing[:] = False
        for world in range(self.worlds):
            self._reset_world(world)
        return self._take_starts(rows)

    def reset(self, rows: Array, seeds: Iterable[int]) -> Array:
        """Note the seeds, and return the first frames of those rows whose agents have joined again, else zeros.

        No world is reset here. `step` does that, once all the world's agents have left.
        """
        self._note_seeds(rows.tolist(), seeds)
        return self._take_starts(rows.tolist())

    @property
    def can_cut(self) -> bool:
        """An agent cannot start again while the others of its world go on."""
        return False

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        """Step each world that has a playing agent, and reset each of the others. `rows` is always all of them.

        A row that was not playing is `skipped`. If its agent has now joined, it shows its first frame and plays next.
        """
        skipped = np.flatnonzero(~self.is_playing).tolist()
        results: dict[int, Result] = {}
        for world, are_playing in enumerate(self.is_playing.reshape(self.worlds, -1)):
            if are_playing.any():
                results |= self._step_world(world, np.flatnonzero(are_playing).tolist(), actions)
            else:
                self._reset_world(world)

        step = self._spread(results, skipped)
        self.is_playing &= ~(step.terminated | step.truncated)
        step.frames[skipped] = self._take_starts(skipped)
        return step

    def last_seen(self, row: int) -> Seen:
        return self._last_seen[row]

    def reach(self, change: Change, rows: slice = ALL) -> list[Any]:
        """Read, set or call an attribute of every world, and return a result for each row. `rows` is not used."""
        results = []
        for env, own_rows in zip(self.envs, np.arange(self.size).reshape(self.worlds, -1), strict=True):
            results += env.reach(change.for_rows(own_rows.tolist()))
        return results

    def name_when_not_resumed(self) -> str:
        return "a multi-agent environment"

    def _note_seeds(self, rows: list[int], seeds: Iterable[int]) -> None:
        """Each world among these rows will be reset with the seed of the first of its rows here."""
        pairs = list(zip(rows, seeds, strict=True))
        for row, seed in reversed(pairs):
            self._seeds[row // self.rows_per_world] = seed

    def _reset_world(self, world: int) -> None:
        """Reset one world with its noted seed. Its agents wait in `_joined` until `_take_starts` lets them play."""
        first_row = world * self.rows_per_world
        try:
            starts = self.envs[world].reset(seed=self._seeds[world])
        except (Exception, SystemExit) as error:
            raise RowError(first_row) from error
        self._joined |= {first_row + agent: start for agent, start in starts.items()}

    def _step_world(self, world: int, agents: list[int], actions: Any) -> dict[int, Result]:
        """Step one world, in which these `agents` are playing. The `actions` and the results go by the batch's rows."""
        first_row = world * self.rows_per_world
        try:
            results, starts = self.envs[world].step({agent: actions[first_row + agent] for agent in agents})
        except (Exception, SystemExit) as error:
            raise RowError(first_row + agents[0]) from error
        self._joined |= {first_row + agent: start for agent, start in starts.items()}
        return {first_row + agent: result for agent, result in results.items()}

    def _spread(self, results: dict[int, Result], skipped: list[int]) -> Step:
        """The results of the rows that played, as a step of all rows in which the others hold zeros."""
        infos: list[Any] = [{} for _ in range(self.size)]
        for row, (observation, _, _, _, info) in results.items():
            infos[row] = info
            self._last_seen[row] = Seen(observation, info.get(MASK_KEY))
        step = Step(
            frames=np.zeros(self.size, self.spaces.frame),
            rewards=np.zeros(self.size),
            terminated=np.zeros(self.size, bool),
            truncated=np.zeros(self.size, bool),
            infos=infos,
            skipped=skipped,
        )
        if results:
            stepped = list(results)
            with _errors_naming(stepped):
                own = gathered(list(results.values()), self.spaces)
            step.frames[stepped] = own.frames
            step.rewards[stepped] = own.rewards
            step.terminated[stepped] = own.terminated
            step.truncated[stepped] = own.truncated
        return step

    def _take_starts(self, rows: list[int]) -> Array:
        """Let those of these rows play whose agents have joined. Returns their first frames, and zeros for the rest."""
        places = [place for place, row in enumerate(rows) if row in self._joined]
        starts = []
        for place in places:
            observation, info = self._joined.pop(rows[place])
            starts.append((observation, info))
            self._last_seen[rows[place]] = Seen(observation, info.get(MASK_KEY))
            self.is_playing[rows[place]] = True
        frames = np.zeros(len(rows), self.spaces.frame)
        with _errors_naming(places):
            frames[places] = first_frames(starts, self.spaces)
        return frames


@contextmanager
def _errors_naming(rows: Sequence[int]) -> Iterator[None]:
    """Around work on only these `rows`: a `ReturnError` about the i-th of them then names `rows[i]`."""
    try:
        yield
    except ReturnError as error:
        error.row = rows[error.row]
        raise

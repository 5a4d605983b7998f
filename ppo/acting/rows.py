"""One runner's environments: a batch, with the state and the episode that each of its rows is in.

A row is one place in the batch: an environment, or one agent. A frame is one observation as arrays, and a state is all
that the networks read at one step: the latest frames, and any memory.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ppo.acting.task import Task
from ppo.base import Array, InputError, ReturnError, RunError, Stream, derive
from ppo.base.blow_ups import keep_mujoco_log_off_disk
from ppo.base.processes import heartbeat
from ppo.envs import ALL, Change, RowError, Step, blame, seed_globals, successes_in


class Rows:
    """Resets and steps B rows. It gives each episode its seed, and turns a fault into an error that says where."""

    def __init__(self, task: Task, env_ids: Sequence[int]) -> None:
        """`env_ids` are these rows' numbers among all of the run's."""
        self.task = task
        self.env_ids = list(env_ids)
        seed_globals(derive(task.seed, Stream.GLOBALS, env_ids[0]))
        self.batch = task.batching.make(task.source, len(env_ids), task.spaces)
        keep_mujoco_log_off_disk()
        self.states = np.zeros(len(env_ids), task.states.dtype)
        """[B]: what the networks are to read next."""
        self.episode_numbers = np.zeros(len(env_ids), np.int64)
        """[B]: how many episodes each row has begun before its present one."""
        self._clock = 0
        """How many steps have been taken."""
        self._episode_began = np.zeros(len(env_ids), np.int64)
        """[B]: the clock when each row's episode began. It serves only to say where an error happened."""

    def __len__(self) -> int:
        return len(self.env_ids)

    def start(self) -> None:
        """Reset every row for the first time."""
        self._begin(np.arange(len(self)), lambda _, seeds: self.batch.start(seeds))

    def reset(self, rows: Sequence[int] | Array) -> None:
        """Start in each of these rows the episode that `episode_numbers` names."""
        self._begin(np.asarray(rows), self.batch.reset)

    def cut(self, rows: Array) -> None:
        """Reset these rows in the middle of their episodes. The batch must be one that `can_cut`."""
        self._begin(rows, self.batch.cut)

    def step(self, samples: Array, memories: dict[str, Array], rows: slice = ALL) -> Step:
        """Take the policy's [B, width] samples, and move the states on. `memories` are the networks' next ones.

        Only a resume, which plays an episode's actions again, steps just some `rows`. No row is reset here.
        """
        self._clock += 1
        try:
            step = self.batch.step(self.batch.actions_for(samples), rows)
            self.task.spaces.check_finite(step.frames, step.rewards)
        except (ReturnError, RowError) as error:
            raise self._blame((rows.start or 0) + error.row, error) from None
        heartbeat()  # In a worker, this tells the trainer that it has not hung.

        layout = self.task.states
        if rows is ALL:  # Rebinding avoids copying the states at every step.
            self.states = layout.following(self.states, step.frames, memories)
        else:
            self.states[rows] = layout.following(self.states[rows], step.frames, memories)
        if len(step.skipped):  # These were resetting or absent, and now show an episode's first frame.
            self.states[step.skipped] = layout.first(step.frames[step.skipped])
            self._episode_began[step.skipped] = self._clock
        return step

    def successes(self, step: Step, ended: Array) -> Array:
        """What the rows that `ended` in this step say of their success: from 0 to 1, or NaN."""
        try:
            return successes_in(step.infos, ended)
        except ReturnError as error:
            raise self._blame(ended[error.row], error) from None

    def set_lengths(self, lengths: Sequence[int] | int, rows: slice = ALL) -> None:
        """Note that these rows' episodes are this many steps long by now, as they are after a resume."""
        self._episode_began[rows] = self._clock - np.asarray(lengths)

    def reach(self, change: Change, rows: slice = ALL) -> list[Any]:
        """Read, set or call an attribute of these rows' environments, and return a result for each."""
        try:
            return self.batch.reach(change.for_rows(self.env_ids), rows)
        except InputError:
            raise
        except Exception as error:
            raise blame(self.task.source.name, f"in {change.name}", error, {}) from None

    def _begin(self, rows: Array, reset: Callable[[Array, Iterator[int]], Array]) -> None:
        """Start an episode in each of these rows. `reset` takes the rows and their seeds, and returns their frames."""
        self._episode_began[rows] = self._clock
        seeds = self._seeds(rows)
        try:
            frames = reset(rows, seeds)
            self.task.spaces.check_finite(frames)
        except (ReturnError, RowError) as error:
            raise self._blame(rows[error.row], error) from None
        self.states[rows] = self.task.states.first(frames)

    def _seeds(self, rows: Array) -> Iterator[int]:
        """The seed of each row's episode. Each is made only when it is read, since some batches read few."""
        for row in rows:
            yield derive(self.task.seed, Stream.EPISODES, self.env_ids[row], int(self.episode_numbers[row]))

    def _blame(self, row: int, error: Exception) -> RunError:
        """The error that ends the run, for a fault of this row's environment."""
        source = self.task.source
        steps = self._clock - self._episode_began[row]
        moment = f"step {steps}" if steps else "the reset"
        place = f"at {moment} of its episode {self.episode_numbers[row] + 1}"
        return blame(f"{source.name} (environment {self.env_ids[row]})", place, error, source.kwargs)

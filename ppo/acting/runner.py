"""The acting loop: one group of environments, one rollout at a time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ppo.acting.episodes import MAX_REPLAY_STEPS, Ongoing
from ppo.acting.exploring import Exploration
from ppo.acting.journal import BEFORE_ALL, Entry, Journal
from ppo.base import Array, InputError, ReturnError, RunError, Stream, derive, machine
from ppo.base.blow_ups import keep_mujoco_log_off_disk
from ppo.base.processes import heartbeat
from ppo.envs import (
    ALL,
    Batching,
    Change,
    EnvSource,
    InfoSums,
    RowError,
    Step,
    blame,
    blown_up_rows,
    plain,
    seed_globals,
    successes_in,
    without_rows,
)
from ppo.memory import Rollout
from ppo.policy import Policy, StateLayout
from ppo.spaces import Spaces

INCOMPLETE_STATE = "the vector's state_dict() leaves out something that its steps depend on, such as a generator"


@dataclass(frozen=True)
class Task:
    """What every runner of a run has in common."""

    source: EnvSource
    spaces: Spaces
    states: StateLayout
    seed: int
    exploration: Exploration
    batching: Batching
    repeats: bool = True
    """False if the environment is known not to repeat, so that no episode can be replayed."""
    log_info: bool | tuple[str, ...] = True
    workers: int = 0


class Request(NamedTuple):
    """The arguments of `Runner.collect`."""

    policy: Policy
    steps: int
    number: int
    at_reset: Mapping[str, Any] | None = None


class Runner:
    def __init__(self, task: Task, env_ids: Sequence[int]) -> None:
        self._task, self._env_ids, self._ids = task, list(env_ids), np.array(env_ids)
        seed_globals(derive(task.seed, Stream.GLOBALS, env_ids[0]))
        self._batch = task.batching.make(task.source, len(env_ids), task.spaces)
        keep_mujoco_log_off_disk()
        self._states = np.zeros(len(env_ids), task.states.dtype)
        self._episodes = np.zeros(len(env_ids), np.int64)
        """The number of the episode that each environment is playing."""
        self._clock, self._began = 0, np.zeros(len(env_ids), np.int64)
        """Steps so far, and that count when each episode began. They say where an error happened."""

    def start(self, episodes: Sequence[Ongoing], journal: Journal | None = None) -> set[str]:
        """Replay these episodes up to where they were. Returns the reasons why any had to start afresh instead."""
        self._episodes[:] = [episode.number for episode in episodes]
        entries, now, rows = journal.entries if journal else [], journal.now if journal else 0, range(len(episodes))
        self._repeat([entry for entry in entries if entry.time == BEFORE_ALL])
        entries = [entry for entry in entries if entry.time != BEFORE_ALL]
        if not self._batch.can_replay:
            return self._start_together(episodes, entries, now)
        during: list[list[Entry]] = [[] for _ in rows]
        for row, episode in enumerate(episodes if entries else ()):
            began = now - episode.length if episode.state is not None else now + 1
            self._repeat([entry for entry in entries if entry.time < began], slice(row, row + 1), is_fresh=True)
            during[row] = [Entry(time - began, change) for time, change in entries if time >= began]
        self._reset(rows)
        reasons = {row: reason for row in rows if (reason := self._replay(row, episodes[row], during[row]))}
        self._began[:] = [self._clock - episode.length for episode in episodes]
        for row in rows:
            self._repeat(during[row], slice(row, row + 1))
        if reasons:
            self._episodes[list(reasons)] += 1
            self._reset(list(reasons))
        return set(reasons.values())

    def _start_together(self, episodes: Sequence[Ongoing], entries: list[Entry], now: int) -> set[str]:
        """A vector takes up the state that it saved, if it can. Otherwise every row starts afresh."""
        were_playing, saved = [episode.state is not None for episode in episodes], episodes[0].saved
        self._episodes += were_playing
        self._repeat([entry for entry in entries if entry.change.kind != "call"])
        self._batch.stagger()
        self._reset(range(len(episodes)), is_first=True)
        self._repeat([entry for entry in entries if entry.time < now])
        is_loaded = saved is not None and self._batch.load(saved)
        self._repeat([entry for entry in entries if entry.time >= now])
        if not is_loaded:
            self._batch.saved()  # A state that cannot be stored is so refused before any training.
            return {f"{self._batch.name_when_not_resumed()} cannot be replayed"} if any(were_playing) else set()
        self._episodes -= were_playing
        self._states[:] = [episode.state for episode in episodes]
        self._began[:] = [self._clock - episode.length for episode in episodes]
        return set() if self._task.repeats else {INCOMPLETE_STATE}

    def collect(self, policy: Policy, steps: int, number: int, at_reset: Mapping[str, Any] | None = None) -> Rollout:
        """Play `steps` steps in each environment. The rollout's `number` fixes its noise.

        `at_reset` are attributes for each environment to take when it is next reset.
        """
        self._repeat([Entry(0, Change("set at reset", *item)) for item in (at_reset or {}).items()])
        task, info = self._task, InfoSums(len(self._env_ids), self._task.log_info)
        rollout = Rollout(steps, len(self._env_ids), task.states.dtype, task.spaces.actions.width)
        rollout.env_ids[:], rollout.episode_numbers[:] = self._ids, self._episodes
        noise = task.exploration.noise(policy, task.seed, self._env_ids, number, steps)
        outputs, kept = np.empty_like(noise), dict[str, Array]()

        for t in range(steps):
            rollout.states[t] = self._states
            outputs[t] = own = policy.outputs(self._states, kept, together=self._batch.acts_together)
            rollout.actions[t] = samples = policy.sample(own + noise[t])
            step = self._step(samples)
            self._states = task.states.following(self._states, step.frames, kept)
            rollout.rewards[t], rollout.terminated[t] = step.rewards, step.terminated
            rollout.dones[t] = dones = step.terminated | step.truncated
            ended = dones.nonzero()[0]
            broken = blown_up_rows(step.infos, ended)
            info.add(without_rows(step.infos, broken, len(dones)))
            if len(broken):
                rollout.is_real[t, broken] = False
                rollout.rewards[t, broken] = 0
            if len(rows := step.skipped):
                rollout.is_real[t, rows], rollout.rewards[t, rows], self._began[rows] = False, 0, self._clock
                self._states[rows] = task.states.first(step.frames[rows])
            if len(ended):
                self._end_episodes(ended, step, rollout, t)

        rollout.log_probs[:] = policy.log_prob(outputs, rollout.actions)
        rollout.last_states[:], rollout.info = self._states, info.totals()
        rollout.can_replay, saved = self._batch.can_replay, self._batch.saved()
        rollout.saved = {} if saved is None else {self._env_ids[0]: saved}
        return rollout if len(rollout) else self.collect(policy, steps, number)  # It held nothing but resets.

    def reach(self, change: Change) -> list[Any] | Exception:
        """A result for each environment. An error is returned, since it is no reason to replace a worker."""
        try:
            return self._reach(change, ALL)
        except (InputError, RunError) as error:
            return error

    def close(self) -> None:
        self._batch.close()

    def _reach(self, change: Change, rows: slice) -> list[Any]:
        try:
            return self._batch.reach(change.for_rows(self._env_ids), rows)
        except InputError:
            raise
        except Exception as error:
            raise blame(self._task.source.name, f"in {change.name}", error, {}) from None

    def _repeat(self, entries: Sequence[Entry], rows: slice = ALL, is_fresh: bool = False) -> None:
        """A method that was called on an environment in use may fail on one that `is_fresh`, and has had no reset."""
        for _, change in entries:
            if is_fresh and change.kind == "call":
                self._reset(range(len(self._env_ids))[rows])
                is_fresh = False
            self._reach(change, rows)

    def _end_episodes(self, rows: Array, step: Step, rollout: Rollout, t: int) -> None:
        if len(cut := rows[~step.terminated[rows]]):
            rollout.cuts.append((t, cut, self._states[cut]))
        try:
            rollout.successes[t, rows] = successes_in(step.infos, rows)
        except ReturnError as error:
            self._blame(rows[error.row], error)
        self._episodes[rows] += 1
        self._reset(rows)

    def _replay(self, row: int, episode: Ongoing, changes: list[Entry]) -> str | None:
        """`changes` are timed from the episode's start. Those that have been repeated are taken out."""
        if episode.length > MAX_REPLAY_STEPS:
            return f"an episode of over {MAX_REPLAY_STEPS:,} steps is too long to replay"
        unrepeatable = "the environment does not repeat from its seed and actions"
        if not self._task.repeats and episode.state is not None:
            return unrepeatable
        own, layout, score, self._began[row] = slice(row, row + 1), self._task.states, 0.0, self._clock
        for time, sample in enumerate(sample for chunk in episode.actions for sample in chunk):
            while changes and changes[0].time <= time:
                self._repeat([changes.pop(0)], own)
            step = self._step(sample[None], own)
            self._states[own] = layout.following(self._states[own], step.frames, {})
            score += step.rewards[0]
            if step.terminated[0] or step.truncated[0]:
                return unrepeatable
        if not math.isclose(score, episode.score, rel_tol=1e-9, abs_tol=1e-9):
            return unrepeatable
        if episode.state is not None:
            if not layout.look_alike(self._states[row, ...], episode.state):
                return unrepeatable
            self._states[row] = episode.state
        return None

    def _reset(self, which: Sequence[int] | Array, is_first: bool = False) -> None:
        rows = np.asarray(which)
        seeds = (derive(self._task.seed, Stream.EPISODES, self._env_ids[row], int(self._episodes[row])) for row in rows)
        self._began[rows] = self._clock
        try:
            frames = self._batch.start(seeds) if is_first else self._batch.reset(rows, seeds)
            self._task.spaces.check_finite(frames)
        except (ReturnError, RowError) as error:
            self._blame(rows[error.row], error)
        self._states[rows] = self._task.states.first(frames)

    def _step(self, samples: Array, rows: slice = slice(None)) -> Step:
        self._clock += 1
        try:
            step = self._batch.step(self._batch.actions_for(samples), rows)
            self._task.spaces.check_finite(step.frames, step.rewards)
        except (ReturnError, RowError) as error:
            self._blame((rows.start or 0) + error.row, error)
        heartbeat()
        return step

    def _blame(self, row: int, error: Exception) -> NoReturn:
        source, step = self._task.source, self._clock - self._began[row]
        place = f"at {f'step {step}' if step else 'the reset'} of its episode {self._episodes[row] + 1}"
        raise blame(f"{source.name} (environment {self._env_ids[row]})", place, error, source.kwargs) from None


class RemoteRunner(Runner):
    """In a worker. Its answers hold none of the user's classes, which the trainer may be unable to load."""

    def __init__(self, task: Task, env_ids: Sequence[int]) -> None:
        machine.sharers = max(task.workers, 1)
        super().__init__(task, env_ids)

    def reach(self, change: Change) -> list[Any] | Exception:
        answer = super().reach(change)
        if isinstance(answer, Exception):
            return answer if isinstance(answer, InputError) else RunError(str(answer))
        return plain(answer)

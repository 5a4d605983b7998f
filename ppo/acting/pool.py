"""Collect in workers, and replace one that crashes or hangs, a bounded number of times."""

import itertools
import queue
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ppo.acting.episodes import EpisodeTracker, Ongoing
from ppo.acting.ray_workers import RayWorker, connected
from ppo.acting.runner import INCOMPLETE_STATE, RemoteRunner, Request, Task
from ppo.acting.users_code import UsersCode
from ppo.base import RunError
from ppo.base.processes import START_SECONDS, Process, stop_all
from ppo.config import Config
from ppo.envs import Change
from ppo.memory import Rollout
from ppo.policy import Policy

Notify = Callable[..., None]
"""Takes a line for the user and, optionally, detail for the run's log."""

MAX_FAILURES_IN_A_ROW = 3


@dataclass
class _Seat:
    """One share of the environments, and whichever worker runs it now."""

    env_ids: list[int]
    worker: Process | RayWorker
    request: Request | None = None
    change: Change | None = None
    """One that it has yet to answer. The `answer` follows."""
    answer: Any = None
    heard_at: float = 0.0
    has_started: bool = False
    failures: int = 0


class Pool:
    def __init__(self, task: Task, config: Config, tracker: EpisodeTracker, notify: Notify) -> None:
        """The `tracker` is read again when a worker is replaced, so the caller keeps it current."""
        self._task, self._config, self._tracker, self._notify = task, config, tracker, notify
        episodes = tracker.ongoing
        self._replies: queue.SimpleQueue[tuple[Process | RayWorker | None, str, Any]] = queue.SimpleQueue()
        self._restarts = 0
        self._reported: set[str] = set()
        self._seats: list[_Seat] = []
        with ExitStack() as stack:
            if config.ray_address:
                self._code = UsersCode(task.source)
                stack.enter_context(connected(config.ray_address))
            stack.callback(lambda: stop_all([seat.worker for seat in self._seats]))
            groups = np.arange(len(episodes)).reshape(-1, task.batching.rows_per_copy)
            for share in np.array_split(groups, config.num_workers):
                env_ids = share.ravel().tolist()
                self._seats.append(_Seat(env_ids, self._start(env_ids, [episodes[i] for i in env_ids])))
            self._closer = stack.pop_all()

    def __len__(self) -> int:
        return len(self._seats)

    def collect(self, policy: Policy, steps: int, number: int, at_reset: Mapping[str, Any] | None = None) -> Rollout:
        """Every worker plays the same policy, and we wait for them all."""
        for index in range(len(self)):
            self.submit(index, Request(policy, steps, number, at_reset))
        parts = dict(itertools.islice(filter(None, iter(self.next_rollout, ...)), len(self)))
        return Rollout.joined([parts[index] for index in sorted(parts)])

    def reach(self, change: Change) -> list[Any] | Exception:
        self.submit_change(change)
        while (answers := self.answers()) is None:
            self.next_rollout()
        return answers

    def submit_change(self, change: Change) -> None:
        """A worker that is collecting ends its share first. `next_rollout` returns None at each answer."""
        for seat in self._seats:
            seat.change, seat.heard_at = change, seat.heard_at if seat.request else time.monotonic()
            seat.worker.send("reach", change)

    def answers(self) -> list[Any] | Exception | None:
        """To the last change, once every worker has given its own."""
        if any(seat.change for seat in self._seats):
            return None
        errors = [seat.answer for seat in self._seats if isinstance(seat.answer, Exception)]
        return errors[0] if errors else [one for seat in self._seats for one in seat.answer]

    def submit(self, index: int, request: Request) -> None:
        seat = self._seats[index]
        seat.request, seat.heard_at = request, time.monotonic()
        seat.worker.send("collect", *request)

    def last_heard(self, index: int) -> float:
        return self._seats[index].heard_at

    def wake(self) -> None:
        """Make `next_rollout` return None. Any thread may call this."""
        self._replies.put((None, "wake", None))

    def next_rollout(self) -> tuple[int, Rollout] | None:
        """Wait for any worker's answer, and return it with the worker's index."""
        while True:
            if self._replies.empty():  # A worker whose reply we have yet to read is not hung.
                self._replace_the_hung()
            try:
                worker, kind, content = self._replies.get(timeout=0.2)
            except queue.Empty:
                pass
            else:
                if worker is None:
                    return None
                for index, seat in enumerate(self._seats):
                    if seat.worker is worker and self._hear(seat, kind, content):
                        return index, content

    def close(self) -> None:
        self._closer.close()

    def _hear(self, seat: _Seat, kind: str, content: Any) -> bool:
        """Act on a reply. Returns whether it is a rollout."""
        seat.heard_at = time.monotonic()
        if kind == "fault":
            raise content
        if kind == "crash":
            self._replace(seat, "crashed", content)
        elif kind == "start":
            seat.has_started = True
            report_fresh_starts(content - self._reported, self._notify)
            self._reported |= content
        elif kind == "collect":
            seat.request, seat.failures = None, 0
        elif kind == "reach":
            seat.change, seat.answer = None, content
            self.wake()
        return kind == "collect"

    def _replace_the_hung(self) -> None:
        timeout = self._config.worker_timeout
        for seat in self._seats if timeout else ():
            assert timeout
            allowed = timeout + START_SECONDS * (not seat.has_started)
            if (seat.request or seat.change) and time.monotonic() - seat.heard_at > allowed:
                self._replace(seat, f"hung past WORKER_TIMEOUT ({timeout:g} s)", seat.worker.stack())

    def _replace(self, seat: _Seat, what: str, trace: str) -> None:
        seat.worker.stop()
        seat.failures += 1
        name, limit = f"worker {self._seats.index(seat)}", self._config.max_worker_restarts
        if seat.failures >= MAX_FAILURES_IN_A_ROW:
            raise RunError(f"{name} {what}, its failure number {seat.failures} in a row.\n{trace.rstrip()}\n")
        if self._restarts >= limit:
            raise RunError(f"{name} {what}, and MAX_WORKER_RESTARTS ({limit}) is spent.\n{trace.rstrip()}\n")
        self._restarts += 1
        cause = f": {trace.strip().splitlines()[-1]}" if what == "crashed" else ""
        self._notify(f"Warning: {name} {what}{cause}. Replacing it ({self._restarts} of at most {limit}).", trace)
        # Replaying leaves the run just as it would have been. If that fails too, the episode may be the cause.
        episodes = self._tracker.ongoing[seat.env_ids[0] : seat.env_ids[-1] + 1]
        if seat.failures > 1 or self._config.max_policy_lag:  # A worker that runs ahead was beyond these episodes.
            episodes = [episode.abandoned(self._restarts) for episode in episodes]
        seat.worker, seat.has_started = self._start(seat.env_ids, episodes), False
        if seat.change:
            seat.heard_at = time.monotonic()
            seat.worker.send("reach", seat.change)
        if seat.request:
            self.submit(self._seats.index(seat), seat.request)

    def _start(self, env_ids: list[int], episodes: Sequence[Ongoing]) -> Process | RayWorker:
        if self._config.ray_address:
            return RayWorker(self._code, (self._task, env_ids, episodes, self._tracker.journal), self._replies.put)
        worker = Process(partial(RemoteRunner, self._task, env_ids), self._replies.put)
        worker.send("start", episodes, self._tracker.journal)
        return worker


def report_fresh_starts(reasons: set[str], notify: Notify) -> None:
    if INCOMPLETE_STATE in reasons:
        notify(f"The run goes on, but not exactly: {INCOMPLETE_STATE}.")
    elif reasons:
        notify(f"Starting fresh episodes, because {' and '.join(sorted(reasons))}. The run goes on, but not exactly.")

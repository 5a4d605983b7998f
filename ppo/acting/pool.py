"""Collect in workers, and replace one that crashes or hangs, a bounded number of times.

A worker's share is the environments that it runs, and their part of a rollout. A change reads, sets or calls an
attribute of every environment. The tracker knows each episode in progress, so that a new worker can replay it from its
seed and actions.
"""

import queue
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ppo.acting.episodes import EpisodeTracker, Ongoing
from ppo.acting.ray_workers import RayWorker, Setup, connected
from ppo.acting.replaying import INCOMPLETE_STATE
from ppo.acting.runner import RemoteRunner
from ppo.acting.staggering import Cuts
from ppo.acting.task import Request, Task
from ppo.acting.users_code import UsersCode
from ppo.base import RunError
from ppo.base.processes import START_SECONDS, Process, stop_all
from ppo.config import Config
from ppo.envs import Change
from ppo.memory import Rollout
from ppo.policy import Policy

Notify = Callable[..., None]
"""Takes a line for the user and, optionally, detail for the run's log."""

Worker = Process | RayWorker

MAX_FAILURES_IN_A_ROW = 3
"""A share of the environments that has cost this many workers, with no rollout in between, ends the run."""
POLL_SECONDS = 0.2
"""How often the pool looks for hung workers while it waits."""


@dataclass
class _Seat:
    """One share of the environments, and whichever worker runs it now."""

    env_ids: list[int]
    worker: Worker
    request: Request | None = None
    """The rollout that the worker has yet to deliver."""
    change: Change | None = None
    """The change that the worker has yet to answer."""
    answer: Any = None
    """Its answer to the last change: a result for each environment, or an error."""
    heard_at: float = 0.0
    """When the worker last gave a sign of life, or was given work while idle."""
    has_started: bool = False
    failures: int = 0
    """How many workers have failed in this seat since its last rollout."""


class Pool:
    """Workers that each run a share of the environments. Their replies all come through one queue."""

    def __init__(self, task: Task, config: Config, tracker: EpisodeTracker, notify: Notify) -> None:
        """The `tracker` is read again when a worker is replaced, so the caller keeps it current."""
        self._task = task
        self._config = config
        self._tracker = tracker
        self._notify = notify
        self._replies: queue.SimpleQueue[tuple[Worker | None, str, Any]] = queue.SimpleQueue()
        self._restarts = 0
        self._reported_reasons: set[str] = set()
        self._seats: list[_Seat] = []

        episodes = tracker.ongoing
        # The agents of one environment each have an id, and must stay in one worker.
        ids_by_copy = np.arange(len(episodes)).reshape(-1, task.batching.rows_per_copy)
        with ExitStack() as stack:
            if config.ray_address:
                self._code = UsersCode(task.source)
                stack.enter_context(connected(config.ray_address))
            stack.callback(lambda: stop_all([seat.worker for seat in self._seats]))
            for share in np.array_split(ids_by_copy, config.num_workers):
                env_ids = share.ravel().tolist()
                worker = self._start_worker(env_ids, [episodes[env_id] for env_id in env_ids])
                self._seats.append(_Seat(env_ids, worker))
            self._closer = stack.pop_all()

    def __len__(self) -> int:
        return len(self._seats)

    def collect(
        self,
        policy: Policy,
        steps: int,
        number: int,
        at_reset: Mapping[str, Any] | None = None,
        cuts: Cuts | None = None,
    ) -> Rollout:
        """Have every worker play the same policy, wait for them all, and join their shares in order."""
        for index in range(len(self)):
            self.submit(index, Request(policy, steps, number, at_reset, cuts))
        shares: dict[int, Rollout] = {}
        while len(shares) < len(self):
            reply = self.next_rollout()
            if reply:
                index, share = reply
                shares[index] = share
        return Rollout.joined([shares[index] for index in sorted(shares)])

    def reach(self, change: Change) -> list[Any] | Exception:
        """Carry out a change in every worker. Returns a result for each environment, or the first error."""
        self.submit_change(change)
        while True:
            answers = self.answers()
            if answers is not None:
                return answers
            self.next_rollout()  # It reads the replies, and returns after each answer.

    def submit(self, index: int, request: Request) -> None:
        """Ask one worker for a rollout, and do not wait. `next_rollout` will return it."""
        seat = self._seats[index]
        seat.request = request
        seat.heard_at = time.monotonic()
        seat.worker.send("collect", *request)

    def submit_change(self, change: Change) -> None:
        """Send a change to every worker, and do not wait. One that is collecting ends its share first."""
        for seat in self._seats:
            seat.change = change
            if not seat.request:  # An idle worker's time limit starts now. A busy one's is running.
                seat.heard_at = time.monotonic()
            seat.worker.send("reach", change)

    def answers(self) -> list[Any] | Exception | None:
        """The last change's result for each environment, or its first error. None until every worker has answered."""
        if any(seat.change for seat in self._seats):
            return None
        results = []
        for seat in self._seats:
            if isinstance(seat.answer, Exception):
                return seat.answer
            results += seat.answer
        return results

    def last_heard(self, index: int) -> float:
        """When this worker last replied or was given work, by `time.monotonic`."""
        return self._seats[index].heard_at

    def wake(self) -> None:
        """Make `next_rollout` return None. Any thread may call this."""
        self._replies.put((None, "wake", None))

    def next_rollout(self) -> tuple[int, Rollout] | None:
        """Wait for any worker's rollout, and return it with the worker's index. Meanwhile, replace those that fail.

        It returns None instead after a `wake`, and after each answer to a change.
        """
        while True:
            if self._replies.empty():  # A worker whose reply we have yet to read is not hung.
                self._replace_the_hung()
            try:
                worker, kind, content = self._replies.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if worker is None:
                return None
            for index, seat in enumerate(self._seats):
                if seat.worker is worker:  # A worker that has been replaced has no seat, and is ignored.
                    self._hear(seat, kind, content)
                    if kind == "collect":
                        return index, content

    def close(self) -> None:
        self._closer.close()

    def _hear(self, seat: _Seat, kind: str, content: Any) -> None:
        """Act on a reply. Its kind is the runner's method that has returned, a failure, or a mere sign of life."""
        seat.heard_at = time.monotonic()
        if kind == "fault":  # The environment's or the user's. Another worker would do no better.
            raise content
        if kind == "crash":
            last_line = content.strip().splitlines()[-1]
            self._replace(seat, "crashed", content, cause=f": {last_line}")
        elif kind == "start":
            seat.has_started = True
            # The content is the reasons why episodes could not be taken up. Each is told once.
            report_fresh_starts(content - self._reported_reasons, self._notify)
            self._reported_reasons |= content
        elif kind == "collect":
            seat.request = None
            seat.failures = 0
        elif kind == "reach":
            seat.change = None
            seat.answer = content
            self.wake()

    def _replace_the_hung(self) -> None:
        """Replace each worker that has work to do, and has been silent for longer than `WORKER_TIMEOUT`."""
        timeout = self._config.worker_timeout
        if not timeout:
            return
        for seat in self._seats:
            allowed = timeout if seat.has_started else timeout + START_SECONDS
            is_busy = seat.request or seat.change
            if is_busy and time.monotonic() - seat.heard_at > allowed:
                self._replace(seat, f"hung past WORKER_TIMEOUT ({timeout:g} s)", seat.worker.stack())

    def _replace(self, seat: _Seat, failure: str, trace: str, cause: str = "") -> None:
        """Put a new worker in the seat, with the old one's work. Raises `RunError` if there have been too many.

        `failure`, such as "crashed", and `cause` go into the warning. `trace` is the traceback, or a hung worker's
        stack.
        """
        seat.worker.stop()
        seat.failures += 1
        index = self._seats.index(seat)
        event = f"worker {index} {failure}"
        limit = self._config.max_worker_restarts
        if seat.failures >= MAX_FAILURES_IN_A_ROW:
            raise RunError(f"{event}, its failure number {seat.failures} in a row.\n{trace.rstrip()}\n")
        if self._restarts >= limit:
            raise RunError(f"{event}, and MAX_WORKER_RESTARTS ({limit}) is spent.\n{trace.rstrip()}\n")
        self._restarts += 1
        self._notify(f"Warning: {event}{cause}. Replacing it ({self._restarts} of at most {limit}).", trace)

        # Replaying leaves the run just as it would have been. If that fails too, the episode may be the cause.
        episodes = self._tracker.ongoing[seat.env_ids[0] : seat.env_ids[-1] + 1]
        if seat.failures > 1 or self._config.max_policy_lag:  # A worker that runs ahead was beyond these episodes.
            episodes = [episode.abandoned(self._restarts) for episode in episodes]
        seat.worker = self._start_worker(seat.env_ids, episodes)
        seat.has_started = False
        if seat.change:
            seat.heard_at = time.monotonic()
            seat.worker.send("reach", seat.change)
        if seat.request:
            self.submit(index, seat.request)

    def _start_worker(self, env_ids: list[int], episodes: Sequence[Ongoing]) -> Worker:
        """A new worker, which takes up these episodes in these environments."""
        journal = self._tracker.journal
        if self._config.ray_address:
            return RayWorker(self._code, Setup(self._task, env_ids, episodes, journal), self._replies.put)
        worker = Process(partial(RemoteRunner, self._task, env_ids), self._replies.put)
        worker.send("start", episodes, journal)
        return worker


def report_fresh_starts(reasons: set[str], notify: Notify) -> None:
    """Tell the user why some episodes could not be taken up exactly, if there are any `reasons`."""
    if INCOMPLETE_STATE in reasons:  # These episodes do go on, so nothing starts fresh.
        notify(f"The run goes on, but not exactly: {INCOMPLETE_STATE}.")
    elif reasons:
        notify(f"Starting fresh episodes, because {' and '.join(sorted(reasons))}. The run goes on, but not exactly.")

"""Workers that keep collecting while the learner updates, as in IMPALA (Espeholt et al. 2018, arXiv 1802.01561).

A share is one worker's part of a rollout. A policy's version is how many updates it has had, and a share's lag is how
far that is behind the learner's. A change reads, sets or calls an attribute of every environment.
"""

import threading
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ppo.acting.pool import Pool
from ppo.acting.staggering import Cuts
from ppo.acting.task import Request
from ppo.envs import Change
from ppo.memory import Rollout
from ppo.policy import Policy

VERSION_SHIFT = 32
"""A request's number has the policy's version above this bit, and a count of the requests below it."""


@dataclass
class Share:
    """One worker's part of a rollout. It holds the log-probabilities of the policy that acted."""

    worker: int
    version: int
    """How many updates that policy had had."""
    rollout: Rollout


class RunAhead:
    """A collector whose workers do not wait for the learner.

    An update takes the oldest shares, as many as there are workers, from whichever workers made them. A thread, the
    dispatcher, is the only one that talks to the pool. It and the learner's thread share the fields under `_changed`.
    """

    def __init__(self, pool: Pool, max_lag: int, queue_size: int) -> None:
        """`max_lag` is how many updates old a share may be. `queue_size` is how many may wait before workers do."""
        self._pool = pool
        self._max_lag = max_lag
        self._queue_size = queue_size
        self._changed = threading.Condition()
        self._latest: Request | None = None
        """The learner's last request, whose policy the workers are given."""
        self._waiting: deque[Share] = deque()
        """The queue, and behind it the shares whose workers wait for room in it."""
        self._playing: dict[int, int] = {}
        """The policy version of each busy worker."""
        self._taken = 0
        """Shares taken for the update that follows the latest policy."""
        self._started = 0
        """How many shares have been asked for."""
        self._error: BaseException | None = None
        self._change: Change | None = None
        """A change for the dispatcher to pass on. It then sets the `_answers`."""
        self._answers: list[Any] | Exception | None = []
        self._is_closing = False
        self._dispatcher = threading.Thread(target=self._dispatch, daemon=True)
        self._dispatcher.start()

    def collect(
        self,
        policy: Policy,
        steps: int,
        number: int,
        at_reset: Mapping[str, Any] | None = None,
        cuts: Cuts | None = None,
    ) -> Rollout:
        """Give the workers this policy, and wait for enough shares. Those that are too old come too, as dropped.

        `number` is the policy's version, and `steps` how many each environment is to take. `at_reset` are attributes
        for each to take at its next reset, and `cuts` say when to cut its episode short.
        """
        shares = []
        with self._changed:
            self._latest = Request(policy, steps, number, at_reset, cuts)
            self._taken = 0
            queue_depth = min(len(self._waiting), self._queue_size)
            while self._taken < len(self._pool):
                shares.append(self._take_oldest(number))
            self._pool.wake()
        rollout = Rollout.joined(shares)
        rollout.queue_depth = queue_depth
        rollout.dropped = len(shares) - len(self._pool)
        return rollout

    def reach(self, change: Change) -> list[Any] | Exception:
        """Carry out a change in every worker. Returns a result for each environment, or the first error."""
        with self._changed:
            self._change = change
            self._answers = None
            self._pool.wake()
            self._changed.wait_for(lambda: self._answers is not None or self._error)
            if self._error:
                raise self._error
            return self._answers or []

    def close(self) -> None:
        self._is_closing = True
        self._pool.wake()
        self._dispatcher.join()
        self._pool.close()

    def _take_oldest(self, version: int) -> Rollout:
        """Wait for a share, and mark how far it lags behind the learner's `version`. The caller holds the lock."""
        self._pool.wake()  # A new policy, or room in the queue, may let the dispatcher hand out work.
        self._changed.wait_for(lambda: self._waiting or self._error)
        if self._error:
            raise self._error
        share = self._waiting.popleft()
        lag = version - share.version
        rollout = share.rollout
        rollout.lags = np.full_like(rollout.lags, lag)  # A new array, since Ray's are read-only.
        rollout.is_dropped = rollout.lags > self._max_lag
        if lag <= self._max_lag:
            self._taken += 1
        return rollout

    def _dispatch(self) -> None:
        """The dispatcher's loop: queue each share that comes, pass changes on, and keep the workers busy."""
        try:
            while not self._is_closing:
                reply = self._pool.next_rollout()
                with self._changed:
                    if reply:
                        worker, rollout = reply
                        self._waiting.append(Share(worker, self._playing.pop(worker), rollout))
                        self._changed.notify()
                    if self._change:
                        self._pool.submit_change(self._change)
                        self._change = None
                    if self._answers is None:
                        self._answers = self._pool.answers()
                        self._changed.notify()
                    requests = self._next_requests()
                for worker, request in requests.items():
                    self._pool.submit(worker, request)
        except BaseException as error:
            with self._changed:
                self._error = error
                self._changed.notify()

    def _next_requests(self) -> dict[int, Request]:
        """Work for each idle worker, unless the queue is full or its share would surely be too old."""
        if self._latest is None:
            return {}
        workers = len(self._pool)
        held_back = {share.worker for share in list(self._waiting)[self._queue_size :]}
        idle = set(range(workers)) - held_back - set(self._playing)
        # Each update takes `workers` shares. One behind this many others would be too old by its turn.
        most_ahead = (self._max_lag + 1) * workers

        requests = {}
        for worker in sorted(idle, key=self._pool.last_heard):  # The longest idle goes first, so that none is starved.
            shares_ahead = self._taken + len(self._waiting) + len(self._playing)
            if shares_ahead < most_ahead:
                version = self._latest.number
                self._playing[worker] = version
                self._started += 1  # A worker may play one policy twice, and needs other noise each time.
                requests[worker] = self._latest._replace(number=version << VERSION_SHIFT | self._started)
        return requests

"""Workers that keep collecting while the learner updates, as in IMPALA (Espeholt et al. 2018, arXiv 1802.01561)."""

import threading
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ppo.acting.pool import Pool
from ppo.acting.runner import Request
from ppo.envs import Change
from ppo.memory import Rollout
from ppo.policy import Policy


@dataclass
class Share:
    """One worker's part of a rollout. It holds the log-probabilities of the policy that acted."""

    worker: int
    version: int
    """How many updates that policy had had."""
    rollout: Rollout


class RunAhead:
    """An update takes the oldest shares, as many as there are workers, from whichever workers made them."""

    def __init__(self, pool: Pool, max_lag: int, queue_size: int) -> None:
        self._pool, self._max_lag, self._queue_size = pool, max_lag, queue_size
        self._changed = threading.Condition()
        self._latest: Request | None = None
        self._waiting: deque[Share] = deque()
        """The queue, and behind it the shares whose workers wait for room in it."""
        self._playing: dict[int, int] = {}
        """The policy version of each busy worker."""
        self._taken = 0
        """Shares taken for the update that follows the latest policy."""
        self._started = 0
        self._error: BaseException | None = None
        self._change: Change | None = None
        """For the dispatcher to pass on. It sets the `_answers`."""
        self._answers: list[Any] | Exception | None = []
        self._is_closing = False
        self._dispatcher = threading.Thread(target=self._dispatch, daemon=True)
        self._dispatcher.start()

    def collect(self, policy: Policy, steps: int, number: int, at_reset: Mapping[str, Any] | None = None) -> Rollout:
        parts = []
        with self._changed:
            self._latest, self._taken = Request(policy, steps, number, at_reset), 0
            depth = min(len(self._waiting), self._queue_size)
            while self._taken < len(self._pool):
                self._pool.wake()
                self._changed.wait_for(lambda: self._waiting or self._error)
                if self._error:
                    raise self._error
                share = self._waiting.popleft()
                lag = number - share.version
                share.rollout.lags = np.full_like(share.rollout.lags, lag)  # Ray's arrays are read-only.
                share.rollout.is_dropped = share.rollout.lags > self._max_lag
                self._taken += lag <= self._max_lag
                parts.append(share.rollout)
            self._pool.wake()
        rollout = Rollout.joined(parts)
        rollout.queue_depth, rollout.dropped = depth, len(parts) - len(self._pool)
        return rollout

    def reach(self, change: Change) -> list[Any] | Exception:
        with self._changed:
            self._change, self._answers = change, None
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

    def _dispatch(self) -> None:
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
        requests, workers = {}, len(self._pool)
        held_back = {share.worker for share in list(self._waiting)[self._queue_size :]}
        # The worker that finished first goes first, so that none is starved.
        for worker in sorted(set(range(workers)) - held_back - set(self._playing), key=self._pool.last_heard):
            ahead = self._taken + len(self._waiting) + len(self._playing)
            if self._latest and ahead < (self._max_lag + 1) * workers:
                self._playing[worker] = version = self._latest.number
                self._started += 1  # A worker may play one policy twice, and needs other noise each time.
                requests[worker] = self._latest._replace(number=version << 32 | self._started)
        return requests

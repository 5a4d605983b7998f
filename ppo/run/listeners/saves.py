"""Save checkpoints, policies and weights. After a failure, go back to the last whole iteration and save that.

A mark is a snapshot in memory of the run, its listeners and the lengths of its logs. The home is the run's folder; it
and the writer are None if the run has none. A resume is tentative until it has trained or saved.
"""

import math
import time
from contextlib import suppress
from typing import NamedTuple, Protocol

from ppo.base import Snapshot
from ppo.run.listeners.evaluations import Evaluations
from ppo.run.listeners.listener import Listener
from ppo.run.run import Record, Run

SAVE_SECONDS = 20.0
"""The time between two saves that nothing else has called for."""
MAX_SAVING_SHARE = 0.015
"""Where a save is slow, those come more seldom, so that they take at most this share of the run's time."""


class Restorable(Protocol):
    """The run together with all its listeners."""

    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None: ...


class _Mark(NamedTuple):
    """The run and its logs as they were between two iterations."""

    snapshot: Snapshot
    position: Snapshot
    """How far the files in the folder had been written."""
    history_lengths: dict[str, int]


class Saves(Listener):
    """Keeps a mark of the last whole iteration in memory, and writes it to the folder from time to time."""

    def __init__(self, run: Run, evaluations: Evaluations, whole: Restorable) -> None:
        super().__init__(run)
        self.saved_iterations = 0
        """The iteration of the latest checkpoint in the folder, or 0."""
        self.failure = ""
        """Why the save after an error or an interrupt failed, if it did."""
        self._evaluations = evaluations
        self._whole = whole

    def expect_checkpoint(self, iterations: int) -> None:
        """Before a call of `train`: the folder has a checkpoint of this iteration, or none if that is 0."""
        self.saved_iterations = iterations
        self.failure = ""

    def on_start(self) -> None:
        self._next_due = -math.inf
        self._set_mark()
        # A resume from an earlier checkpoint has moved the later ones away, but policy.npz is still theirs.
        if self.writer and self.writer.has_set_aside:
            self._save()

    def on_iteration(self, record: Record) -> None:
        self._set_mark()

    def after_iteration(self) -> None:
        """Take any evaluation since the mark into it. Save at a new best, at `SAVE_EVERY`, or when it is time."""
        best = self._evaluations.best
        marked = self._mark.snapshot
        has_been_evaluated_since = marked["counters"]["is_evaluation_due"] or marked["best"] is not best
        if has_been_evaluated_since:
            self._set_mark()

        iterations = self.run.counters.iterations
        is_best = best is not None and best["iteration"] == iterations
        is_its_turn = self.config.save_every and iterations % self.config.save_every == 0
        if is_best or is_its_turn or time.monotonic() >= self._next_due:
            self._save()

    def on_callback(self) -> None:
        """A change to the environments is part of the iteration that it followed, and of its checkpoint."""
        if self.run.tracker.journal.is_used:  # Without `agent.envs`, the callback can have changed nothing.
            self._set_mark()
            if self.saved_iterations == self.run.counters.iterations:
                self._save_checkpoint(self.run.policy().snapshot())

    def on_finish(self) -> None:
        self._save()

    def on_failure(self) -> None:
        """Go back to the mark, save it wherever the folder is now, and cut the logs back to it.

        A save that fails is only noted in `failure`, so that it does not hide the first error.
        """
        mark = self._mark
        self._whole.restore(mark.snapshot)
        self.run.history.keep(mark.history_lengths)
        if not (self.home and self.writer):
            return
        self.home.position = mark.position
        try:
            if self.home.is_gone():
                self.saved_iterations = 0
            self.home.follow(self.run.plan, self.writer)
            if not self.home.is_tentative:  # Otherwise the folder has this iteration already.
                self._save()
        except OSError as error:
            self.failure = error.strerror or str(error)
        with suppress(OSError):  # A resume cuts the logs back too.
            self.writer.restore(mark.position)

    def _set_mark(self) -> None:
        """Remember the run and its logs as they are now."""
        position = self.writer.snapshot() if self.writer else {}
        self._mark = _Mark(self._whole.snapshot(), position, self.run.history.lengths())
        if self.home:
            self.home.position = position

    def _save(self) -> None:
        """Write the marked iteration's checkpoint, the latest and the best policy, and the Keras weights."""
        if not (self.writer and self.run.counters.iterations):
            return
        began = time.monotonic()
        policy = self.run.policy().snapshot()
        self._save_checkpoint(policy)
        self.writer.save_policies(policy, self._evaluations.best)
        self.writer.save_weights(self.run.learner.networks)
        duration = time.monotonic() - began
        self._next_due = began + max(SAVE_SECONDS, duration / MAX_SAVING_SHARE)

    def _save_checkpoint(self, policy: Snapshot) -> None:
        """Write the mark and this policy as a checkpoint. That makes a tentative resume final."""
        if self.home and self.writer:
            self.home.commit(self.run.plan)
            self.writer.save_checkpoint(self._mark.snapshot | {"policy": policy}, self._mark.position)
            self.saved_iterations = self.run.counters.iterations

"""Save checkpoints, policies and weights. After a failure, go back to the last whole iteration and save that."""

import math
import time
from contextlib import suppress

from ppo.base import Snapshot
from ppo.run.listeners.listener import Listener, Record

SAVE_SECONDS = 20.0
MAX_SAVING_SHARE = 0.015


class Saves(Listener):
    _due = -math.inf

    def on_start(self) -> None:
        self._mark()
        if self.writer and self.writer.has_set_aside:  # policy.npz is still that of the later iterations.
            self._save()

    def on_iteration(self, record: Record) -> None:
        self._mark()

    def after_iteration(self) -> None:
        marked = self._marked[0]
        if marked["counters"]["is_evaluation_due"] or marked["best"] is not self.run.best:  # It has been done since.
            self._mark()
        iterations, every = self.run.counters.iterations, self.config.save_every
        is_best = self.run.best and self.run.best["iteration"] == iterations
        if is_best or (every and iterations % every == 0) or time.monotonic() >= self._due:
            self._save()

    def on_callback(self) -> None:
        """A change to the environments is part of the iteration that it followed, and of its checkpoint."""
        if self.run.tracker.journal.is_used:
            self._mark()
            if self.run.saved_iterations == self.run.counters.iterations:
                self._save_checkpoint()

    def on_finish(self) -> None:
        self._save()

    def on_failure(self) -> None:
        snapshot, position, lengths = self._marked
        self.run.restore(snapshot)
        self.run.history.keep(lengths)
        if self.home and self.writer:
            self.home.position = position
            try:
                self.home.follow(self.run, self.writer)
                if not self.home.is_tentative:  # Otherwise the folder has this iteration already.
                    self._save()
            except OSError as error:
                self.run.save_failure = error.strerror or str(error)
            with suppress(OSError):  # A resume cuts the logs back too.
                self.writer.restore(position)

    def _mark(self) -> None:
        """Remember the run and its logs as they are now, between two iterations."""
        position = self.writer.snapshot() if self.writer else {}
        self._marked = (self.run.snapshot(), position, self.run.history.lengths())
        if self.home:
            self.home.position = position

    def _save_checkpoint(self) -> Snapshot:
        """Returns the policy."""
        policy = self.run.policy().snapshot()
        if self.home and self.writer:
            self.home.commit(self.run)
            self.writer.save_checkpoint(self._marked[0] | {"policy": policy}, self._marked[1])
            self.run.saved_iterations = self.run.counters.iterations
        return policy

    def _save(self) -> None:
        if not (self.writer and self.run.counters.iterations):
            return
        began, run = time.monotonic(), self.run
        self.writer.save_policies(self._save_checkpoint(), run.best)
        self.writer.save_weights(run.learner.networks)
        self._due = began + max(SAVE_SECONDS, (time.monotonic() - began) / MAX_SAVING_SHARE)

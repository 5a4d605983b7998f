"""Save checkpoints, policies and weights. After a failure, go back to the last whole iteration and save that."""

import math
import tempfile
import time
from pathlib import Path

from ppo.run.listeners.listener import Listener, Record

SAVE_SECONDS = 20.0
MAX_SAVING_SHARE = 0.015


class Saves(Listener):
    _due = -math.inf

    def on_start(self) -> None:
        self._mark()

    def on_iteration(self, record: Record) -> None:
        self._mark()
        iterations, every = self.run.counters.iterations, self.config.save_every
        is_best = self.run.best and self.run.best["iteration"] == iterations
        if is_best or (every and iterations % every == 0) or time.monotonic() >= self._due:
            self._save()

    def on_finish(self) -> None:
        self._save()

    def on_failure(self, can_write: bool) -> None:
        snapshot, position, lengths = self._marked
        self.run.restore(snapshot)
        self.run.history.keep(*lengths)
        if self.home:
            self.home.position = position
        if self.writer and self.run.counters.iterations and can_write:
            self.writer.restore(position)
            self._save()

    def _mark(self) -> None:
        """Remember the run and its logs as they are now, between two iterations."""
        position = self.writer.snapshot() if self.writer else None
        self._marked = (self.run.snapshot(), position, self.run.history.lengths())
        if self.home:
            self.home.position = position

    def _save(self) -> None:
        if not self.writer:
            return
        began, run = time.monotonic(), self.run
        policy = run.learner.policy().snapshot()
        self.writer.save_checkpoint(run.snapshot() | {"policy": policy})
        run.saved_iterations = run.counters.iterations
        self.writer.save_policies(policy, run.best)
        for name, network in run.learner.networks.items():
            with tempfile.TemporaryDirectory() as scratch:  # HDF5 does not fail cleanly on a full disk.
                network.save_weights(path := Path(scratch) / f"{name}.weights.h5")
                self.writer.save_file(path.name, path.read_bytes())
        self._due = began + max(SAVE_SECONDS, (time.monotonic() - began) / MAX_SAVING_SHARE)

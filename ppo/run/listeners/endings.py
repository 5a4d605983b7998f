"""Record how training ended, for `ppo runs` and for a later resume."""

import sys
from contextlib import suppress

from ppo.run.listeners.listener import Listener
from ppo.run.run import Record
from ppo.storage.ending import Ending, forget_ending, write_ending


class Endings(Listener):
    """Keeps the file that says how the last call of `train` ended. While one is under way, there is none."""

    def on_start(self) -> None:
        self._is_under_way = False

    def on_iteration(self, record: Record) -> None:
        """Remove the last call's ending, once this call has done an iteration."""
        if self.home and not self._is_under_way:
            forget_ending(self.home.folder)
        self._is_under_way = True

    def on_finish(self) -> None:
        if self.run.has_reached_threshold:
            self._write(Ending.AT_THRESHOLD)
        else:
            self._write(Ending.AT_LIMIT if self.run.is_finished else Ending.STOPPED)

    def on_failure(self) -> None:
        if self.home and self.home.is_tentative:  # A resume that has yet to train leaves the folder as it was.
            return
        is_interrupt = isinstance(sys.exception(), KeyboardInterrupt)
        with suppress(OSError):  # The disk may be what failed.
            self._write(Ending.STOPPED if is_interrupt else Ending.FAILED)

    def _write(self, ending: Ending) -> None:
        if self.home:
            write_ending(self.home.folder, ending, self.run.counters.iterations, self.config)

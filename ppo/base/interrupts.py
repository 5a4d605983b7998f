"""The signals that ask a program to end, as one `KeyboardInterrupt` that cannot break into the save."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# From a closed terminal, Ctrl-\, Ctrl-Break and batch schedulers. One that is ignored, as SIGHUP is under nohup, or
# that the user's program handles, is left alone.
_OTHERS = ("SIGHUP", "SIGQUIT", "SIGBREAK", "SIGUSR1", "SIGUSR2", "SIGXCPU")


class Interrupts:
    def __init__(self) -> None:
        self._count = self._ctrl_cs = 0
        self._is_stopping = False
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> "Interrupts":
        if threading.current_thread() is threading.main_thread():
            others = (getattr(signal, name) for name in _OTHERS if hasattr(signal, name))
            unhandled = (number for number in others if signal.getsignal(number) == signal.SIG_DFL)
            for number in (signal.SIGINT, signal.SIGTERM, *unhandled):
                self._previous[number] = signal.signal(number, self._handle)
            self._report_unraisable, sys.unraisablehook = sys.unraisablehook, self._on_unraisable
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
        if self._previous:
            sys.unraisablehook = self._report_unraisable

    def check(self) -> None:
        """Raise again if some library swallowed the first exception, as destructors do."""
        if self._count:
            raise KeyboardInterrupt from None

    def stopping(self) -> None:
        """The run is saving. From now on only a third Ctrl-C raises, for a user who cannot wait."""
        self._is_stopping = True

    @contextmanager
    def held(self) -> Iterator[None]:
        """An interrupt waits until the block has ended."""
        self._is_stopping = True
        yield
        self._is_stopping = False
        self.check()

    def _on_unraisable(self, unraisable: Any) -> None:
        """An interrupt that lands in a destructor would print a traceback. `check` raises it again."""
        if unraisable.exc_type is not KeyboardInterrupt:
            self._report_unraisable(unraisable)

    def _handle(self, number: int, _: object) -> None:
        self._count += 1
        self._ctrl_cs += number == signal.SIGINT
        if self._ctrl_cs > 2 or (self._count == 1 and not self._is_stopping):
            raise KeyboardInterrupt

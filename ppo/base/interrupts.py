"""Ctrl-C and SIGTERM, as one `KeyboardInterrupt` that does not break into the saving that follows."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Interrupts:
    def __init__(self) -> None:
        self._count = 0
        self._is_stopping = False
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> "Interrupts":
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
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
        """The run is saving. From now on only a third signal raises, for a user who cannot wait."""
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

    def _handle(self, *_: object) -> None:
        self._count += 1
        if self._count > 2 or (self._count == 1 and not self._is_stopping):
            raise KeyboardInterrupt

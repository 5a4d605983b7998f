"""The signals that ask a program to end, as one `KeyboardInterrupt` that cannot break into the save."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

CTRL_CS_TO_FORCE = 3
"""This many presses of Ctrl-C interrupt even a save, for a user who cannot wait."""

_OTHER_SIGNALS = ("SIGHUP", "SIGQUIT", "SIGBREAK", "SIGUSR1", "SIGUSR2", "SIGXCPU")
"""The signals of a closed terminal, Ctrl-\\, Ctrl-Break and batch schedulers. No system has them all."""

_Handler = Callable[[int, FrameType | None], object] | int | None
"""What `signal.signal` returns: a function, `SIG_DFL` or `SIG_IGN`, or None for a handler that native code set."""


class Interrupts:
    """A context manager in which the first signal to end the program raises `KeyboardInterrupt`, and later ones wait.

    Outside the main thread it does nothing, since Python handles signals only there.
    """

    def __init__(self) -> None:
        self._signal_count = 0
        self._ctrl_c_count = 0
        self._is_holding = False
        """Whether even the first signal is only counted, and does not raise."""
        self._previous_handlers: dict[int, _Handler] = {}

    def __enter__(self) -> "Interrupts":
        if threading.current_thread() is threading.main_thread():
            for number in _signals_to_handle():
                self._previous_handlers[number] = signal.signal(number, self._on_signal)
            self._previous_unraisable_hook = sys.unraisablehook
            sys.unraisablehook = self._on_unraisable
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous_handlers.items():
            # A handler that native code had set is known only as None, and cannot be put back.
            signal.signal(number, handler or signal.SIG_DFL)
        if self._previous_handlers:  # It is empty outside the main thread, where the hook was not replaced.
            sys.unraisablehook = self._previous_unraisable_hook

    def check(self) -> None:
        """Raise `KeyboardInterrupt` if a signal has come. A library or a destructor may have swallowed the first."""
        if self._signal_count:
            raise KeyboardInterrupt from None

    def hold_from_now(self) -> None:
        """Note that the run is saving. From now on only a third Ctrl-C raises."""
        self._is_holding = True

    @contextmanager
    def held(self) -> Iterator[None]:
        """Make an interrupt wait until this block has ended.

        If the block raises, the run is about to save, so interrupts stay held.
        """
        self._is_holding = True
        yield
        self._is_holding = False
        self.check()

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        """Count a signal. Raise `KeyboardInterrupt` for the first, unless it is held, and from the third Ctrl-C on."""
        self._signal_count += 1
        if number == signal.SIGINT:
            self._ctrl_c_count += 1
        is_forced = self._ctrl_c_count >= CTRL_CS_TO_FORCE
        is_first = self._signal_count == 1
        if is_forced or (is_first and not self._is_holding):
            raise KeyboardInterrupt

    def _on_unraisable(self, unraisable: "sys.UnraisableHookArgs") -> None:
        """Keep an interrupt that lands in a destructor from printing a traceback. `check` raises it again."""
        if unraisable.exc_type is not KeyboardInterrupt:
            self._previous_unraisable_hook(unraisable)


def _signals_to_handle() -> list[int]:
    """SIGINT, SIGTERM, and each of the others that would now end the program.

    One that is ignored, as SIGHUP is under nohup, or that the user's program handles, is left alone.
    """
    numbers: list[int] = [signal.SIGINT, signal.SIGTERM]
    for name in _OTHER_SIGNALS:
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) == signal.SIG_DFL:
            numbers.append(number)
    return numbers

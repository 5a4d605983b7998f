"""Go on when standard output or error is closed, as by `| head` or a terminal that has gone."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO


class _ForgivingStream:
    """A wrapper around a text stream that never raises on output. After the first failure it discards all text."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        # Python sets `sys.stdout` to None if the program starts with it closed.
        self.has_failed = stream is None

    def write(self, text: str) -> int:
        if not self.has_failed:
            try:
                self._stream.write(text)
            except OSError:
                self._give_up()
        return len(text)

    def flush(self) -> None:
        if not self.has_failed:
            try:
                self._stream.flush()
            except OSError:
                self._give_up()

    def isatty(self) -> bool:
        return not self.has_failed and self._stream.isatty()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _give_up(self) -> None:
        """Discard all further text, also that of native code, of new child processes, and of Python's last flush."""
        self.has_failed = True
        with suppress(OSError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), self._stream.fileno())


def forgive_closed_output() -> None:
    """For the rest of this process, discard what is printed to a closed standard output or error, and do not raise."""
    if not isinstance(sys.stdout, _ForgivingStream):
        sys.stdout = _ForgivingStream(sys.stdout)
    if not isinstance(sys.stderr, _ForgivingStream):
        sys.stderr = _ForgivingStream(sys.stderr)


@contextmanager
def forgiving_closed_output() -> Iterator[None]:
    """Within this block, discard what is printed to a closed standard output or error, and do not raise."""
    stdout = sys.stdout
    stderr = sys.stderr
    forgive_closed_output()
    try:
        yield
    finally:
        sys.stdout = stdout
        sys.stderr = stderr


def is_output_closed() -> bool:
    """Whether a write to standard output has failed, and was forgiven."""
    return getattr(sys.stdout, "has_failed", False)

"""Go on when standard output or error is closed, as by `| head` or a terminal that has gone."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


class _Forgiving:
    """A stream that discards its text, once writing has failed."""

    def __init__(self, stream: Any) -> None:
        self._stream, self.has_failed = stream, stream is None

    def write(self, text: str) -> int:
        self._attempt("write", text)
        return len(text)

    def flush(self) -> None:
        self._attempt("flush")

    def isatty(self) -> bool:
        return not self.has_failed and self._stream.isatty()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _attempt(self, method: str, *arguments: str) -> None:
        try:
            if not self.has_failed:
                getattr(self._stream, method)(*arguments)
        except OSError:
            self.has_failed = True
            # For native code, new child processes, and Python's last flush.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


def forgive_closed_output() -> None:
    """For the rest of this process."""
    streams: Any = (one if isinstance(one, _Forgiving) else _Forgiving(one) for one in (sys.stdout, sys.stderr))
    sys.stdout, sys.stderr = streams


@contextmanager
def forgiving_closed_output() -> Iterator[None]:
    before = sys.stdout, sys.stderr
    forgive_closed_output()
    try:
        yield
    finally:
        sys.stdout, sys.stderr = before


def is_output_closed() -> bool:
    return getattr(sys.stdout, "has_failed", False)

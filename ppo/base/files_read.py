"""Notice which files some Python code reads."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR
"""The flags of `os.open` that allow writing."""


@dataclass
class Opened:
    """The files that some code opened. The paths are as it gave them, so some may be relative."""

    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)


_watchers: list[Opened] = []
"""The result of each `watching_files` block that is running, the innermost last."""


@contextmanager
def watching_files() -> Iterator[Opened]:
    """Record the files that Python opens within this block. Files that a native library opens are not seen."""
    _add_audit_hook()
    opened = Opened()
    _watchers.append(opened)
    try:
        yield opened
    finally:
        _watchers.pop()


@functools.cache
def _add_audit_hook() -> None:
    """Have Python report its events to `_on_audit_event`. It is done only once, since a hook cannot be removed."""
    sys.addaudithook(_on_audit_event)


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    """If the event is the opening of a file, add its path to the result of each `watching_files` block."""
    if not _watchers or event != "open":
        return
    path, _mode, flags = arguments
    if isinstance(path, int):  # A file descriptor has no path.
        return
    for opened in _watchers:
        paths = opened.written if flags & _WRITING else opened.read
        paths.add(os.fsdecode(path))

"""Notice which files some Python code reads."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR


@dataclass
class Opened:
    """Paths as the code gave them, so some may be relative to the working folder."""

    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)


_watchers: list[Opened] = []


@contextmanager
def watching_files() -> Iterator[Opened]:
    """The result fills as the block runs. Files that a native library opens are not seen."""
    _listen()
    opened = Opened()
    _watchers.append(opened)
    try:
        yield opened
    finally:
        _watchers.pop()


@functools.cache
def _listen() -> None:
    """Once, since an audit hook cannot be removed."""
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watchers or event != "open":
        return
    path, _, flags = arguments
    if isinstance(path, int):
        return
    for opened in _watchers:
        paths = opened.written if flags & _WRITING else opened.read
        paths.add(os.fsdecode(path))

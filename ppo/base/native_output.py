"""Redirect what C libraries print, which goes past `sys.stdout`."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

STDOUT, STDERR = 1, 2


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)


@contextmanager
def redirected(descriptor: int, target: int) -> Iterator[None]:
    _flush()
    original = os.dup(descriptor)
    os.dup2(target, descriptor)
    try:
        yield
    finally:
        _flush()
        os.dup2(original, descriptor)
        os.close(original)


@contextmanager
def silenced() -> Iterator[None]:
    with open(os.devnull, "wb") as nowhere, redirected(STDOUT, nowhere.fileno()), redirected(STDERR, nowhere.fileno()):
        yield

"""Redirect what C libraries print, which goes past `sys.stdout`."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# The file descriptors of standard output and error.
STDOUT = 1
STDERR = 2


@contextmanager
def redirected(descriptor: int, target: int) -> Iterator[None]:
    """Within this block, whatever is written to the file `descriptor` goes to the file descriptor `target`."""
    _flush_all()
    original = os.dup(descriptor)
    os.dup2(target, descriptor)
    try:
        yield
    finally:
        _flush_all()
        os.dup2(original, descriptor)
        os.close(original)


@contextmanager
def silenced() -> Iterator[None]:
    """Within this block, all that Python or native code writes to standard output and error is discarded."""
    with open(os.devnull, "wb") as nowhere, redirected(STDOUT, nowhere.fileno()), redirected(STDERR, nowhere.fileno()):
        yield


def _flush_all() -> None:
    """Empty Python's buffers and the C library's, so that text goes where its descriptor led when it was printed."""
    sys.stdout.flush()
    sys.stderr.flush()
    c_library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    c_library.fflush(None)

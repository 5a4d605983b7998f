"""Files that appear whole or not at all."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL = ".partial-"
WAITS = (0.01, 0.03, 0.1, 0.3)
"""Seconds between tries of a rename. Virus scanners and readers hold a file for a moment."""


class InUseError(PermissionError):
    """Another program has the file open, and on Windows it cannot be replaced or renamed meanwhile."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to. When the block ends it is synced, and takes the place of `path`."""
    partial = path.with_name(PARTIAL + path.name)
    try:
        yield partial
        sync(partial)
        move(partial, path)
    except OSError as error:
        error.filename, error.filename2 = str(path), None
        raise
    finally:
        partial.unlink(missing_ok=True)
    if sys.platform != "win32":  # Windows cannot open a folder.
        sync(path.parent)


def move(source: Path, target: Path) -> None:
    for wait in (*WAITS, None):
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in (5, 32):  # Access denied, and a sharing violation.
                raise
            if wait is None:
                raise InUseError(error.errno, "another program has the file open", str(source)) from None
            time.sleep(wait)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        if sys.platform == "darwin":  # There, fsync stops at the disk's cache. Some file systems offer no more.
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
                return
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def holds_anything(path: Path) -> bool:
    """Whether this is a file, or a folder with more than hidden leftovers."""
    return path.is_file() or any(not file.name.startswith(".") for file in path.glob("*"))

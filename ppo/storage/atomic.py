"""Files that appear whole or not at all."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL = ".partial-"
"""The prefix of a file's name while the file is being written."""
WAITS = (0.01, 0.03, 0.1, 0.3)
"""Seconds between tries of a rename. Virus scanners and readers hold a file for a moment."""

# The error codes with which Windows refuses to touch a file that is open elsewhere.
_ACCESS_DENIED = 5
_SHARING_VIOLATION = 32


class InUseError(PermissionError):
    """Another program has the file open, and on Windows it cannot be replaced or renamed meanwhile."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to. When the block ends, that file is synced and takes the place of `path`."""
    partial = path.with_name(PARTIAL + path.name)
    try:
        yield partial
        sync(partial)
        move(partial, path)
    except OSError as error:
        # The message should name the file that the user knows, not the temporary one.
        error.filename = str(path)
        error.filename2 = None
        raise
    finally:
        partial.unlink(missing_ok=True)
    if sys.platform != "win32":  # Windows cannot open a folder.
        sync(path.parent)


def move(source: Path, target: Path) -> None:
    """Rename a file or folder, over any file at `target`. If another program has either open, wait a little."""
    for seconds in WAITS:
        try:
            _move_once(source, target)
            return
        except InUseError:
            time.sleep(seconds)
    _move_once(source, target)


def _move_once(source: Path, target: Path) -> None:
    """Try the rename once. Raises `InUseError` if Windows refuses it because a file is open elsewhere."""
    try:
        source.replace(target)
    except PermissionError as error:
        if getattr(error, "winerror", None) in (_ACCESS_DENIED, _SHARING_VIOLATION):
            raise InUseError(error.errno, "another program has the file open", str(source)) from None
        raise


def write_whole(path: Path, content: bytes) -> None:
    """Write a file so that a reader, or a crash, meets either the old content or all of the new."""
    with replacing(path) as partial:
        partial.write_bytes(content)


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, has reached the disk."""
    mode = os.O_RDONLY if path.is_dir() else os.O_RDWR
    descriptor = os.open(path, mode)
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
    """Whether the path is a file, or a folder with more in it than hidden leftovers."""
    if path.is_file():
        return True
    return any(not entry.name.startswith(".") for entry in path.glob("*"))

"""Notice that a folder has been renamed or removed, and find out where it went."""

import os
import sys
from contextlib import suppress
from pathlib import Path


class Whereabouts:
    """Follows a folder by its inode, which stays the same under a new name."""

    def __init__(self, path: Path) -> None:
        self._first_path = path.absolute()
        self._identity = path.stat()
        # Windows cannot open a folder, nor rename one that holds open files.
        self._descriptor = None if sys.platform == "win32" else os.open(path, os.O_RDONLY)
        """The folder, held open so that Linux's /proc can tell its present path."""

    def has_moved(self) -> bool:
        """Whether the folder is no longer at the path where it was at first."""
        return not self._is_at(self._first_path)

    def find(self) -> Path | None:
        """The folder's present path, or None if it has been removed.

        Without Linux's /proc, only a new name within the same parent is found.
        """
        with suppress(OSError):
            path_of_descriptor = Path(f"/proc/self/fd/{self._descriptor}").resolve()
            if self._is_at(path_of_descriptor):
                return path_of_descriptor
            for sibling in self._first_path.parent.iterdir():
                if self._is_at(sibling):
                    return sibling
        return None

    def close(self) -> None:
        """Stop following the folder."""
        if self._descriptor is not None:
            os.close(self._descriptor)

    def _is_at(self, path: Path) -> bool:
        """Whether this path leads to the very folder that is followed."""
        try:
            return os.path.samestat(path.stat(), self._identity)
        except OSError:
            return False

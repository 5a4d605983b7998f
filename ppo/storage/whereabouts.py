"""Notice that a folder has been renamed or removed, and find out where it went."""

import os
import sys
from contextlib import suppress
from pathlib import Path


class Whereabouts:
    def __init__(self, path: Path) -> None:
        self._path, self._identity = path.absolute(), path.stat()
        # Windows cannot open a folder, nor rename one that holds open files.
        self._descriptor = None if sys.platform == "win32" else os.open(path, os.O_RDONLY)

    def has_moved(self) -> bool:
        return not self._is_at(self._path)

    def find(self) -> Path | None:
        """None if it has been removed. Without Linux's /proc, only a new name in the same place is found."""
        with suppress(OSError):
            linked = Path(f"/proc/self/fd/{self._descriptor}").resolve()
            return linked if self._is_at(linked) else next(filter(self._is_at, self._path.parent.iterdir()), None)
        return None

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)

    def _is_at(self, path: Path) -> bool:
        try:
            return os.path.samestat(path.stat(), self._identity)
        except OSError:
            return False

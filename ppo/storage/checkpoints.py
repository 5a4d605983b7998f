"""The checkpoints of one run: each a file, named for the iterations done.

A checkpoint holds a run's snapshot: all that a resume needs, as nested dicts of arrays.
"""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from ppo.base import InputError, Snapshot
from ppo.storage.archive import DamagedError, load_archive, save_archive


class Checkpoints:
    """A run's `checkpoints/` folder, with files such as `iteration-000040.npz`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, iteration: int) -> Path:
        """The file of this iteration's checkpoint, which need not exist."""
        return self.folder / f"iteration-{iteration:06d}.npz"

    def iterations(self) -> list[int]:
        """The iterations that have a checkpoint, oldest first."""
        iterations = []
        for path in self.folder.glob("*.npz"):
            match = re.fullmatch(r"iteration-(\d{6,})", path.stem)
            if match:
                iterations.append(int(match[1]))
        return sorted(iterations)

    def save(self, iteration: int, snapshot: Snapshot) -> None:
        """Write a run's snapshot as this iteration's checkpoint."""
        save_archive(self.path(iteration), "checkpoint", snapshot)

    def prune(self, keep_last: int, keep_too: Collection[int]) -> None:
        """Delete all checkpoints but the latest `keep_last`, and those of the iterations in `keep_too`."""
        for iteration in self.iterations()[:-keep_last]:
            if iteration not in keep_too:
                with suppress(PermissionError):  # On Windows, while it is being read. The next save tries again.
                    self.path(iteration).unlink()

    def load(self, name: str, warn: Callable[[str], None]) -> Snapshot:
        """Read the checkpoint that the user named: by its file name, by its iteration, as `best` or as `latest`.

        `latest` passes over damaged checkpoints, and calls `warn` for each.
        """
        wanted = Path(name).name.lower().removesuffix(".npz").removeprefix("iteration-")
        saved = self.iterations()
        if saved and wanted == "latest":
            return self._load_latest(warn)
        if saved and wanted == "best":
            wanted = str(self._best_iteration(warn))
        if wanted.isdecimal() and int(wanted) in saved:
            return load_archive(self.path(int(wanted)), "checkpoint")
        names = ", ".join(self.path(iteration).stem for iteration in saved)
        raise InputError(f'{self.folder.parent} has no checkpoint "{name}". It has: {names or "none"}.')

    def _best_iteration(self, warn: Callable[[str], None]) -> int:
        """The iteration with the best evaluation, as the latest checkpoint records it."""
        best = self._load_latest(warn)["best"]
        if best is None:
            raise InputError(f"{self.folder.parent} has no best checkpoint: it has not been evaluated.")
        return best["iteration"]

    def _load_latest(self, warn: Callable[[str], None]) -> Snapshot:
        """Read the latest checkpoint that is not damaged."""
        for iteration in reversed(self.iterations()):
            try:
                return load_archive(self.path(iteration), "checkpoint")
            except DamagedError as error:
                warn(f"Warning: {error} Falling back to the checkpoint before it.")
        raise DamagedError(
            f"every checkpoint in {self.folder} is damaged. Restore them from a backup, "
            "or start a new run from this one's weights with INIT_FROM."
        )

"""The checkpoints of one run: each a file, named for the iterations done."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from ppo.base import InputError, Snapshot
from ppo.storage.archive import DamagedError, load_archive, save_archive


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, iteration: int) -> Path:
        return self.folder / f"iteration-{iteration:06d}.npz"

    def iterations(self) -> list[int]:
        """Those that have a checkpoint, oldest first."""
        names = (re.fullmatch(r"iteration-(\d{6,})", path.stem) for path in self.folder.glob("*.npz"))
        return sorted(int(name[1]) for name in names if name)

    def save(self, iteration: int, snapshot: Snapshot) -> None:
        save_archive(self.path(iteration), "checkpoint", snapshot)

    def prune(self, keep_last: int, keep_too: Collection[int]) -> None:
        for iteration in self.iterations()[:-keep_last]:
            if iteration not in keep_too:
                with suppress(PermissionError):  # On Windows, while it is being read. The next save tries again.
                    self.path(iteration).unlink()

    def load(self, name: str, warn: Callable[[str], None]) -> Snapshot:
        """By file name, by iteration, `best`, or `latest`, which passes over damaged ones."""
        word = Path(name).name.lower().removesuffix(".npz").removeprefix("iteration-")
        iterations = self.iterations()
        if iterations and word in ("latest", "best"):
            latest = self._latest(warn)
            if word == "latest":
                return latest
            if latest["best"] is None:
                raise InputError(f"{self.folder.parent} has no best checkpoint: it has not been evaluated.")
            word = str(latest["best"]["iteration"])
        if not (word.isdecimal() and int(word) in iterations):
            names = ", ".join(self.path(iteration).stem for iteration in iterations) or "none"
            raise InputError(f'{self.folder.parent} has no checkpoint "{name}". It has: {names}.')
        return load_archive(self.path(int(word)), "checkpoint")

    def _latest(self, warn: Callable[[str], None]) -> Snapshot:
        for iteration in reversed(self.iterations()):
            try:
                return load_archive(self.path(iteration), "checkpoint")
            except DamagedError as error:
                warn(f"Warning: {error} Falling back to the checkpoint before it.")
        raise DamagedError(
            f"every checkpoint in {self.folder} is damaged. Restore them from a backup, "
            "or start a new run from this one's weights with INIT_FROM."
        )

"""A run's copies of the files that its task is made of, under `source/`, and the way back from the copies to a task."""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ppo.base import Snapshot
from ppo.base.task_files import TaskFiles
from ppo.base.texts import split_file_name, texts_in, with_texts
from ppo.base.user_code import import_from
from ppo.config import Config, Is, fields_that
from ppo.config.keys import plain
from ppo.config.layers import Kind, Layer
from ppo.storage.atomic import write_whole

MAX_BYTES = 2**28
MAX_FILES = 5000
"""A run keeps the smallest files that fit within both limits."""
_EARLIER = "until-iteration-"


@dataclass(frozen=True)
class Manifest:
    """Which files a run keeps. Each name is a path from `root`, and from `source/` to the copy."""

    root: str = ""
    files: list[str] = field(default_factory=list)
    import_folders: list[str] = field(default_factory=list)
    working_folder: str | None = None
    left_out: list[str] = field(default_factory=list)
    """The files that were past the limits."""

    @classmethod
    def of(cls, task: TaskFiles) -> "Manifest":
        if not task.paths:
            return cls()
        drive = task.paths[0].anchor  # On Windows, files on two drives have no folder in common.
        paths = [path for path in task.paths if path.anchor == drive]
        import_folders = [folder for folder in task.import_folders if folder.anchor == drive]
        working_folders = [task.working_folder] if task.working_folder and task.working_folder.anchor == drive else []
        root = Path(os.path.commonpath([*(path.parent for path in paths), *import_folders, *working_folders]))
        kept = _within_limits(paths)

        def names(some: Iterable[Path]) -> list[str]:
            return [path.relative_to(root).as_posix() for path in some]

        return cls(
            root=str(root),
            files=names(path for path in paths if path in kept),
            import_folders=names(import_folders),
            working_folder=next(iter(names(working_folders)), None),
            left_out=[str(path) for path in task.paths if path not in kept],
        )

    def digest(self) -> str:
        """The same for the same contents, wherever they are. The script that is running does not count."""
        script = getattr(sys.modules["__main__"], "__file__", None)
        paths = [Path(self.root, name) for name in self.files]
        digests = sorted(_digest(path) for path in paths if not (script and path == Path(script).resolve()))
        return hashlib.sha256(" ".join(digests).encode()).hexdigest()


@dataclass(frozen=True)
class Place:
    """Where a stored run's task is taken from: its own files, or the run's copies."""

    moved: dict[str, str] = field(default_factory=dict)
    """The path to use for each recorded one that is not used."""
    import_folders: list[Path] = field(default_factory=list)
    working_folder: Path | None = None

    def entered(self, config: Config) -> Layer:
        """Let the task's modules be imported from here. Returns the params that name its files, as they are here."""
        for folder in self.import_folders:
            import_from(folder)

        def relocated(text: str) -> str:
            file, member = split_file_name(text)
            return self.moved.get(_as_posix(file), file) + member

        paths = {}
        for name in fields_that(Is.TASK | Is.CODE):
            value = plain(getattr(config, name))
            if with_texts(value, relocated) != value:
                paths[name] = with_texts(value, relocated)
        return Layer(Kind.PATHS, "the run's copies", paths)


class StoredFiles:
    """A run's copies, beside the files that they were made of, as those are today."""

    def __init__(self, run: Path, record: Snapshot, config: Config) -> None:
        self.folder = run.resolve() / "source"
        self._named = _files_named_by(config)
        stored = record.get("source files")
        self.manifest = Manifest(**stored) if stored else Manifest()
        self._copies = {_joined(self.manifest.root, name): self.folder / name for name in self.manifest.files}
        """Each copy, under the path of its original."""
        if stored is None:
            self._copies = self._copies_of_old_run()
        self._copies = {original: copy for original, copy in self._copies.items() if copy.is_file()}
        self.missing = [original for original in self._copies if not os.path.isfile(original)]
        self.changed = [
            copy.relative_to(self.folder).as_posix()
            for original, copy in self._copies.items()
            if original not in self.missing and _digest(Path(original)) != _digest(copy)
        ]
        """The names of the files that differ from their copies. Line endings do not count."""

    @property
    def needs_copies(self) -> bool:
        """A module that has gone from a task that was edited is no longer needed. Any other file that has gone is."""
        is_named_missing = any(original in self._named for original in self.missing)
        return is_named_missing or bool(self.missing and not self.changed)

    def place(self, prefers_copies: bool = False) -> Place:
        """With `prefers_copies`, files that have changed are not used."""
        uses_copies = self.needs_copies or (prefers_copies and bool(self.changed))
        root = self.folder if uses_copies else Path(self.manifest.root)
        import_folders = [root / name for name in self.manifest.import_folders]
        if not self.manifest.root and self.folder.is_dir():
            sys.path.append(str(self.folder))  # The last resort, as an old run does not say where its modules were.
        working_folder = None if self.manifest.working_folder is None else root / self.manifest.working_folder
        if working_folder and (not working_folder.is_dir() or working_folder.samefile(Path.cwd())):
            working_folder = None
        moved = {original: str(copy) for original, copy in self._copies.items()} if uses_copies else {}
        return Place(moved, import_folders, working_folder)

    def news(self) -> str | None:
        """A line for the user, if the task's files are not as they were."""
        if self.needs_copies:
            return f"{self.missing[0]} is gone, so the task is made of the copies in {self.folder}."
        if self.changed:
            have = "has" if len(self.changed) == 1 else "have"
            return f"Warning: {', '.join(self.changed[:5])} {have} changed since this run was trained."
        return None

    def _copies_of_old_run(self) -> dict[str, Path]:
        """Format version 1 lists none. It kept each file under some tail of its path, as seen from the project."""
        copies = {}
        roots = [Path.cwd().as_posix()]
        for original in self._named:
            parts = original.split("/")
            for first in range(1, len(parts)):
                if (self.folder / "/".join(parts[first:])).is_file():
                    copies[original] = self.folder / "/".join(parts[first:])
                    roots.insert(0, "/".join(parts[:first]))
                    break
            if original not in copies and not os.path.isfile(original):
                copies[original] = self.folder.parent / parts[-1]  # Its owner may have put it into the run's folder.
        for copy in self.folder.rglob("*"):
            name = copy.relative_to(self.folder).as_posix()
            original = _joined(roots[0], name)
            if not name.startswith(_EARLIER) and os.path.isfile(original):
                copies.setdefault(original, copy)
        return copies


def keep_copies(run: Path, manifest: Manifest, iteration: int) -> None:
    """A version that is replaced moves to `source/until-iteration-N/`."""
    for name in manifest.files:
        original = Path(manifest.root, name)
        copy = run / "source" / name
        if not original.is_file() or (copy.is_file() and _digest(copy) == _digest(original)):
            continue
        earlier = run / "source" / f"{_EARLIER}{iteration}" / name
        if copy.exists() and not earlier.exists():
            earlier.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(copy, earlier)
        copy.parent.mkdir(parents=True, exist_ok=True)
        write_whole(copy, original.read_bytes())
    if manifest.working_folder is not None:
        (run / "source" / manifest.working_folder).mkdir(parents=True, exist_ok=True)


def _within_limits(paths: list[Path]) -> set[Path]:
    kept: set[Path] = set()
    room = MAX_BYTES
    for path in sorted(paths, key=os.path.getsize)[:MAX_FILES]:
        room -= os.path.getsize(path)
        if room >= 0:
            kept.add(path)
    return kept


def _files_named_by(config: Config) -> list[str]:
    """The full paths in the params. They may be those of another system."""
    texts = texts_in([plain(getattr(config, name)) for name in fields_that(Is.TASK | Is.CODE)])
    files = [_as_posix(split_file_name(text)[0]) for text in texts]
    return [file for file in files if file.startswith("/") or file[1:3] == ":/"]


def _as_posix(path: str) -> str:
    return path.replace("\\", "/")


def _joined(root: str, name: str) -> str:
    return f"{_as_posix(root).rstrip('/')}/{name}"


def _digest(path: Path) -> str:
    content = path.read_bytes() if path.is_file() else b""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()

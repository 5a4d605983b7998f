"""A run's copies of the files that its task is made of, under `source/`, and the way back from the copies to a task.

An original is the user's own file, where it was when the run trained. The manifest lists the files that have copies.
Runs of format version 1 have copies, but no manifest.
"""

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
from ppo.config.keys import as_json_value
from ppo.config.layers import Kind, Layer
from ppo.storage.atomic import write_whole

MAX_BYTES = 2**28
"""The most that a run's copies may take up in all."""
MAX_FILES = 5000
"""The most files that a run keeps copies of."""
_MAX_CHANGES_NAMED = 5
_EARLIER_VERSIONS = "until-iteration-"
"""The prefix of the folders in `source/` that hold the copies which a resume replaced."""


@dataclass(frozen=True)
class Manifest:
    """The list of the files that a run keeps copies of, as run_config.json stores it.

    A name in it is a relative path, with forward slashes: from `root` to the original, and from `source/` to the copy.
    """

    root: str = ""
    """The deepest folder that holds all the originals."""
    files: list[str] = field(default_factory=list)
    import_folders: list[str] = field(default_factory=list)
    """The folders that the task's modules are imported from."""
    working_folder: str | None = None
    """The folder that the task must run in, if it opens a file by a relative path."""
    left_out: list[str] = field(default_factory=list)
    """The full paths of the task's files that get no copy."""

    @classmethod
    def of(cls, task: TaskFiles) -> "Manifest":
        """Choose which of a task's files to keep: the smallest, as far as `MAX_BYTES` and `MAX_FILES` allow."""
        if not task.paths:
            return cls()

        # On Windows, files on two drives have no folder in common. Only the first file's drive counts.
        drive = task.paths[0].anchor
        paths = [path for path in task.paths if path.anchor == drive]
        import_folders = [folder for folder in task.import_folders if folder.anchor == drive]
        working_folder = task.working_folder
        if working_folder and working_folder.anchor != drive:
            working_folder = None

        folders = [path.parent for path in paths] + import_folders
        if working_folder:
            folders.append(working_folder)
        root = Path(os.path.commonpath(folders))

        kept = _within_limits(paths)
        return cls(
            root=str(root),
            files=[_name_from(root, path) for path in paths if path in kept],
            import_folders=[_name_from(root, folder) for folder in import_folders],
            working_folder=_name_from(root, working_folder) if working_folder else None,
            left_out=[str(path) for path in task.paths if path not in kept],
        )

    def digest(self) -> str:
        """One hash of the originals' contents, whatever their paths. The script that is running does not count.

        A resume compares it with a checkpoint's, to tell whether the task's files have changed.
        """
        script_name = getattr(sys.modules["__main__"], "__file__", None)
        script = Path(script_name).resolve() if script_name else None
        originals = [Path(self.root, name) for name in self.files]
        digests = sorted(_digest(path) for path in originals if path != script)
        return hashlib.sha256(" ".join(digests).encode()).hexdigest()


@dataclass(frozen=True)
class Place:
    """Where a stored run's task is taken from: its original files, or the run's copies."""

    moved: dict[str, str] = field(default_factory=dict)
    """The path of the copy to use, under the path of each original. Empty if the originals are used."""
    import_folders: list[Path] = field(default_factory=list)
    working_folder: Path | None = None
    """The folder that the task must run in, if that is not the present one."""

    def enter(self, config: Config) -> Layer:
        """Let the task's modules be imported from this place. Returns the params whose paths must change for it.

        They come as a `Layer`, which is some params with their origin, to be merged over the run's own.
        """
        for folder in self.import_folders:
            import_from(folder)

        changed_params = {}
        # These are the params that describe the environment, or name the user's code.
        for name in fields_that(Is.TASK | Is.CODE | Is.SUBJECT):
            value = as_json_value(getattr(config, name))
            relocated_value = with_texts(value, self._relocated)
            if relocated_value != value:
                changed_params[name] = relocated_value
        return Layer(Kind.PATHS, "the run's copies", changed_params)

    def _relocated(self, text: str) -> str:
        """A text from the params, such as `/code/task.py:make`, with a copy's path in place of its original's."""
        file, member = split_file_name(text)
        return self.moved.get(_as_posix(file), file) + member


class StoredFiles:
    """A run's copies, compared with their originals as those are today."""

    def __init__(self, run: Path, record: Snapshot, config: Config) -> None:
        """`record` is the content of the run's run_config.json, and `config` the params in it."""
        self.folder = run.resolve() / "source"
        self._named_in_params = _files_named_by(config)

        stored_manifest = record.get("source files")
        self.manifest = Manifest(**stored_manifest) if stored_manifest else Manifest()
        if stored_manifest is None:
            listed = _copies_in_format_1(self.folder, self._named_in_params)
        else:
            listed = {_joined(self.manifest.root, name): self.folder / name for name in self.manifest.files}
        self._copies = {original: copy for original, copy in listed.items() if copy.is_file()}
        """Each copy, under the path of its original."""

        self.missing: list[str] = []
        """The paths of the originals that are gone."""
        self.changed: list[str] = []
        """The names of the files that differ from their copies. Line endings do not count."""
        for original, copy in self._copies.items():
            if not os.path.isfile(original):
                self.missing.append(original)
            elif _digest(Path(original)) != _digest(copy):
                self.changed.append(_name_from(self.folder, copy))

    @property
    def needs_copies(self) -> bool:
        """Whether the task cannot be made from its originals, because one that it needs is gone."""
        if any(original in self._named_in_params for original in self.missing):
            return True
        # A task that has been edited may well have stopped using the file that is gone.
        return bool(self.missing) and not self.changed

    def place(self, prefers_copies: bool = False) -> Place:
        """Choose where to take the task from.

        That is the copies if they are needed or, with `prefers_copies`, if an original has changed. That flag is for
        a caller who wants the task as it was trained.
        """
        uses_copies = self.needs_copies or (prefers_copies and bool(self.changed))
        if uses_copies:
            root = self.folder
            moved = {original: str(copy) for original, copy in self._copies.items()}
        else:
            root = Path(self.manifest.root)
            moved = {}
        if not self.manifest.root and self.folder.is_dir():
            sys.path.append(str(self.folder))  # The last resort, as an old run does not say where its modules were.
        return Place(
            moved=moved,
            import_folders=[root / name for name in self.manifest.import_folders],
            working_folder=self._working_folder_under(root),
        )

    def describe_changes(self) -> str | None:
        """A line for the user, if the task's files are not as they were."""
        if self.needs_copies:
            return f"{self.missing[0]} is gone, so the task is made of the copies in {self.folder}."
        if self.changed:
            names = ", ".join(self.changed[:_MAX_CHANGES_NAMED])
            verb = "has" if len(self.changed) == 1 else "have"
            return f"Warning: {names} {verb} changed since this run was trained."
        return None

    def _working_folder_under(self, root: Path) -> Path | None:
        """The folder for the task to run in. None if it needs none, or that is gone, or we are in it already."""
        if self.manifest.working_folder is None:
            return None
        folder = root / self.manifest.working_folder
        if not folder.is_dir() or folder.samefile(Path.cwd()):
            return None
        return folder


def keep_copies(run: Path, manifest: Manifest, iteration: int) -> None:
    """Bring the copies in a run's `source/` up to date, as the run goes on from this iteration.

    A copy that is replaced is kept in `source/until-iteration-N/`.
    """
    source = run / "source"
    for name in manifest.files:
        original = Path(manifest.root, name)
        copy = source / name
        if not original.is_file():
            continue
        if copy.is_file() and _digest(copy) == _digest(original):
            continue
        earlier_version = source / f"{_EARLIER_VERSIONS}{iteration}" / name
        # After two resumes from one iteration, the version from before the first is the one that was trained with.
        if copy.exists() and not earlier_version.exists():
            earlier_version.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(copy, earlier_version)
        copy.parent.mkdir(parents=True, exist_ok=True)
        write_whole(copy, original.read_bytes())
    if manifest.working_folder is not None:
        (source / manifest.working_folder).mkdir(parents=True, exist_ok=True)


def _copies_in_format_1(source: Path, named_in_params: Iterable[str]) -> dict[str, Path]:
    """Work out the original of each copy in a `source/` of format version 1. Returns the copies under those paths.

    That format has no manifest. It kept each file under its path from the project's folder, which it did not record.
    """
    copies = {}
    project = Path.cwd().as_posix()
    for original in named_in_params:
        parts = original.split("/")
        for split in range(1, len(parts)):  # The longest tail of the path is tried first.
            copy = source / "/".join(parts[split:])
            if copy.is_file():
                copies[original] = copy
                project = "/".join(parts[:split])
                break
        if original not in copies and not os.path.isfile(original):
            copies[original] = source.parent / parts[-1]  # Its owner may have put it into the run's folder.

    for copy in source.rglob("*"):
        name = _name_from(source, copy)
        original = _joined(project, name)
        if not name.startswith(_EARLIER_VERSIONS) and os.path.isfile(original):
            copies.setdefault(original, copy)
    return copies


def _within_limits(paths: list[Path]) -> set[Path]:
    """The smallest of these files, as many as fit within `MAX_FILES` and `MAX_BYTES`."""
    kept = set()
    total_bytes = 0
    smallest_first = sorted(paths, key=os.path.getsize)
    for path in smallest_first[:MAX_FILES]:
        total_bytes += os.path.getsize(path)
        if total_bytes <= MAX_BYTES:
            kept.add(path)
    return kept


def _files_named_by(config: Config) -> list[str]:
    """The full paths in the params of the task and its code, with forward slashes. They may be another system's."""
    values = [as_json_value(getattr(config, name)) for name in fields_that(Is.TASK | Is.CODE)]
    files = []
    for text in texts_in(values):
        file, _ = split_file_name(text)
        path = _as_posix(file)
        starts_with_drive = path[1:3] == ":/"
        if path.startswith("/") or starts_with_drive:
            files.append(path)
    return files


def _name_from(root: Path, path: Path) -> str:
    """The way from `root` down to `path`, with forward slashes."""
    return path.relative_to(root).as_posix()


def _as_posix(path: str) -> str:
    return path.replace("\\", "/")


def _joined(root: str, name: str) -> str:
    """The full path of `name` in `root`, with forward slashes. It stays text, as `root` may be another system's."""
    return _as_posix(root).rstrip("/") + "/" + name


def _digest(path: Path) -> str:
    """A hash of a file's content, whatever its line endings. A missing file counts as empty."""
    content = path.read_bytes() if path.is_file() else b""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()

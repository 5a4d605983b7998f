"""One trainer to a folder, and no new run over an old one."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import filelock

from ppo.base import InputError, remedy, resume_command
from ppo.base.errors import is_bad_path
from ppo.storage.atomic import holds_anything
from ppo.storage.run_folder import RunFolder

_LOCK_FILE = ".lock"
_LOCK_WAIT_SECONDS = 0.2
"""How long to wait for a lock, since `is_locked` in another process may have it for an instant."""


def lock(folder: Path, holder: str = "another trainer", name: str = "EXP_NAME") -> ExitStack:
    """Hold the folder until the result is closed, or this process dies.

    If it is held already, the `InputError` blames `holder`, and suggests changing the key or flag `name`.
    """
    held = ExitStack()
    try:
        held.enter_context(filelock.FileLock(folder / _LOCK_FILE, timeout=_LOCK_WAIT_SECONDS))
    except filelock.Timeout:
        raise InputError(f"{holder} is using {folder}. Stop it, or choose another {name}.") from None
    return held


def is_locked(folder: Path) -> bool:
    """Whether a trainer holds the folder. False where that cannot be told, as on a read-only disk."""
    path = folder / _LOCK_FILE
    try:
        if not path.exists():
            return False
        with filelock.FileLock(path, timeout=0):
            return False
    except filelock.Timeout:
        return True
    except OSError:
        return False


def claim(folder: RunFolder, may_rename: bool) -> tuple[RunFolder, ExitStack]:
    """Make and lock an empty folder for a new run. Returns the folder, and its lock for the caller to close.

    If `folder` is taken and we `may_rename`, the first free one of `NAME_2`, `NAME_3` and so on is used.
    """
    for candidate in _candidates(folder, may_rename):
        try:
            held = _lock_if_empty(candidate.path)
        except OSError as error:
            if not is_bad_path(error):
                raise
            setting = remedy("--runs-dir", "train_history_path")
            raise InputError(f"cannot make {candidate.path}: {error.strerror}. Choose another {setting}.") from None
        except InputError:  # Another trainer has the lock.
            if may_rename:
                continue
            raise
        if held is not None:
            return candidate, held
    raise _taken_error(folder)


def refuse_if_taken(folder: RunFolder) -> None:
    """Raise an `InputError` if a new run in this folder would overwrite something."""
    if holds_anything(folder.path):
        raise _taken_error(folder)


def _candidates(folder: RunFolder, may_rename: bool) -> Iterator[RunFolder]:
    """The folder itself and then, if we `may_rename`, endless others with a number added to its name."""
    yield folder
    if may_rename:
        for number in itertools.count(2):
            yield RunFolder(Path(f"{folder.path}_{number}"))


def _lock_if_empty(path: Path) -> ExitStack | None:
    """Make a folder and return its lock, or None if there is something in it already."""
    if holds_anything(path):
        return None
    path.mkdir(parents=True, exist_ok=True)
    held = lock(path)
    if holds_anything(path):  # Another trainer came and went before we had the lock.
        held.close()
        return None
    return held


def _taken_error(folder: RunFolder) -> InputError:
    """The error for a new run whose folder is not empty. If a run is in it, the error tells how to resume that."""
    rename = remedy("Choose another name with --set EXP_NAME=...", "Choose another EXP_NAME in the params")
    if not folder.config_path.is_file():
        return InputError(f"{folder.path} is not empty. {rename}")
    resume = resume_command(folder.path)
    return InputError(f"{folder.path} already holds a run. {rename}, or continue it with: {resume}")

"""One trainer to a folder, and no new run over an old one."""

import itertools
from contextlib import ExitStack
from pathlib import Path

import filelock

from ppo.base import InputError, remedy, resume_command
from ppo.base.errors import is_bad_path
from ppo.storage.atomic import holds_anything
from ppo.storage.run_folder import RunFolder


def lock(folder: Path, holder: str = "another trainer", name: str = "EXP_NAME") -> ExitStack:
    """Hold the folder until the result is closed, or this process dies."""
    held = ExitStack()
    try:
        held.enter_context(filelock.FileLock(folder / ".lock", timeout=0.2))  # `is_locked` may have it for an instant.
    except filelock.Timeout:
        raise InputError(f"{holder} is using {folder}. Stop it, or choose another {name}.") from None
    return held


def is_locked(folder: Path) -> bool:
    """Whether a trainer holds the folder. False where that cannot be told, as on a read-only disk."""
    try:
        with filelock.FileLock(path, timeout=0) if (path := folder / ".lock").exists() else ExitStack():
            return False
    except OSError as error:
        return isinstance(error, filelock.Timeout)


def claim(folder: RunFolder, may_rename: bool) -> tuple[RunFolder, ExitStack]:
    """An empty folder for a new run, locked: this one or, if we `may_rename`, one with a number added."""
    renamed = (RunFolder(Path(f"{folder.path}_{number}")) for number in itertools.count(2))
    for candidate in itertools.chain([folder], renamed if may_rename else ()):
        try:
            if holds_anything(candidate.path):
                continue
            candidate.path.mkdir(parents=True, exist_ok=True)
            held = lock(candidate.path)
        except OSError as error:
            if not is_bad_path(error):
                raise
            place = remedy("--runs-dir", "train_history_path")
            raise InputError(f"cannot make {candidate.path}: {error.strerror}. Choose another {place}.") from None
        except InputError:
            if may_rename:
                continue
            raise
        if not holds_anything(candidate.path):
            return candidate, held
        held.close()
    raise _taken(folder)


def refuse_if_taken(folder: RunFolder) -> None:
    if holds_anything(folder.path):
        raise _taken(folder)


def _taken(folder: RunFolder) -> InputError:
    rename = remedy("Choose another name with --set EXP_NAME=...", "Choose another EXP_NAME in the params")
    if not folder.config_path.is_file():
        return InputError(f"{folder.path} is not empty. {rename}")
    return InputError(
        f"{folder.path} already holds a run. {rename}, or continue it with: {resume_command(folder.path)}"
    )

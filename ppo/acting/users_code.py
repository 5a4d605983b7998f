"""Carry the user's files to a Ray node, which may be another machine.

A source is the recipe for a task's environments. A maker is what makes an environment or a wrapper: a Gymnasium
`EnvSpec`, or an `InFile`, which names a class or function by its `place`, a file or a module.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import EnvSpec

from ppo.base import InFile
from ppo.base.task_files import TaskFiles
from ppo.base.user_code import is_users
from ppo.envs import EnvSource, task_files

MAX_BYTES = 2**20
"""A larger file is not sent."""


class UsersCode:
    """The contents of a task's files. It is made in the trainer, and used on a node."""

    def __init__(self, source: EnvSource) -> None:
        """Read the task's files, and note which folders on `sys.path` are the user's own."""
        self._files = _by_import_path(task_files(source))
        folders = (Path(folder).resolve() for folder in sys.path)
        self._folders = [str(folder) for folder in folders if is_users(f"{folder}/")]

    def install(self) -> None:
        """Make the files importable on the node. The trainer's own folders come first, if they hold the same ones."""
        self._scratch = tempfile.TemporaryDirectory()
        for name, content in self._files.items():
            path = Path(self._scratch.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        sys.path += [*filter(self._is_current, self._folders), self._scratch.name]

    def relocated(self, source: EnvSource) -> EnvSource:
        """The source, with the sent copy of each file that this machine lacks or has in another version."""
        wrappers = tuple(replace(wrapper, maker=self._found(wrapper.maker)) for wrapper in source.wrappers)
        return replace(source, maker=self._found(source.maker), wrappers=wrappers)

    def _found(self, maker: Any) -> Any:
        """The maker of an environment or a wrapper, pointing at a file that this machine has."""
        if isinstance(maker, EnvSpec):
            return replace(maker, entry_point=self._found(maker.entry_point))
        if not (isinstance(maker, InFile) and isinstance(maker.place, Path) and maker.place.name in self._files):
            return maker
        is_here = maker.place.is_file() and self._is_current(str(maker.place.parent))
        return maker if is_here else replace(maker, place=Path(self._scratch.name, maker.place.name))

    def _is_current(self, folder: str) -> bool:
        """Whether each of the sent files that this folder has is the same there."""
        paths = {Path(folder, name): content for name, content in self._files.items()}
        return all(path.read_bytes() == content for path, content in paths.items() if path.is_file())


def _by_import_path(files: TaskFiles) -> dict[str, bytes]:
    """The contents of each file, under its path from the folder that it would be imported from."""
    contents: dict[str, bytes] = {}
    for path in files.paths:
        roots = [folder for folder in (*files.import_folders, Path.cwd()) if path.is_relative_to(folder)]
        root = roots[0] if roots else path.parent
        if path.stat().st_size <= MAX_BYTES:
            contents.setdefault(path.relative_to(root).as_posix(), path.read_bytes())
    return contents

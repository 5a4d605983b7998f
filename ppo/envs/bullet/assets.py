"""More folders in which PyBullet finds models."""

import functools
import shutil
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from ppo.envs.bullet.client import Client, pybullet


@functools.cache
def add_search_folders(folders: tuple[Path, ...]) -> None:
    """PyBullet keeps one search folder for the whole process, and most environments set it themselves.

    So it is given a folder of links to these folders' contents and, whenever an environment sets its
    own, to that one's too.
    """
    set_path, scratch = pybullet.setAdditionalSearchPath, tempfile.TemporaryDirectory()
    merged: dict[tuple[Path, ...], Path] = {}

    def set_merged(path: Any = None, physicsClientId: int = 0) -> None:
        sources = (*folders, *([Path(path).resolve()] if path else []))
        if sources not in merged:
            merged[sources] = Path(tempfile.mkdtemp(dir=scratch.name)) if len(sources) > 1 else sources[0]
            entries = {entry.name: entry for source in reversed(sources) for entry in source.glob("*")}
            for name, entry in entries.items() if len(sources) > 1 else ():
                _link(entry, merged[sources] / name)
        with closing(Client()) as client:
            set_path(str(merged[sources]), physicsClientId=client._client)

    pybullet.setAdditionalSearchPath = set_merged
    set_merged()


def _link(entry: Path, link: Path) -> None:
    try:
        link.symlink_to(entry, entry.is_dir())
    except OSError:  # Windows gives few users the privilege.
        (shutil.copytree if entry.is_dir() else shutil.copyfile)(entry, link)

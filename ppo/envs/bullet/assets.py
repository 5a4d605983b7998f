"""More folders in which PyBullet finds models."""

import functools
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ppo.envs.bullet.client import Client, pybullet


@functools.cache
def add_search_folders(folders: tuple[Path, ...]) -> None:
    """Have PyBullet look for models in these folders, for the rest of the process.

    PyBullet keeps only one search folder, and most environments set it themselves. So `setAdditionalSearchPath` is
    replaced. It then sets a folder of links to the contents of these folders and of the one that is asked for.
    """
    set_real_path = pybullet.setAdditionalSearchPath
    scratch = tempfile.TemporaryDirectory()  # It lasts as long as the functions below.

    @functools.cache
    def merged(sources: tuple[Path, ...]) -> Path:
        if len(sources) == 1:
            return sources[0]
        folder = Path(tempfile.mkdtemp(dir=scratch.name))
        _link_contents(sources, folder)
        return folder

    def set_merged_path(path: str | None = None, physicsClientId: int = 0) -> None:
        sources = (*folders, Path(path).resolve()) if path else folders
        folder = merged(sources)
        with closing(Client()) as client:  # The call needs a connection, though its effect is on all of them.
            set_real_path(str(folder), physicsClientId=client._client)

    pybullet.setAdditionalSearchPath = set_merged_path
    set_merged_path()


def _link_contents(sources: Sequence[Path], folder: Path) -> None:
    """Fill `folder` with a link to everything directly in the `sources`. Of two with one name, the first counts."""
    entries: dict[str, Path] = {}
    for source in sources:
        for entry in source.glob("*"):
            entries.setdefault(entry.name, entry)
    for name, entry in entries.items():
        _link(entry, folder / name)


def _link(entry: Path, link: Path) -> None:
    """Make a link to a file or folder or, where that is not allowed, a copy of it."""
    try:
        link.symlink_to(entry, target_is_directory=entry.is_dir())
    except OSError:  # Windows gives few users the privilege.
        if entry.is_dir():
            shutil.copytree(entry, link)
        else:
            shutil.copyfile(entry, link)

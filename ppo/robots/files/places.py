"""Find a robot's file, and the meshes that it names."""

import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from ppo.base import InputError, expanded
from ppo.base.extras import how_to_install

FOLDERS_ABOVE = 4


def find_model(name: str) -> Path:
    """In the working folder, or else in `pybullet_data`. Without PyBullet, among the few of its models that we keep."""
    data = find_spec("pybullet_data")
    models = Path(data.origin).parent if data and data.origin else Path(__file__).parents[1] / "models"
    if path := next(filter(os.path.isfile, (expanded(name), models / name)), None):
        return path.resolve()
    if data:
        raise InputError(f"model: there is no file {name}, here or in pybullet_data. Correct the path.")
    raise InputError(
        f"model: there is no file {name}. Correct the path or, if it is one of pybullet_data's, install PyBullet. "
        + how_to_install("bullet", "pybullet")
    )


def find_mesh(name: str, folder: Path) -> Path | None:
    """`name` may be of another machine, or of a ROS package whose folder has been renamed.

    So each tail of it is tried, longest first, from the robot's `folder` and from those above.
    """
    text = name.strip().replace("\\", "/").rpartition("://")[2]
    if os.path.isfile(folder / text):
        return folder / text
    packages = [Path(one) for one in os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep) if one]
    roots, parts = [folder, *folder.parents[:FOLDERS_ABOVE], *packages], [part for part in text.split("/") if part]
    paths = (_in_any_case(root, parts[first:]) for first in range(len(parts)) for root in roots)
    return next(filter(os.path.isfile, paths), None)


def _in_any_case(path: Path, parts: list[str]) -> Path:
    """Files that were made on Windows often differ so from their names in the URDF."""
    for part in parts:
        with suppress(OSError):
            if not (path / part).exists():
                part = next((own for own in os.listdir(path) if own.lower() == part.lower()), part)
        path /= part
    return path

"""Find a robot's file."""

import os
from importlib.util import find_spec
from pathlib import Path

from ppo.base import InputError, expanded
from ppo.base.extras import how_to_install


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

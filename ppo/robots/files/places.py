"""Find a robot's file."""

import os
from importlib.util import find_spec
from pathlib import Path

from ppo.base import InputError, expanded
from ppo.base.extras import how_to_install

_OUR_MODELS = Path(__file__).parents[1] / "models"
"""The few of PyBullet's models that we keep, for where it is not installed."""


def find_model(name: str, setting: str = "model") -> Path:
    """The full path of a robot's file, which is in the working folder or else among PyBullet's models."""
    pybullet_data = find_spec("pybullet_data")
    models = Path(pybullet_data.origin).parent if pybullet_data and pybullet_data.origin else _OUR_MODELS
    for path in (expanded(name), models / name):
        if os.path.isfile(path):
            return path.resolve()

    if pybullet_data:
        raise InputError(f"{setting}: there is no file {name}, here or in pybullet_data. Correct the path.")
    raise InputError(
        f"{setting}: there is no file {name}. Correct the path or, if it is one of pybullet_data's, install PyBullet. "
        + how_to_install("bullet", "pybullet")
    )

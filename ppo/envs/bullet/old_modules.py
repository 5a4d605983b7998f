"""Run a module of the pybullet wheel that was written for the old Gym, with stand-ins for what it imports.

Each environment gets a private copy of its module. That supplies the missing `gym`, and gives the environment a
simulation and random generators of its own, where the originals share global ones.
"""

import builtins
import importlib.util
import random
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ppo.envs.bullet.client import Client

_POSITION_AND_QUATERNION = 7


def stand_ins_for(
    client: Client, python_random: random.Random, numpy_random: np.random.RandomState, may_sleep: bool
) -> dict[str, object]:
    """What an old module gets in place of each module that it imports, by name.

    They lead to this one simulation and these generators. Unless it `may_sleep`, its `time.sleep` returns at once.
    """
    # The modules compare Gym's version with 0.9.6. With `str` to parse both, "1" counts as the later.
    gym = SimpleNamespace(
        Env=object,
        __version__="1",
        seeding=gymnasium.utils.seeding,
        spaces=SimpleNamespace(Box=_box, Discrete=spaces.Discrete),
    )
    numpy = SimpleNamespace(**vars(np))
    numpy.random = numpy_random
    bullet_client = SimpleNamespace(BulletClient=lambda **_: client)
    return {
        "gym": gym,
        "gym.utils": gym,
        "pkg_resources": SimpleNamespace(parse_version=str),
        "pybullet": _ConnectedPyBullet(client),
        "pybullet_utils": SimpleNamespace(bullet_client=bullet_client),
        "random": python_random,
        "numpy": numpy,
        "time": time if may_sleep else SimpleNamespace(time=time.time, sleep=_do_nothing),
    }


def run_module(name: str, stand_ins: Mapping[str, object]) -> ModuleType:
    """Run a private copy of `pybullet_envs.bullet.NAME`, which imports the `stand_ins` and prints nothing."""

    def import_stand_in(
        imported: str, _globals: object = None, _locals: object = None, names: Sequence[str] = (), level: int = 0
    ) -> object:
        """Takes the place of `__import__`. A `level` above 0 means `from . import names`."""
        if level:
            siblings = {sibling: run_module(sibling, stand_ins) for sibling in names}
            return SimpleNamespace(**siblings)
        if imported in stand_ins:
            return stand_ins[imported]
        return __import__(imported, fromlist=names)

    package = importlib.util.find_spec("pybullet_envs")
    assert package and package.origin
    path = Path(package.origin).parent / "bullet" / f"{name}.py"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_stand_in, "print": _do_nothing}
    search_path = list(sys.path)
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path[:] = search_path  # These modules put their own folders first.
    return module


class _ConnectedPyBullet:
    """Stands in for the `pybullet` module, already connected to one environment's simulation."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def connect(self, *_: object) -> int:
        """Report success and do nothing, since the environment's client is connected already."""
        return 0

    def disconnect(self, *_: object) -> int:
        """Do nothing. The simulation ends when its client is closed."""
        return 0

    def loadURDF(self, path: str, *pose: Any) -> int:
        """Load a model. A pose of seven bare numbers is split in two, since that form cannot name a simulation."""
        if len(pose) == _POSITION_AND_QUATERNION:
            position = pose[:3]
            quaternion = pose[3:]
            return self._client.loadURDF(path, position, quaternion)
        return self._client.loadURDF(path, *pose)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)


def _box(low: Any, high: Any, dtype: Any = np.float32) -> spaces.Box:
    """The old Gym's `Box`. The bounds are converted first, since Gymnasium's warns of a loss of precision."""
    return spaces.Box(np.asarray(low, dtype), np.asarray(high, dtype), dtype=dtype)


def _do_nothing(*_: object, **__: object) -> None:
    pass

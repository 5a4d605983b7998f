"""PyBullet's tasks. Importing this package does not load PyBullet."""

import importlib.util

import gymnasium
from gymnasium.envs.registration import EnvSpec

from ppo.base import check_installed, silenced

_PACKAGES = ("pybullet", "pybullet_envs_gymnasium")
_LEGACY_IDS = {
    "CartPoleBulletEnv-v1": ("cartpole", 200),
    "CartPoleContinuousBulletEnv-v0": ("cartpole-continuous", 200),
    "MinitaurBulletEnv-v0": ("minitaur", 1000),
    "RacecarBulletEnv-v0": ("racecar", 1000),
    "KukaBulletEnv-v0": ("kuka", 1000),
}
"""For each id that only the pybullet wheel has: its task in `legacy.py`, and the time limit that the wheel gives it."""


def is_installed() -> bool:
    """Whether PyBullet and its tasks are installed. Neither is imported to find that out."""
    return all(importlib.util.find_spec(package) for package in _PACKAGES)


def register() -> None:
    """Add PyBullet's ids to Gymnasium's registry. If PyBullet is missing, the error says how to install it."""
    for package in _PACKAGES:
        check_installed(package, "bullet")
    with silenced():
        importlib.import_module("pybullet")  # It prints its build time.
    importlib.import_module("pybullet_envs_gymnasium")
    for env_id, (task, time_limit) in _LEGACY_IDS.items():
        if env_id not in gymnasium.registry:
            entry_point = f"{__name__}.legacy:Legacy"
            gymnasium.register(env_id, entry_point, max_episode_steps=time_limit, kwargs={"task": task})


def is_reference(spec: EnvSpec) -> bool:
    """Whether this is one of the tasks of pybullet-envs-gymnasium, "the reference"."""
    return str(spec.entry_point).startswith("pybullet_envs_gymnasium.")

"""PyBullet's tasks. Importing this package does not load PyBullet."""

import importlib.util

import gymnasium
from gymnasium.envs.registration import EnvSpec

from ppo.base import check_installed, silenced

_PACKAGES = ("pybullet", "pybullet_envs_gymnasium")
# Ids, with their task in `legacy` and the time limit that the pybullet wheel gives them.
_LEGACY = {
    "CartPoleBulletEnv-v1": ("cartpole", 200),
    "CartPoleContinuousBulletEnv-v0": ("cartpole-continuous", 200),
    "MinitaurBulletEnv-v0": ("minitaur", 1000),
    "RacecarBulletEnv-v0": ("racecar", 1000),
    "KukaBulletEnv-v0": ("kuka", 1000),
}


def is_installed() -> bool:
    return all(map(importlib.util.find_spec, _PACKAGES))


def register() -> None:
    """Add PyBullet's ids to Gymnasium's registry."""
    for package in _PACKAGES:
        check_installed(package, "bullet")
    with silenced():
        importlib.import_module("pybullet")  # It prints its build time.
    importlib.import_module("pybullet_envs_gymnasium")
    for env_id, (task, limit) in _LEGACY.items():
        if env_id not in gymnasium.registry:
            gymnasium.register(env_id, f"{__name__}.legacy:Legacy", max_episode_steps=limit, kwargs={"task": task})


def is_reference(spec: EnvSpec) -> bool:
    """Whether this is one of the tasks of pybullet-envs-gymnasium, "the reference"."""
    return str(spec.entry_point).startswith("pybullet_envs_gymnasium.")

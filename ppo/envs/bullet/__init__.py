"""PyBullet's tasks. Importing this package does not load PyBullet."""

import importlib

from gymnasium.envs.registration import EnvSpec

from ppo.native_output import silenced


def register() -> None:
    """Add PyBullet's ids to Gymnasium's registry."""
    with silenced():
        importlib.import_module("pybullet")  # It prints its build time.
    importlib.import_module("pybullet_envs_gymnasium")


def is_reference(spec: EnvSpec) -> bool:
    """Whether this is one of the tasks of pybullet-envs-gymnasium, "the reference"."""
    return str(spec.entry_point).startswith("pybullet_envs_gymnasium.")

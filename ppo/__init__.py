"""Proximal policy optimisation that acts in NumPy and learns in compiled Keras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ppo.agent import Agent
    from ppo.base import InputError, RunError
    from ppo.config import Config
    from ppo.storage import load_policy
    from ppo.tools.switching.models import from_sb3
    from ppo.trajectories.shards import load_trajectories

__all__ = ["Agent", "Config", "InputError", "RunError", "from_sb3", "load_policy", "load_trajectories"]
__version__ = "0.2.0"

_SUBMODULES = ("memory", "networks")
"""The modules that users reach as attributes, as in `ppo.networks.Actor`."""
_MODULE_OF_NAME = {
    "Agent": "ppo.agent",
    "Config": "ppo.config",
    "InputError": "ppo.base",
    "RunError": "ppo.base",
    "from_sb3": "ppo.tools.switching.models",
    "load_policy": "ppo.storage.run_folder",
    "load_trajectories": "ppo.trajectories.shards",
}


def __getattr__(name: str) -> Any:
    """Import a public name on its first use, so that `import ppo` costs a worker or a script nothing."""
    if name in _SUBMODULES:
        return import_module(f"ppo.{name}")
    if name in _MODULE_OF_NAME:
        return getattr(import_module(_MODULE_OF_NAME[name]), name)
    raise AttributeError(f"module 'ppo' has no attribute {name!r}")

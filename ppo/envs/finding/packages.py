"""Find the installed package that registers an id, so that `ENV_ID` can be the bare id from that package's docs."""

import importlib
import importlib.util
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from ppo.base import silenced
from ppo.envs.finding.registries import versions

_WELL_KNOWN_MODULES = {
    r"Panda(Reach|Push|Slide|PickAndPlace|Stack|Flip)": "panda_gym",
    r"(highway|merge|roundabout|parking|intersection|racetrack|two-way|u-turn|exit|lane-keeping)-": "highway_env",
    r"(MiniGrid|BabyAI)-": "minigrid",
    r"MiniWorld-": "miniworld",
    r"ALE/|\w+NoFrameskip-v": "ale_py",
    r"Fetch|Hand(Reach|Manipulate)|AdroitHand|(Ant|Point)Maze|FrankaKitchen": "gymnasium_robotics",
    r"(atari|butterfly|classic|sisl)/": "pettingzoo",
}
"""How the ids of well-known packages start, with the module that registers them. pip knows each by that name too."""
_ENV_LIBRARY = re.compile(r"(gym|gymnasium|pettingzoo)\b(?![-_])")
"""A requirement of Gym, Gymnasium or PettingZoo itself, and not of a package such as gym-notices."""
_NEVER_TRIED = ("ppo", "pybullet_envs_gymnasium", "pettingzoo")
"""Modules that need Gymnasium, but whose ids are found in other ways."""


def well_known_module(env_id: str) -> str | None:
    """The module of the well-known package whose ids look like this one, whether or not it is installed."""
    for pattern, module in _WELL_KNOWN_MODULES.items():
        if re.match(pattern, env_id, re.IGNORECASE):
            return module
    return None


def import_until_registered(env_id: str) -> str | None:
    """Import likely packages until one registers the id, and return that one's module. None if none does."""
    well_known = well_known_module(env_id)
    if well_known and importlib.util.find_spec(well_known):
        importlib.import_module(well_known)  # If this one fails, the user should see why.
        if versions(env_id):
            return well_known
    for module in _modules_that_may_register():
        with silenced(), suppress(Exception):  # Some other package's trouble is no news to the user.
            importlib.import_module(module)
        if versions(env_id):
            return module
    return None


def _modules_that_may_register() -> Iterator[str]:
    """The installed top-level modules that need Gymnasium or its kin, and whose source speaks of registering."""
    for module, distributions in sorted(metadata.packages_distributions().items()):
        if not module.isidentifier() or module in _NEVER_TRIED:
            continue
        if any(map(_needs_env_library, distributions)) and _mentions_registering(module):
            yield module


def _needs_env_library(distribution: str) -> bool:
    """Whether an installed distribution requires Gym, Gymnasium or PettingZoo, other than for an extra."""
    requirements = metadata.requires(distribution) or []
    return any(_ENV_LIBRARY.match(requirement) and "extra" not in requirement for requirement in requirements)


def _mentions_registering(module: str) -> bool:
    """Whether the module's own file has a word such as "register" or "registration". It is read, not imported."""
    spec = importlib.util.find_spec(module)
    if spec is None or not spec.origin:
        return False
    try:
        return b"regist" in Path(spec.origin).read_bytes()
    except OSError:
        return False

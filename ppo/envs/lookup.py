"""Find what an `ENV_ID` names: a registered id, `module:Id`, or `file.py:ClassOrFunction`."""

import copy
import importlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from ppo.base import InFile, InputError, did_you_mean, find_file, import_file

Maker = EnvSpec | InFile | Callable[..., Any]


def look_up(env_id: str, beside: Path | None = None, what: str = "ENV_ID") -> tuple[str, Maker]:
    """The id as a run records it, and what makes the environment.

    A relative file is looked for in the working folder, then `beside` the params file.
    """
    place, colon, name = env_id.rpartition(":")
    if not colon:
        if env_id.lower().endswith(".py"):
            raise InputError(f'ENV_ID "{env_id}" needs a class or function: "{env_id}:MyEnv".')
        spec = _registered(env_id)
        return spec.id, spec
    if place.lower().endswith(".py"):
        path = find_file(Path(place).expanduser(), beside, what)
        place, module = str(path), import_file(path)
        if callable(getattr(module, name, None)):
            return f"{place}:{name}", InFile(path, name)
    else:
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        module = importlib.import_module(place)
        if name not in gymnasium.registry and callable(getattr(module, name, None)):
            return env_id, getattr(module, name)
    if name.isidentifier() and not _versions(name):
        near = did_you_mean(name, [key for key, value in vars(module).items() if callable(value)])
        raise InputError(f'{what}: {place} has no class, function or id "{name}".{near}')
    spec = _registered(name)
    return f"{place}:{spec.id}", spec


def look_up_callable(name: str, beside: Path | None, what: str) -> tuple[str, Maker]:
    """A class or function, from `module:name` or `file.py:name`."""
    recorded, maker = look_up(name, beside, what)
    if isinstance(maker, EnvSpec):
        raise InputError(f"{what} {name} names an environment. Name a class or function.")
    return recorded, maker


def _versions(name: str) -> list[EnvSpec]:
    """The registered ids with this name, in any letter case, oldest first."""
    stem = name.lower().rsplit("-v", 1)[0]
    specs = [spec for key, spec in gymnasium.registry.items() if key.lower().rsplit("-v", 1)[0] == stem]
    return sorted(specs, key=lambda spec: spec.version or 0)


def _registered(name: str) -> EnvSpec:
    if "bullet" in name.lower() or not _versions(name):
        from ppo.envs import bullet

        bullet.register()
    versions = _versions(name)
    if not versions:
        near = did_you_mean(name, list(gymnasium.registry))
        remedy = near or ' For your own, write "module:Id" or "file.py:Class".'
        raise InputError(f'ENV_ID "{name}" is not a known environment.{remedy}')
    matches = [spec for spec in versions if name.lower() in (spec.id.lower(), spec.name.lower())]
    if not matches:
        raise InputError(f'ENV_ID "{name}" is not available. The current id is {versions[-1].id}.')
    spec = copy.copy(gymnasium.registry.get(name, matches[-1]))
    if isinstance(spec.entry_point, str) and spec.entry_point.startswith("__main__:"):
        # A worker has another main module, so the class itself must travel.
        spec.entry_point = cast(Any, load_env_creator(spec.entry_point))
    return spec

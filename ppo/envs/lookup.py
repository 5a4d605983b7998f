"""Find what an `ENV_ID` names: a registered id, `module:Id`, or `file.py:ClassOrFunction`."""

import copy
import functools
import importlib
import importlib.util
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from ppo.errors import InputError, did_you_mean


@dataclass(frozen=True)
class InFile:
    """A class or function in a user's file. It travels to a worker by name, and is imported there."""

    path: Path
    name: str

    def load(self) -> Any:
        return getattr(_import_file(self.path), self.name, None)


Maker = EnvSpec | InFile | Callable[..., Any]


def loaded(maker: Any) -> Any:
    """The class or function itself, if this only names one in a file."""
    return maker.load() if isinstance(maker, InFile) else maker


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
        place, module = str(path), _import_file(path)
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


def find_file(path: Path, beside: Path | None, what: str) -> Path:
    # The last place serves a run folder that came from another machine with the file copied into it.
    for candidate in (path, beside / path, beside / path.name) if beside else (path,):
        if candidate.is_file():
            return candidate.resolve()
    raise InputError(f"{what}: there is no file {path}. Correct the path, or copy the file beside the params.")


@functools.cache
def _import_file(path: Path) -> ModuleType:
    name = f"_ppo_env_{zlib.crc32(bytes(path)):08x}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # For the file's own imports.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    # A worker cannot import it by this name, so its classes must travel whole, not by reference.
    importlib.import_module("cloudpickle").register_pickle_by_value(module)
    return module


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

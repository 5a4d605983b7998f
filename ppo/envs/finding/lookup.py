"""Find what an `ENV_ID` names: a registered id, `module:Id`, or `file.py:ClassOrFunction`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from gymnasium.envs.registration import EnvSpec, load_env_creator

from ppo.base import InFile, InputError, check_installed, did_you_mean, expanded, find_file
from ppo.base.user_code import FILE_MODULE, import_from
from ppo.envs.bullet.connecting import Windows
from ppo.envs.finding.ids import find_id
from ppo.envs.finding.registries import versions

Maker = EnvSpec | InFile | Callable[..., Any]
"""What makes an environment: a registered id's spec, the name of a class or function in a file, or one itself."""


class Found(NamedTuple):
    """What a name in the params stands for."""

    name: str
    """The name as a run records it: with a file's full path, and with an id's exact case and version."""
    maker: Maker


def look_up(env_id: str, beside: Path | None = None, what: str = "ENV_ID") -> Found:
    """Find what `env_id` names, and import any file or module that it needs.

    A relative file is looked for `beside` the params file, then in the working folder. Errors start with `what`.
    """
    place, _, name = env_id.rpartition(":")
    folders = [Path.cwd()]
    if beside:
        folders.append(beside)
    # An id such as Hopper-v5 is no identifier.
    may_be_class = name.isidentifier()

    # PyBullet's docs say pybullet_envs:Id. That module needs the old Gym, and ppo has its ids without it.
    is_bullets_id = place.partition(".")[0] == "pybullet_envs" and not may_be_class
    if not place or is_bullets_id:
        if name.lower().endswith(".py"):
            raise InputError(f'ENV_ID "{env_id}" needs a class or function: "{env_id}:MyEnv".')
        spec, module = find_id(name, folders)
        recorded_name = f"{module}:{spec.id}" if module else spec.id
        return Found(recorded_name, _portable(spec))

    if place.lower() == "envpool" and not may_be_class:  # It has tasks of its own under Gymnasium's ids.
        check_installed("envpool", "envpool")
        spec = EnvSpec(name, "ppo.envs.adapting.env_pool:make", kwargs={"task_id": name})
        return Found(f"envpool:{name}", spec)

    if place.lower().endswith(".py"):
        path = find_file(expanded(place), beside, what)
        return _look_up_in_module(InFile(path, name), what)
    for folder in folders:
        if _holds_module(folder, place):
            import_from(folder)
    return _look_up_in_module(InFile(place, name), what)


def look_up_callable(name: str, beside: Path | None, what: str) -> Found:
    """Find the class or function that `module:name` or `file.py:name` names, as `look_up` does. An id is refused."""
    found = look_up(name, beside, what)
    if isinstance(found.maker, EnvSpec):
        raise InputError(f"{what} {name} names an environment. Name a class or function.")
    return found


def creator_of(spec: EnvSpec) -> Any:
    """The class or function that a spec's entry point stands for. This imports its module."""
    entry_point: Any = spec.entry_point
    if isinstance(entry_point, InFile):
        return entry_point.load()
    if callable(entry_point):
        return entry_point
    return load_env_creator(entry_point)


def _look_up_in_module(wanted: InFile, what: str) -> Found:
    """Import a file or module, and find the name in it: as a class or function, or else as an id that it registers."""
    with Windows(is_allowed=False):
        module = wanted.module()
        member = getattr(module, wanted.name, None)
    if callable(member):
        return Found(f"{wanted.place}:{wanted.name}", wanted)
    if wanted.name.isidentifier() and not versions(wanted.name):
        callables = [name for name, value in vars(module).items() if callable(value)]
        hint = did_you_mean(wanted.name, callables)
        raise InputError(f'{what}: {wanted.place} has no class, function or id "{wanted.name}".{hint}')
    spec = find_id(wanted.name, folders=[]).spec
    return Found(f"{wanted.place}:{spec.id}", _portable(spec))


def _holds_module(folder: Path, module: str) -> bool:
    """Whether the module, or the package that it is in, lies directly in this folder. ppo itself never counts."""
    top_level = module.partition(".")[0]
    if top_level == "ppo":
        return False
    return (folder / top_level).is_dir() or (folder / f"{top_level}.py").is_file()


def _portable(spec: EnvSpec) -> EnvSpec:
    """Give the spec an entry point that a worker can load, and return it. The worker imports the module as we did.

    A worker is another process. A module that was imported by its file's path has a made-up name, which starts with
    `FILE_MODULE`, so the worker is given the path instead.
    """
    entry_point = spec.entry_point
    if isinstance(entry_point, str):
        module, _, name = entry_point.partition(":")
    else:
        module = getattr(entry_point, "__module__", "")
        name = getattr(entry_point, "__qualname__", "<unnamed>")
    has_importable_name = "<" not in name  # A lambda has not, nor has a class that was defined within a function.

    if module == "__main__":  # A worker has another main module, so the class itself must travel.
        spec.entry_point = creator_of(spec)
    elif module.startswith(FILE_MODULE) and has_importable_name:
        path = Path(str(sys.modules[module].__file__))
        spec.entry_point = InFile(path, name)  # type: ignore[assignment]
    elif isinstance(entry_point, type) and getattr(sys.modules.get(module), name, None) is entry_point:
        # As text, a worker imports the module only when it makes the environment, and not while it unpacks the spec.
        spec.entry_point = f"{module}:{name}"
    return spec

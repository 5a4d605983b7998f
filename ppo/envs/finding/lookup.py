"""Find what an `ENV_ID` names: a registered id, `module:Id`, or `file.py:ClassOrFunction`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import EnvSpec, load_env_creator

from ppo.base import InFile, InputError, check_installed, did_you_mean, expanded, find_file
from ppo.base.user_code import FILE_MODULE, import_from
from ppo.envs.bullet.connecting import Windows
from ppo.envs.finding.ids import find_id, versions

Maker = EnvSpec | InFile | Callable[..., Any]


def look_up(env_id: str, beside: Path | None = None, what: str = "ENV_ID") -> tuple[str, Maker]:
    """The id as a run records it, and what makes the environment.

    A relative file is looked for `beside` the params file, then in the working folder.
    """
    place, _, name = env_id.rpartition(":")
    folders = [Path.cwd(), *([beside] if beside else ())]
    # That module needs the old Gym, and ppo has its ids without it.
    if not place or (place.partition(".")[0] == "pybullet_envs" and not name.isidentifier()):
        if name.lower().endswith(".py"):
            raise InputError(f'ENV_ID "{env_id}" needs a class or function: "{env_id}:MyEnv".')
        module, spec = find_id(name, folders)
        return f"{module}:{spec.id}".lstrip(":"), _portable(spec)
    if place.lower() == "envpool" and not name.isidentifier():  # It has tasks of its own under Gymnasium's ids.
        check_installed("envpool", "envpool")
        return f"envpool:{name}", EnvSpec(name, "ppo.envs.adapting.env_pool:make", kwargs={"task_id": name})
    if place.lower().endswith(".py"):
        maker = InFile(find_file(expanded(place), beside, what), name)
    else:
        maker = InFile(place, name)
        for folder in folders:
            if _holds_module(folder, place):
                import_from(folder)
    with Windows(is_allowed=False):
        found = vars(maker.module()) | {name: getattr(maker.module(), name, None)}
    if callable(found[name]):
        return f"{maker.place}:{name}", maker
    if name.isidentifier() and not versions(name):
        near = did_you_mean(name, [key for key, value in found.items() if callable(value)])
        raise InputError(f'{what}: {maker.place} has no class, function or id "{name}".{near}')
    spec = find_id(name, [])[1]
    return f"{maker.place}:{spec.id}", _portable(spec)


def look_up_callable(name: str, beside: Path | None, what: str) -> tuple[str, Maker]:
    """A class or function, from `module:name` or `file.py:name`."""
    recorded, maker = look_up(name, beside, what)
    if isinstance(maker, EnvSpec):
        raise InputError(f"{what} {name} names an environment. Name a class or function.")
    return recorded, maker


def creator_of(spec: EnvSpec) -> Any:
    entry: Any = spec.entry_point
    return entry.load() if isinstance(entry, InFile) else entry if callable(entry) else load_env_creator(entry)


def _holds_module(folder: Path, name: str) -> bool:
    top = name.partition(".")[0]
    return top != "ppo" and ((folder / top).is_dir() or (folder / f"{top}.py").is_file())


def _portable(spec: Any) -> EnvSpec:
    """With an entry point that another process can load. It then imports the module, as this process did."""
    entry = spec.entry_point
    if isinstance(entry, str):
        module, _, name = entry.partition(":")
    else:
        module, name = getattr(entry, "__module__", ""), getattr(entry, "__qualname__", "<")
    if module == "__main__":  # A worker has another main module, so the class itself must travel.
        spec.entry_point = creator_of(spec)
    elif module.startswith(FILE_MODULE) and "<" not in name:
        spec.entry_point = InFile(Path(str(sys.modules[module].__file__)), name)
    elif isinstance(entry, type) and getattr(sys.modules.get(module), name, None) is entry:
        spec.entry_point = f"{module}:{name}"
    return spec

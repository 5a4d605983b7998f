"""Find a registered id: Gymnasium's, PyBullet's, PettingZoo's, the old Gym's, or one that a package would register."""

import copy
import importlib
import importlib.util
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import gymnasium
from gymnasium.envs.registration import EnvSpec

from ppo.base import InputError, did_you_mean
from ppo.envs.bullet import is_installed as is_bullet_installed
from ppo.envs.bullet import register as register_bullet_ids
from ppo.envs.finding.packages import import_until_registered, well_known_module
from ppo.envs.finding.registries import pettingzoo_registry, stem_of, versions, with_hyphen

_REGISTER_CALL = rb"""register\(\s*(["'](aec|parallel)["']\s*,\s*)?(id\s*=\s*)?["']"""
"""What comes before an id in the source that registers it, with Gymnasium or PettingZoo."""
_HINT_LIKENESS = 0.85
"""How alike an id must be to be suggested. It is strict, since the ids of unrelated tasks share words and endings."""

TURN_BASED = (
    "is a turn-based PettingZoo game, and those are not supported. To train one player, "
    "write a Gymnasium environment whose step also plays the other players' turns."
)


class FoundId(NamedTuple):
    """A registered id, and where it comes from."""

    spec: EnvSpec
    """A copy of its spec, which the caller may change."""
    module: str | None
    """The module that had to be imported to register it, if a run should record one."""


def find_id(name: str, folders: list[Path]) -> FoundId:
    """Find the id `name`, in any letter case. Without a version, it means the latest.

    If there is no such id, the `InputError` says whether a file in one of the `folders` would register it.
    """
    module = _import_what_registers(name)
    known = versions(name)
    if not known:
        raise InputError(f'ENV_ID "{name}" is not a known environment.{_remedy(name, folders)}')
    spec = _version_meant(name, known)
    if str(spec.entry_point).startswith("pettingzoo."):
        _check_pettingzoos_own(spec)
    return FoundId(copy.copy(spec), module)


def _import_what_registers(name: str) -> str | None:
    """Import whatever may register this id. Returns the module that did, if a run should record it with the id."""
    looks_like_bullets = "bullet" in name.lower()
    if (looks_like_bullets or not versions(name)) and is_bullet_installed():
        register_bullet_ids()
    if versions(name):
        return None
    module = import_until_registered(name)
    if module is None and looks_like_bullets:
        register_bullet_ids()  # If PyBullet is missing, this says how to install it.
    if module == "pettingzoo":  # Its ids are recorded bare, whether or not it had been imported.
        return None
    return module


def _version_meant(name: str, known: list[EnvSpec]) -> EnvSpec:
    """The spec that `name` means among an id's `known` versions, oldest first. Raises `InputError` if it is gone."""
    spellings = (name.lower(), with_hyphen(name).lower())
    matches = [spec for spec in known if spec.id.lower() in spellings or stem_of(spec.id) in spellings]
    if not matches:
        raise InputError(f'ENV_ID "{name}" is not available. The current id is {known[-1].id}.')
    for spec in matches:
        if spec.id == name:
            return spec
    return matches[-1]


def _check_pettingzoos_own(spec: EnvSpec) -> None:
    """Raise `InputError` if one of PettingZoo's own games is turn-based, or lacks a package that it needs."""
    if spec.id in pettingzoo_registry("aec") and spec.id not in pettingzoo_registry("parallel"):
        raise InputError(f'ENV_ID "{spec.id}" {TURN_BASED}')
    module = str(spec.entry_point).partition(":")[0]
    try:
        importlib.import_module(module)
    except ImportError as error:
        remedy = f'pip install "pettingzoo[{spec.namespace}]"'
        raise InputError(f'ENV_ID "{spec.id}" cannot be imported: {error}. Run: {remedy}') from None


def _remedy(name: str, folders: list[Path]) -> str:
    """A sentence for an unknown id: the user's file that registers it, the package to install, or a likely spelling."""
    path = _file_that_registers(name, folders)
    if path:
        place = path.parent.name if path.name == "__init__.py" else path.name
        return f' {path} registers it, so write "{place}:{name}".'
    module = well_known_module(name)
    if module and not importlib.util.find_spec(module):
        return f" It looks like one of {module}'s. Run: pip install {module.replace('_', '-')}"
    known_ids = [*gymnasium.registry, *pettingzoo_registry("parallel")]
    hint = did_you_mean(name, known_ids, likeness=_HINT_LIKENESS)
    return hint or ' If a package has it, install that. For your own, write "module:Id" or "file.py:Class".'


def _file_that_registers(name: str, folders: list[Path]) -> Path | None:
    """The first module or package directly in these folders whose source registers this id. None is run."""
    call = _REGISTER_CALL + re.escape(name.encode())
    for folder in folders:
        for path in [*folder.glob("*.py"), *folder.glob("*/__init__.py")]:
            with suppress(OSError):
                if re.search(call, path.read_bytes()):
                    return path
    return None

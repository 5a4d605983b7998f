"""Find a registered id: Gymnasium's, PyBullet's, PettingZoo's, the old Gym's, or one that a package would register."""

import copy
import importlib
import importlib.util
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from ppo.base import InputError, did_you_mean, silenced
from ppo.envs.bullet import is_installed as is_bullet_installed
from ppo.envs.bullet import register as register_bullet_ids

# The ids of well-known packages, with the module that registers them. pip knows each by that name too.
_PACKAGES = {
    r"Panda(Reach|Push|Slide|PickAndPlace|Stack|Flip)": "panda_gym",
    r"(highway|merge|roundabout|parking|intersection|racetrack|two-way|u-turn|exit|lane-keeping)-": "highway_env",
    r"(MiniGrid|BabyAI)-": "minigrid",
    r"MiniWorld-": "miniworld",
    r"ALE/|\w+NoFrameskip-v": "ale_py",
    r"Fetch|Hand(Reach|Manipulate)|AdroitHand|(Ant|Point)Maze|FrankaKitchen": "gymnasium_robotics",
    r"(atari|butterfly|classic|sisl)/": "pettingzoo",
}

_REGISTER_CALL = rb"""register\(\s*(["'](aec|parallel)["']\s*,\s*)?(id\s*=\s*)?["']"""
"""What comes before an id in the source that registers it, with Gymnasium or PettingZoo."""

TURN_BASED = (
    "is a turn-based PettingZoo game, and those are not supported. To train one player, "
    "write a Gymnasium environment whose step also plays the other players' turns."
)


def versions(name: str) -> list[EnvSpec]:
    """The registered ids with this name, in any letter case, oldest first."""
    stem = _stem(name)
    specs = _pettingzoo_specs(name)
    specs |= {key: spec for key, spec in gymnasium.registry.items() if _stem(key) == stem}
    specs |= {spec.id: _converted(spec) for spec in _old_gym_specs() if _stem(spec.id) == stem and _is_new(spec)}
    return sorted(specs.values(), key=lambda spec: spec.version or 0)


def find_id(name: str, folders: list[Path]) -> tuple[str, EnvSpec]:
    """The module that had to be imported for it, if any, and its spec. `folders` may hold the user's files."""
    is_bullets = "bullet" in name.lower()
    if (is_bullets or not versions(name)) and is_bullet_installed():
        register_bullet_ids()
    if not versions(name) and _usual_module(name) == "pettingzoo":
        _registers("pettingzoo", name)  # Its ids are recorded bare, whether or not it had been imported.
    module = "" if versions(name) else next((one for one in _candidates(name) if _registers(one, name)), "")
    if is_bullets and not versions(name):
        register_bullet_ids()  # If PyBullet is missing, this says how to install it.
    if not (known := versions(name)):
        raise InputError(f'ENV_ID "{name}" is not a known environment.{_remedy(name, folders)}')
    wanted = (name.lower(), _with_hyphen(name).lower())
    matches = [spec for spec in known if spec.id.lower() in wanted or _stem(spec.id) in wanted]
    if not matches:
        raise InputError(f'ENV_ID "{name}" is not available. The current id is {known[-1].id}.')
    found = next((spec for spec in matches if spec.id == name), matches[-1])
    if str(found.entry_point).startswith("pettingzoo."):
        _check_pettingzoos_own(found)
    return module, copy.copy(found)


def _stem(name: str) -> str:
    return re.sub(r"-v\d+$", "", name.lower())


def _with_hyphen(name: str) -> str:
    """PettingZoo takes pursuit_v6 for pursuit-v6."""
    return re.sub(r"_v(\d+)$", r"-v\1", name)


def _pettingzoo_registry(kind: str) -> dict[str, Any]:
    """Its "aec" or "parallel" ids, if something has imported it."""
    return getattr(sys.modules.get("pettingzoo"), f"{kind}_registry", {})


def _pettingzoo_specs(name: str) -> dict[str, EnvSpec]:
    """PettingZoo's ids with this name, each in its parallel form if it has one."""
    registered = _pettingzoo_registry("aec") | _pettingzoo_registry("parallel")
    specs = {}
    for env_id, spec in registered.items():
        if _stem(env_id) == _stem(_with_hyphen(name)):
            limit = {} if spec.max_cycles in (None, -1) else {"max_cycles": spec.max_cycles}
            specs[env_id] = EnvSpec(env_id, spec.entry_point, kwargs=limit | spec.kwargs)
    return specs


def _check_pettingzoos_own(spec: EnvSpec) -> None:
    """A turn-based game is refused before the user is sent to install what it needs."""
    if spec.id in _pettingzoo_registry("aec") and spec.id not in _pettingzoo_registry("parallel"):
        raise InputError(f'ENV_ID "{spec.id}" {TURN_BASED}')
    try:
        importlib.import_module(str(spec.entry_point).partition(":")[0])
    except ImportError as error:
        remedy = f'pip install "pettingzoo[{spec.namespace}]"'
        raise InputError(f'ENV_ID "{spec.id}" cannot be imported: {error}. Run: {remedy}') from None


def _old_gym_specs() -> list[Any]:
    """Only if something has imported it. Up to 0.23 its registry was not a dict."""
    registry: Any = getattr(sys.modules.get("gym.envs.registration"), "registry", {})
    return list(registry.values() if isinstance(registry, dict) else registry.all())


def _is_new(spec: Any) -> bool:
    """Not one of Gym's own or PyBullet's, which have successors."""
    return not str(spec.entry_point).startswith(("gym.envs.", "pybullet_envs."))


def _converted(spec: Any) -> EnvSpec:
    kwargs = getattr(spec, "kwargs", None) or getattr(spec, "_kwargs", {})
    return EnvSpec(
        spec.id, spec.entry_point, spec.reward_threshold, max_episode_steps=spec.max_episode_steps, kwargs=kwargs
    )


def _usual_module(name: str) -> str | None:
    return next((module for pattern, module in _PACKAGES.items() if re.match(pattern, name, re.IGNORECASE)), None)


def _candidates(name: str) -> Iterator[str]:
    """Installed modules that may register the id: those that need Gymnasium or its kin, and register something."""
    if module := _usual_module(name):
        yield module
    for module, owners in sorted(metadata.packages_distributions().items()):
        needs = (need for owner in owners for need in metadata.requires(owner) or () if "extra" not in need)
        if (
            module.isidentifier()
            and module not in ("ppo", "pybullet_envs_gymnasium", "pettingzoo")
            and any(re.match(r"(gym|gymnasium|pettingzoo)\b(?![-_])", need) for need in needs)
        ):
            spec = importlib.util.find_spec(module)
            with suppress(OSError):
                if spec and spec.origin and b"regist" in Path(spec.origin).read_bytes():
                    yield module


def _registers(module: str, name: str) -> bool:
    if module == _usual_module(name) and importlib.util.find_spec(module):
        importlib.import_module(module)  # If it fails, the user should see why.
    with silenced(), suppress(Exception):  # Some other package's trouble is no news to the user.
        importlib.import_module(module)
    return bool(versions(name))


def _remedy(name: str, folders: list[Path]) -> str:
    for path in (path for folder in folders for pattern in ("*.py", "*/__init__.py") for path in folder.glob(pattern)):
        with suppress(OSError):
            if re.search(_REGISTER_CALL + re.escape(name.encode()), path.read_bytes()):
                place = path.parent.name if path.name == "__init__.py" else path.name
                return f' {path} registers it, so write "{place}:{name}".'
    if (module := _usual_module(name)) and not importlib.util.find_spec(module):
        return f" It looks like one of {module}'s. Run: pip install {module.replace('_', '-')}"
    near = did_you_mean(name, [*gymnasium.registry, *_pettingzoo_registry("parallel")], likeness=0.85)
    return near or ' If a package has it, install that. For your own, write "module:Id" or "file.py:Class".'

"""Read the ids that have been registered so far, with Gymnasium, PettingZoo or the old Gym. This imports neither."""

import re
import sys
from typing import Any, Literal

import gymnasium
from gymnasium.envs.registration import EnvSpec

_SUPERSEDED_MODULES = ("gym.envs.", "pybullet_envs.")
"""The homes of the old Gym's own tasks and of PyBullet's for it. Gymnasium has their successors."""


def versions(name: str) -> list[EnvSpec]:
    """The specs of all registered versions of this id, in any letter case, oldest first."""
    stem = stem_of(name)
    specs = _pettingzoo_specs(name)
    for env_id, spec in gymnasium.registry.items():
        if stem_of(env_id) == stem:
            specs[env_id] = spec
    for old_spec in _old_gym_specs():
        is_superseded = str(old_spec.entry_point).startswith(_SUPERSEDED_MODULES)
        if stem_of(old_spec.id) == stem and not is_superseded:
            specs[old_spec.id] = _from_old_gym(old_spec)
    return sorted(specs.values(), key=lambda spec: spec.version or 0)


def stem_of(env_id: str) -> str:
    """An id in lower case and without its version: "cartpole" for CartPole-v1."""
    return re.sub(r"-v\d+$", "", env_id.lower())


def with_hyphen(env_id: str) -> str:
    """An id with a hyphen before its version, since PettingZoo takes pursuit_v6 for pursuit-v6."""
    return re.sub(r"_v(\d+)$", r"-v\1", env_id)


def pettingzoo_registry(api: Literal["aec", "parallel"]) -> dict[str, Any]:
    """PettingZoo's specs by id, for its turn-based API or its parallel one. Empty until something imports it."""
    return getattr(sys.modules.get("pettingzoo"), f"{api}_registry", {})


def _pettingzoo_specs(name: str) -> dict[str, EnvSpec]:
    """PettingZoo's versions of this id as Gymnasium's specs, each in its parallel form if it has one."""
    stem = stem_of(with_hyphen(name))
    registered = pettingzoo_registry("aec") | pettingzoo_registry("parallel")
    specs = {}
    for env_id, spec in registered.items():
        if stem_of(env_id) == stem:
            has_limit = spec.max_cycles not in (None, -1)  # That is PettingZoo's time limit.
            limit = {"max_cycles": spec.max_cycles} if has_limit else {}
            specs[env_id] = EnvSpec(env_id, spec.entry_point, kwargs=limit | spec.kwargs)
    return specs


def _old_gym_specs() -> list[Any]:
    """All specs in the old Gym's registry. Empty until something imports it."""
    registry: Any = getattr(sys.modules.get("gym.envs.registration"), "registry", {})
    if isinstance(registry, dict):
        return list(registry.values())
    return list(registry.all())  # Up to Gym 0.23, it was not a dict.


def _from_old_gym(spec: Any) -> EnvSpec:
    """A spec of the old Gym's as one of Gymnasium's."""
    return EnvSpec(
        id=spec.id,
        entry_point=spec.entry_point,
        reward_threshold=spec.reward_threshold,
        max_episode_steps=spec.max_episode_steps,
        kwargs=getattr(spec, "kwargs", None) or getattr(spec, "_kwargs", {}),
    )

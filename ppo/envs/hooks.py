"""What an environment's class may offer the trainer. `docs/environments.md` describes each of these methods."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gymnasium.envs.registration import EnvSpec

from ppo.base import InFile, loaded
from ppo.envs.adapter import holder_of
from ppo.envs.lookup import Maker, creator_of

if TYPE_CHECKING:
    from ppo.envs.source import EnvSource


def hook_of(maker: Maker | None, name: str) -> Any:
    """Of the class, or None. No module is imported for it, since that may connect to a simulator."""
    if not isinstance(maker, EnvSpec):
        return getattr(loaded(maker), name, None)
    entry = maker.entry_point
    is_loaded = isinstance(entry, InFile) or callable(entry) or str(entry).partition(":")[0] in sys.modules
    return getattr(creator_of(maker), name, None) if is_loaded else None


def answer_of(env: Any, name: str) -> Any:
    """Of an environment or of one that it wraps, or None."""
    holder = holder_of(env, name)
    return None if holder is None else getattr(holder, name)()


def can_batch_itself(source: "EnvSource") -> bool:
    """An id that brings params has been made for ppo, so its vector is taken to be the same task."""
    spec = source.maker
    is_plain = isinstance(spec, EnvSpec) and not (source.wrappers or source.is_isolated or spec.additional_wrappers)
    return bool(is_plain and getattr(spec, "vector_entry_point", None) and hook_of(spec, "ppo_params"))


def as_vector(source: "EnvSource", count: int) -> "EnvSource":
    """With the arguments that `gymnasium.make_vec` gives."""
    spec: Any = source.maker
    limit = source.max_episode_steps or spec.max_episode_steps
    kwargs = source.kwargs | {"num_envs": count} | ({"max_episode_steps": limit} if limit else {})
    vector = replace(spec, entry_point=spec.vector_entry_point, max_episode_steps=None)
    return replace(source, maker=vector, kwargs=kwargs, max_episode_steps=None, group_size=count, is_vector=True)

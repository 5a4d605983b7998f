"""The `WRAPPERS` of a params file: ours, Gymnasium's, or a user's own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from ppo.base import InputError, did_you_mean, loaded
from ppo.envs.adapter import layers_of
from ppo.envs.lookup import look_up_callable
from ppo.spaces import KEY


class ActionRepeat(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Holds each action for several steps, and sums their rewards."""

    def __init__(self, env: gymnasium.Env[Any, Any], steps: int = 4) -> None:
        super().__init__(env)
        if type(steps) is not int or steps < 1:
            raise ValueError(f"steps must be a whole number, 1 or more, not {steps!r}")
        self._steps = steps
        self.metadata = env.metadata | {"render_fps": (env.metadata.get("render_fps") or 30) / steps}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        total = 0.0
        for _ in range(self._steps):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += np.asarray(reward, float).item()
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


class MaskFromMethod(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Puts what an `action_masks()` method says where the rest of ppo looks: in `info`."""

    def __init__(self, env: gymnasium.Env[Any, Any], method: Callable[[], Any]) -> None:
        super().__init__(env)
        self._method = method

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, {**info, KEY: self._method()}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if not (terminated or truncated):
            info = {**info, KEY: self._method()}
        return observation, reward, terminated, truncated, info


@dataclass(frozen=True)
class Wrapper:
    name: str
    """As a run records it."""
    maker: Any
    kwargs: dict[str, Any]

    @classmethod
    def find(cls, entry: Mapping[str, dict[str, Any]], beside: Path | None) -> "Wrapper":
        ((name, kwargs),) = entry.items()
        if ":" in name:
            return cls(*look_up_callable(name, beside, "WRAPPERS"), kwargs)
        known = {one.lower(): one for one in ("ActionRepeat", *gymnasium.wrappers.__all__) if one[0].isupper()}
        if not (found := known.get(name.lower().replace("_", ""))):
            remedy = did_you_mean(name, list(known.values())) or ' For your own, write "file.py:Class".'
            raise InputError(f'WRAPPERS: "{name}" is neither ActionRepeat nor one of Gymnasium\'s.{remedy}')
        return cls(found, ActionRepeat if found == "ActionRepeat" else getattr(gymnasium.wrappers, found), kwargs)

    @property
    def is_stock(self) -> bool:
        return ":" not in self.name or self.name.startswith("gymnasium.")

    def around(self, env: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
        kwargs = self.kwargs
        if self.is_stock:  # Gymnasium's insist on tuples for shapes, and a params file has only lists.
            kwargs = {key: tuple(value) if isinstance(value, list) else value for key, value in kwargs.items()}
        wrapped = loaded(self.maker)(env, **kwargs)
        if not isinstance(wrapped, gymnasium.Env):
            raise InputError(f"WRAPPERS: {self.name} must return a Gymnasium environment.")
        return wrapped


def normaliser_in(env: Any) -> str | None:
    """The param that does the job of a wrapper with running statistics, if there is such a wrapper at any depth.

    Gymnasium's, the old Gym's and copies of them all keep those under the same names.
    """
    for layer in layers_of(env):
        for name, key in (("obs_rms", "NORMALIZE_OBSERVATIONS"), ("return_rms", "SCALE_REWARDS")):
            if name in getattr(layer, "__dict__", ()) and getattr(layer, "update_running_mean", True):
                return key
            if isinstance(layer, AsyncVectorEnv) and any(layer.call("has_wrapper_attr", name)):
                is_known = all(layer.call("has_wrapper_attr", "update_running_mean"))
                if not is_known or any(layer.call("update_running_mean")):
                    return key
        if isinstance(layer, SyncVectorEnv):
            return next(filter(None, map(normaliser_in, layer.envs)), None)
    return None

"""The `WRAPPERS` of a params file: ours, Gymnasium's, or a user's own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from ppo.base import Array, InputError, did_you_mean, loaded
from ppo.envs.adapting.adapter import layers_of
from ppo.envs.finding.lookup import look_up_callable
from ppo.spaces import KEY, ActionLayout, MaskLayout, part_of
from ppo.spaces.observations import ObservationError

_BLIND_REPEATERS = (
    gymnasium.wrappers.MaxAndSkipObservation,
    gymnasium.wrappers.RepeatAction,
    gymnasium.wrappers.StickyAction,
)
"""Gymnasium's wrappers that take an earlier action again, whatever the mask has become."""


class ActionRepeat(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Holds each action for several steps, and sums their rewards. It lets go as soon as the action is masked."""

    def __init__(self, env: gymnasium.Env[Any, Any], steps: int = 4) -> None:
        super().__init__(env)
        if type(steps) is not int or steps < 1:
            raise ValueError(f"steps must be a whole number, 1 or more, not {steps!r}")
        self._steps = steps
        self.metadata = env.metadata | {"render_fps": (env.metadata.get("render_fps") or 30) / steps}
        methods = (getattr(layer, "action_masks", None) for layer in layers_of(env))
        self._mask_methods: list[Callable[[], Any]] = list(filter(callable, methods))[:1]

    def obey(self, mask_method: Callable[[], Any]) -> None:
        """Also follow the `action_masks()` of a wrapper that goes around this one."""
        if mask_method not in self._mask_methods:
            self._mask_methods.append(mask_method)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        total = 0.0
        for taken in range(1, self._steps + 1):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += np.asarray(reward, float).item()
            if terminated or truncated or taken == self._steps or self._is_masked(action, info):
                break
        return observation, total, terminated, truncated, info

    def _is_masked(self, action: Any, info: Mapping[str, Any]) -> bool:
        masks = [method() for method in self._mask_methods]
        masks.append(info.get(KEY))
        return not all(mask is None or self._allows(mask, action) for mask in masks)

    def _allows(self, mask: Any, action: Any) -> bool:
        if not self._layout.size:
            return True
        try:
            flags = self._layout.read(mask)
        except ObservationError:  # Whoever reads the mask next says what is wrong with it.
            return False
        for part, columns in self._layout.flags.items():
            choices = part.from_env(np.array([part_of(action, part.keys)]))[0].astype(int)
            is_switches = part.heads[0].kind == "bernoulli"
            sizes = np.full(len(choices), 2) if is_switches else np.array([head.size for head in part.heads])
            first_flags = np.cumsum(sizes) - sizes
            if not flags[columns][first_flags + choices].all():
                return False
        return True

    @cached_property
    def _layout(self) -> MaskLayout:
        return MaskLayout(ActionLayout(self.action_space))


class ZeroObservations(gymnasium.ObservationWrapper[Any, Any, Any]):
    """Shows 0 in place of some numbers of a flat observation."""

    def __init__(self, env: gymnasium.Env[Any, Any], indices: Sequence[int]) -> None:
        super().__init__(env)
        space = env.observation_space
        if not isinstance(space, Box) or len(space.shape) != 1:
            raise ValueError(f"ZeroObservations needs a flat Box, not {space}")
        self._is_shown = np.ones(space.shape, bool)
        self._is_shown[list(indices)] = False
        low = np.where(self._is_shown, space.low, np.minimum(space.low, 0))
        high = np.where(self._is_shown, space.high, np.maximum(space.high, 0))
        self.observation_space = Box(low, high, dtype=low.dtype.type)

    def observation(self, observation: Array) -> Array:
        return np.where(self._is_shown, observation, 0)


class _WithoutMasks(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Goes around a wrapper that would take masked actions, and refuses it once the environment shows a mask."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if info.get(KEY) is not None:
            raise self.refusal()
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if info.get(KEY) is not None:
            raise self.refusal()
        return observation, reward, terminated, truncated, info

    def refusal(self) -> InputError:
        return InputError(
            f"WRAPPERS: {type(self.env).__name__} would repeat actions that the environment has since masked. "
            "Remove it, or use ActionRepeat, which follows the masks."
        )


class MaskFromMethod(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Puts what an `action_masks()` method says where the rest of ppo looks: in `info`."""

    def __init__(self, env: gymnasium.Env[Any, Any], method: Callable[[], Any]) -> None:
        super().__init__(env)
        self._method = method
        for layer in layers_of(env):
            if isinstance(layer, _WithoutMasks) and not isinstance(env.action_space, Box):
                raise layer.refusal()
            if isinstance(layer, ActionRepeat) and layer.action_space == env.action_space:
                layer.obey(method)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, {**info, KEY: self._method()}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if not (terminated or truncated):
            info = {**info, KEY: self._method()}
        return observation, reward, terminated, truncated, info


_OURS = {"ActionRepeat": ActionRepeat, "ZeroObservations": ZeroObservations}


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
        known = {one.lower(): one for one in (*_OURS, *gymnasium.wrappers.__all__) if one[0].isupper()}
        if not (found := known.get(name.lower().replace("_", ""))):
            remedy = did_you_mean(name, list(known.values())) or ' For your own, write "file.py:Class".'
            raise InputError(
                f'WRAPPERS: "{name}" is not ActionRepeat, ZeroObservations or one of Gymnasium\'s.{remedy}'
            )
        return cls(found, _OURS.get(found) or getattr(gymnasium.wrappers, found), kwargs)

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
        if isinstance(wrapped, _BLIND_REPEATERS) and not isinstance(wrapped.action_space, Box):
            return _WithoutMasks(wrapped)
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

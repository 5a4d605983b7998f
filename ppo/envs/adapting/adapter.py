"""The user's environment, with Gymnasium's API or the old Gym's, as a Gymnasium one whose returns are checked.

It is a `gymnasium.Wrapper`, so wrappers around it reach the real `unwrapped`, `spec`, `np_random` and attributes.
"""

import inspect
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from ppo.base import InputError, ReturnError, accepts
from ppo.envs.adapting.returns import Result, checked_flag, checked_info, checked_step
from ppo.envs.bullet.connecting import Windows
from ppo.spaces import modernised

Env = gymnasium.Env[Any, Any]


class Adapter(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Any, windows: Windows, spec: EnvSpec | None = None, *, owned: bool = True) -> None:
        """An environment that is not `owned` stays open, for whoever lent it to close."""
        for name in ("reset", "step", "observation_space", "action_space"):
            if _method(env, name) is None:
                raise InputError(
                    f"the environment, a {type(env).__name__}, has no {name}. "
                    "It needs reset, step, observation_space and action_space."
                )
        super().__init__(gymnasium.Env())  # Which would refuse any other kind of object.
        self._stand_in, self.env, self._windows, self._owned = self.env, env, windows, owned
        self.observation_space, self.action_space = modernised(env.observation_space), modernised(env.action_space)
        self.metadata, self._own_spec, self._own_mode = metadata_of(env), spec, getattr(env, "render_mode", None)
        self._reset, self._step, self._seed, self._render = (_method(env, name) for name in _METHODS)
        self._seeds_in_reset = accepts(self._reset, "seed", by_name=bool(self._seed))
        self._renders_by_mode = self._render and accepts(self._render, "mode", by_name=True)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        arguments = {"options": options} if options is not None and accepts(self._reset, "options") else {}
        if seed is not None:
            self._stand_in.reset(seed=seed)
            if self._seed and not self._seeds_in_reset:
                self._seed(seed)
            elif not self._seeds_in_reset and isinstance(self.unwrapped, gymnasium.Env):
                gymnasium.Env.reset(self.unwrapped, seed=seed)
        with self._windows:
            result = self._reset(**arguments | ({"seed": seed} if self._seeds_in_reset else {}))
        if result is None:
            raise ReturnError("reset() returned None. Return observation, info")
        if not isinstance(result, tuple) or len(result) != 2:
            return result, {}
        # An old environment's observation may itself be a pair.
        is_tuple = isinstance(self.observation_space, gymnasium.spaces.Tuple)
        if isinstance(result[1], Mapping) and (self._seeds_in_reset or not is_tuple):
            return result
        if result[1] is None or (not is_tuple and (self.observation_space.shape or ())[:1] != (2,)):
            raise ReturnError(f"reset() returned {result[1]!r:.40} as its info. Return a dict")
        return result, {}

    def step(self, action: Any) -> Result:
        result = self._step(action)
        if isinstance(result, tuple | list) and len(result) == 4:
            observation, reward, done, info = result
            done, info = checked_flag(done, "done"), checked_info(info)
            truncated = bool(done and info.get("TimeLimit.truncated"))
            result = observation, reward, done and not truncated, truncated, info
            if self._renders_by_mode and self.render_mode == "human":
                self.render()
        return checked_step(result)

    def render(self) -> Any:
        return self._render(mode=self.render_mode) if self._renders_by_mode else self._render()

    def close(self) -> None:
        if self._owned and (close := _method(self.env, "close")):
            close()
        elif self.render_mode != self._own_mode:
            self.unwrapped.render_mode = self._own_mode

    @property
    def unwrapped(self) -> Any:
        return getattr(self.env, "unwrapped", self.env)

    @property
    def render_mode(self) -> str | None:  # type: ignore[override]
        return getattr(self.env, "render_mode", None) or getattr(self.unwrapped, "render_mode", None)

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        inner = getattr(self.env, "spec", None)
        return self._own_spec or (inner if isinstance(inner, EnvSpec) else EnvSpec(type(self.unwrapped).__name__))

    @property
    def np_random(self) -> np.random.Generator:
        return self._generators().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._generators().np_random = generator

    @property
    def np_random_seed(self) -> int:
        return self._generators().np_random_seed

    def _generators(self) -> Env:
        """An environment that is not Gymnasium's may have no `np_random`, so the wrappers get one of their own."""
        return self.env if isinstance(self.env, gymnasium.Env) else self._stand_in

    def has_wrapper_attr(self, name: str) -> bool:
        return self._holder(name) is not None

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self._holder(name, self.unwrapped), name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        if is_set := force or self.has_wrapper_attr(name):
            setattr(self._holder(name, self.unwrapped), name, value)
        return is_set

    def _holder(self, name: str, default: Any = None) -> Any:
        return default if (holder := holder_of(self.env, name)) is None else holder


_METHODS = ("reset", "step", "seed", "render")


def _method(env: Any, name: str) -> Any:
    """The oldest Gym had environments define `_step`, `_reset` and so on, and called those."""
    is_inherited = getattr(getattr(type(env), name, None), "__module__", "") in ("gym.core", "gymnasium.core")
    is_oldest = hasattr(type(env), "_step") and hasattr(type(env), "_reset")
    if is_oldest and hasattr(type(env), f"_{name}") and (is_inherited or not hasattr(env, name)):
        return getattr(env, f"_{name}")
    found = getattr(env, name, None)
    return found if name.endswith("_space") or callable(found) else None


def metadata_of(env: Any) -> dict[str, Any]:
    """Under Gymnasium's names."""
    metadata = given if isinstance(given := getattr(env, "metadata", None), dict) else {}
    modes = metadata.get("render_modes") or metadata.get("render.modes", [])
    rate = metadata.get("render_fps") or metadata.get("video.frames_per_second")
    return metadata | {"render_modes": list(modes), "render_fps": rate}


def layers_of(env: Any) -> Iterator[Any]:
    """From the outermost wrapper inwards."""
    for _ in range(1000):  # An attribute `env` need not be a wrapper's, and might lead in a circle.
        if env is None:
            return
        yield env
        env = getattr(env, "env", None)


def holder_of(env: Any, name: str) -> Any:
    """The outermost layer with this attribute of its own. The old Gym's wrappers only pass on those of inner ones."""
    layers = list(layers_of(env))
    owners = (layer for layer in layers if inspect.getattr_static(layer, name, layers) is not layers)
    return next(itertools.chain(owners, (layer for layer in layers[::-1] if hasattr(layer, name))), None)


def time_limit_of(env: Any) -> int | None:
    """The step at which its episodes are cut: by the outermost `TimeLimit`, Gymnasium's or the old Gym's, or by ppo."""
    for layer in layers_of(env):
        names = {kind.__name__ for kind in type(layer).__mro__}
        is_ours = type(layer).__module__.startswith("ppo.envs.")
        if is_ours and "Cut" in names:
            return layer.cut_at
        if "TimeLimit" in names or (is_ours and names & {"Team", "Vector", "Isolated"}):
            return layer._max_episode_steps
    return None

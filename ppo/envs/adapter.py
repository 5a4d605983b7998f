"""A user's own environment, with Gymnasium's API or the old Gym's, as a Gymnasium environment."""

from typing import Any

import gymnasium

from ppo.base import InputError, accepts
from ppo.spaces import describe, rebuild


class Adapter(gymnasium.Env[Any, Any]):
    def __init__(self, env: Any, render_mode: str | None = None, *, owned: bool = True) -> None:
        """An environment that is not `owned` stays open, for whoever lent it to close."""
        for name in ("reset", "step", "observation_space", "action_space"):
            if not hasattr(env, name):
                raise InputError(
                    f"the environment, a {type(env).__name__}, has no {name}. "
                    "It needs reset, step, observation_space and action_space."
                )
        self.inner, self._owned = env, owned
        self.observation_space = rebuild(describe(env.observation_space))
        self.action_space = rebuild(describe(env.action_space))
        self._seeds_in_reset = accepts(env.reset, "seed", by_name=hasattr(env, "seed"))
        self._renders_by_mode = hasattr(env, "render") and accepts(env.render, "mode", by_name=True)

        metadata = getattr(env, "metadata", {})
        modes = metadata.get("render_modes") or metadata.get("render.modes", [])
        rate = metadata.get("render_fps") or metadata.get("video.frames_per_second")
        self.metadata = {"render_modes": modes, "render_fps": rate}
        self._core = getattr(env, "unwrapped", env)
        self._own_mode = getattr(env, "render_mode", None)
        self.render_mode = self._own_mode
        if self._own_mode is None and render_mode in self.metadata["render_modes"]:
            self.render_mode = self._core.render_mode = render_mode

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if self._seeds_in_reset:
            result = self.inner.reset(seed=seed)
        else:
            if seed is not None and hasattr(self.inner, "seed"):
                self.inner.seed(seed)
            result = self.inner.reset()
        has_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        # An old environment's Tuple observation may itself end in a dict.
        if has_info and (self._seeds_in_reset or not isinstance(self.observation_space, gymnasium.spaces.Tuple)):
            return result[0], result[1]
        return result, {}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        result = self.inner.step(action)
        if len(result) != 4:
            observation, reward, terminated, truncated, info = result
            return observation, reward, terminated, truncated, info or {}
        observation, reward, done, info = result
        info = info or {}
        truncated = bool(done and info.get("TimeLimit.truncated"))
        if self._renders_by_mode and self.render_mode == "human":
            self.render()
        return observation, reward, bool(done) and not truncated, truncated, info

    def render(self) -> Any:
        return self.inner.render(mode=self.render_mode) if self._renders_by_mode else self.inner.render()

    def close(self) -> None:
        if self._owned and hasattr(self.inner, "close"):
            self.inner.close()
        elif self.render_mode != self._own_mode:
            self._core.render_mode = self._own_mode

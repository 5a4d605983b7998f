"""End episodes at another step than the task does, and leave the task as it is."""

from typing import Any

import gymnasium

from ppo.envs.adapting.adapter import layers_of


class Cut(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Truncates an episode after this many steps, in place of any `TimeLimit` within it.

    The wrappers around it still read the task's own limit. So a time feature that is scaled by that limit means the
    same with any cut.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], steps: int) -> None:
        super().__init__(env)
        self.cut_at = steps
        self._steps = 0
        limits = [layer for layer in layers_of(env) if type(layer).__name__ == "TimeLimit"]
        self._shorter = [(limit, limit._max_episode_steps) for limit in limits if limit._max_episode_steps < steps]

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._steps = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        for limit, _ in self._shorter:
            limit._max_episode_steps = self.cut_at
        observation, reward, terminated, truncated, info = self.env.step(action)
        for limit, own_steps in self._shorter:
            limit._max_episode_steps = own_steps
        self._steps += 1
        return observation, reward, terminated, truncated or self._steps >= self.cut_at, info

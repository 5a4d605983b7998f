"""End episodes at another step than the task does, and leave the task as it is."""

from typing import Any

import gymnasium

from ppo.envs.adapting.layers import layers_of


class Cut(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Truncates an episode after this many steps, in place of any `TimeLimit` within it.

    The wrappers around it still read the task's own limit. So a time feature that is scaled by that limit means the
    same with any cut.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], steps: int) -> None:
        super().__init__(env)
        self.cut_at = steps
        self._steps = 0
        self._shorter_limits: list[tuple[Any, int]] = []
        """Each inner `TimeLimit` that would end an episode before the cut, with its own number of steps."""
        for layer in layers_of(env):
            if type(layer).__name__ == "TimeLimit" and layer._max_episode_steps < steps:
                self._shorter_limits.append((layer, layer._max_episode_steps))

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._steps = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        """Take one step, during which any shorter time limit is raised to the cut."""
        for limit, _ in self._shorter_limits:
            limit._max_episode_steps = self.cut_at
        observation, reward, terminated, truncated, info = self.env.step(action)
        for limit, own_steps in self._shorter_limits:
            limit._max_episode_steps = own_steps
        self._steps += 1
        truncated = truncated or self._steps >= self.cut_at
        return observation, reward, terminated, truncated, info

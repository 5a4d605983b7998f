"""A wrapper of your own, which makes Pendulum need memory."""

from typing import Any

import gymnasium


class HideVelocity(gymnasium.ObservationWrapper[Any, Any, Any]):
    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Box(-1, 1, (2,))

    def observation(self, observation: Any) -> Any:
        return observation[:2]

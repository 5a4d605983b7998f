"""A wrapper of your own, which makes Pendulum need memory."""

import gymnasium
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class HideVelocity(gymnasium.ObservationWrapper[Floats, Floats, Floats]):
    """Shows the policy the pendulum's angle alone, so that it must work out the velocity from earlier steps."""

    def __init__(self, env: gymnasium.Env[Floats, Floats]) -> None:
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Box(low=-1, high=1, shape=(2,))

    def observation(self, observation: Floats) -> Floats:
        """Keep the angle's cosine and sine, and drop the third number, which is the velocity."""
        return observation[:2]

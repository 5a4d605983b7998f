"""An environment whose images cost nothing to make, so that a race on it times only the trainers."""

import gymnasium
import numpy as np

EPISODE_STEPS = 200


class Screen(gymnasium.Env):
    def __init__(self, side=84, channels=4):
        self.observation_space = gymnasium.spaces.Box(0, 255, (side, side, channels), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(6)
        self.images = np.random.default_rng(0).integers(0, 256, (16, side, side, channels), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        return self.images[0], {}

    def step(self, action):
        reward = float(action == self.age % 16 % 6)
        self.age += 1
        return self.images[self.age % 16], reward, False, self.age == EPISODE_STEPS, {}

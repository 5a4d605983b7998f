"""Tasks whose reward is the same in most steps."""

import gymnasium
import numpy as np
from gymnasium import spaces

PAYING_ACTION = 5


class LatePrize(gymnasium.Env):
    """Every step pays `wage`. After this copy's first `delay` steps, one action of eight pays `prize` on top.

    It shows where its actions have led, which has no bearing on the reward.
    """

    def __init__(self, prize=1.0, wage=0.0, delay=0, is_one_step=False):
        self.observation_space = spaces.Box(-np.inf, np.inf, (2,))
        self.action_space = spaces.Discrete(8)
        self.prize = prize
        self.wage = wage
        self.delay = delay
        self.is_one_step = is_one_step
        self.steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-1, 1, 2)
        return self.place.astype(np.float32), {}

    def step(self, action):
        self.steps += 1
        angle = action * np.pi / 4
        self.place = 0.9 * self.place + 0.1 * np.array([np.cos(angle), np.sin(angle)])
        is_won = self.steps > self.delay and action == PAYING_ACTION
        return self.place.astype(np.float32), self.wage + self.prize * is_won, self.is_one_step, False, {}


class FarPrize(LatePrize):
    """The delay counts from each episode's start, so that an episode can be replayed."""

    def __init__(self):
        super().__init__(prize=1e-3, wage=-1, delay=24)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return super().reset(seed=seed)

"""Tasks whose logs, levels and attributes can be worked out on paper."""

import os
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv


class Dial(gymnasium.Env):
    """Each step pays the `level` that its episode began with, plus the present `bonus`. The observation shows both."""

    observation_space, action_space = Box(-np.inf, np.inf, (3,)), Box(-1, 1, (1,))
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, length=5, level=0, bonus=0.0, fuse=None, render_mode=None):
        self.length, self.level, self.bonus, self.fuse, self.render_mode = length, level, bonus, fuse, render_mode
        self.info = {}  # Used again at every step, as many environments do.

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.began_with, self.x = 0, self.level, self.np_random.uniform()
        return self.shown(), {"only at reset": 1}

    def step(self, action):
        if self.fuse and Path(self.fuse).exists() and self.t == 1:
            try:
                Path(self.fuse).unlink()
                os._exit(1)
            except FileNotFoundError:
                pass
        self.t, self.x = self.t + 1, self.x + 0.1 * action[0]
        self.info.clear()
        self.info |= {"t": self.t, "pay": {"level": self.level, "bonus": np.float32(self.bonus)}, "text": "a"}
        if self.t == self.length:
            self.info |= {"is_success": self.began_with < 2, "last": np.array([7])}
        return self.shown(), self.began_with + self.bonus, False, self.t == self.length, self.info

    def shown(self):
        return np.array([self.began_with, self.bonus, self.x], "f")

    def push(self, by, times=1):
        self.x, self.bonus = self.x + by, self.bonus + by * times
        return self.bonus

    def render(self):
        return np.full((16, 16, 3), 40 * self.t, np.uint8)


def dials(kind="sync", mode="NextStep"):
    return (SyncVectorEnv if kind == "sync" else AsyncVectorEnv)([Dial] * 2, autoreset_mode=mode)


class Secret(gymnasium.Env):
    """What only a simulator knows lies before, between and behind what a robot could measure."""

    action_space = Box(-1, 1, (2,))

    def __init__(self, images=False):
        parts = {"a secret": Box(-9, 9, (2,)), "b": Box(-9, 9, (3,)), "c secret": Discrete(3), "d": Discrete(2)}
        pictures = {name: Box(0, 255, (8, 8, 1), np.uint8) for name in ("a secret picture", "picture")}
        self.observation_space = Dict(parts | pictures if images else parts)

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.t, self.shown = 0, self.observation_space.sample()
        return self.shown, {}

    def step(self, action):
        reward, self.t, self.shown = float(self.shown["a secret"][0]), self.t + 1, self.observation_space.sample()
        return self.shown, reward, self.t == 4, False, {}


class Lottery(gymnasium.Env):
    """Each episode is one draw, which nothing foretells."""

    observation_space, action_space = Box(-1, 1, (1,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), self.np_random.normal(5), True, False, {}


class Stander(gymnasium.Env):
    """It is paid for staying up, and a little for its lean. Any lean to one side makes it fall."""

    observation_space, action_space = Box(-1, 1, (1,)), Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        reward, has_fallen = self.outcome(*action)
        return np.float32([self.steps / 100]), float(reward), bool(has_fallen), self.steps == 100, {}

    def outcome(self, lean, _):
        return 1 + 0.1 * lean, lean > 0.2


class Sprinter(Stander):
    """Speed pays now, and risks a fall."""

    def outcome(self, speed, _):
        return 1.5 + speed, self.np_random.random() < 0.06 * (speed + 1) ** 2

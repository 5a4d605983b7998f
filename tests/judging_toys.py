"""Tasks and rules whose scores can be worked on paper."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

HOSTILE = ['<script>alert("x")</script>', "=1+1", "a,b;=2+2", "$\\frac$"]


class Market(gymnasium.Env):
    """Four steps, each of which pays the action, plus luck that only the seed decides. It observes the step."""

    observation_space = Box(-np.inf, np.inf, (1,), np.float32)
    action_space = Box(-1, 1, (1,), np.float32)

    def __init__(self, wage=0.0, steps=4, api_key=None, note=None):
        self.wage = wage
        self.steps = steps
        self.note = note

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.clock = np.zeros(1, np.float32)  # It is handed out and then changed in place, as many tasks do.
        self.luck = self.np_random.normal(0, 100)
        return self.clock, {}

    def step(self, action):
        self.clock += 1
        is_over = bool(self.clock[0] == self.steps)
        info = {"paid": {"action": float(action[0])}, "word": "text"} | ({"bonus": 7} if is_over else {})
        return self.clock, self.wage + self.luck + float(action[0]), is_over, False, info


class Named(Market):
    observation_space = Box(-np.inf, np.inf, (4,), np.float32)
    metadata = {"observation_names": HOSTILE, "action_names": ["=1+1"], "step_seconds": 60}  # noqa: RUF012

    def reset(self, **arguments):
        return super().reset(**arguments)[0].repeat(4), {}

    def step(self, action):
        clock, reward, terminated, truncated, _ = super().step(action)
        return clock.repeat(4), reward, terminated, truncated, dict.fromkeys(HOSTILE, 2.5)


class Misnamed(Market):
    metadata = {"observation_names": ["one", "too many"]}  # noqa: RUF012


class Camera(gymnasium.Env):
    observation_space = Dict(image=Box(0, 255, (84, 84, 3), np.uint8), mode=Discrete(3), wide=Box(-1, 1, (5000,)))
    action_space = Discrete(2)

    def __init__(self, steps=3):
        self.left = steps

    def reset(self, *, seed=None, options=None):
        return {"image": np.full((84, 84, 3), 9, np.uint8), "mode": 2, "wide": np.full(5000, 0.1, np.float32)}, {}

    def step(self, action):
        self.left -= 1
        return self.reset()[0], 1.0, self.left <= 0, False, {}


def best(observation):
    return [1.0]


def nearly_best(observation):
    return [0.99]


def worst(observation):
    return -1.0


def gambler(observation):
    return np.random.uniform(-1, 1, 1)  # noqa: NPY002


def vandal(observation):
    observation += 100
    return [0.0]


def broken(observation):
    return observation[5]


def breaks_later(observation):
    return [0.0] if observation[0] < 2 else 1 / 0


class Tiring:
    """Acts 1, 1/2, 1/4 and so on. It has no `reset`."""

    def __init__(self):
        self.strength = 2.0

    def act(self, observation):
        self.strength /= 2
        return [self.strength]


class Rested(Tiring):
    def reset(self):
        self.strength = 2.0

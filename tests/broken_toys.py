"""A sound environment, with one fault at a time planted in it."""

import os

import gymnasium
import numpy as np
from gymnasium import spaces

# What step() returns from the third step on, given what it should.
ODD_STEPS = {
    "two rewards": lambda o, r, *rest: (o, np.array([r, r]), *rest),
    "no reward": lambda o, r, *rest: (o, None, *rest),
    "huge reward": lambda o, r, *rest: (o, 1e39, *rest),
    "three values": lambda *result: result[:3],
    "nothing": lambda *_: None,
    "list info": lambda *result: (*result[:4], [1]),
    "two flags": lambda o, r, _, *rest: (o, r, np.array([True, False]), *rest),
    "text flag": lambda o, r, _, *rest: (o, r, "False", *rest),
    "text observation": lambda _, *rest: (np.array(["a", "b"]), *rest),
    "wrong shape": lambda o, *rest: (o[None], *rest),
    "nan": lambda o, *rest: (o * [1, np.nan], *rest),
    "outside": lambda o, *rest: (o + np.float32([0, 50]), *rest),
    "raises": lambda *_: {}["gear"],
    "dies": lambda *_: os._exit(7),
}


class Broken(gymnasium.Env):
    observation_space, action_space = spaces.Box(-9, 9, (2,)), spaces.Box(-1, 1, (1,))

    def __init__(self, fault=None, success=None):
        assert fault != "constructor"
        self.fault, self.success, self.t = fault, success, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t *= self.fault == "forgets to reset"
        rng = {"unseeded": np.random.default_rng(), "global": np.random}.get(self.fault, self.np_random)
        self.x = rng.uniform(-1, 1)
        return self.observe(), None if self.fault == "reset info" else {}

    def observe(self):
        return np.float32([0, 0] if self.fault == "blind" else [self.x, 0.5])

    def step(self, action):
        self.t += 1
        self.x += 0 if self.fault == "deaf" else float(action[0]) / 1000
        is_late, reward = self.t >= 6 and self.fault != "endless", 0.0 if self.fault == "no rewards" else -abs(self.x)
        flags = (is_late, False) if self.fault == "limit as terminal" else (False, is_late)
        result = self.observe(), reward, *flags, {"success": self.success, "terms": {"x": self.x}}
        return ODD_STEPS[self.fault](*result) if self.fault in ODD_STEPS and self.t >= 3 else result


class Dark(Broken):
    observation_space = spaces.Box(0, 255, (8, 8), np.uint8)

    def observe(self):
        return np.full((8, 8), self.t % 3, np.uint8)


class SeedFirst(Broken):
    def reset(self, seed=3, options=None):
        return super().reset(seed=seed)


def normalised():
    return gymnasium.wrappers.NormalizeObservation(Broken())

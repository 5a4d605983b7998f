"""Environments whose copies have something in common, as people write them."""

import ctypes
import random
from typing import ClassVar

import gymnasium
import numpy as np
import pybullet as p
from gymnasium import spaces
from pybullet import connect
from pybullet_utils.bullet_client import BulletClient

FALL = 0.0364
"""In 20 steps of 1/240 s under a gravity of 10, with PyBullet's slight damping: 10 * 20 * 21 / 2 / 240**2 = 0.03646."""


class Falling(gymnasium.Env):
    """The score is how far a ball falls. It uses PyBullet's default client, and builds its world once."""

    observation_space, action_space = spaces.Box(-np.inf, np.inf, (1,)), spaces.Box(-1, 1, (1,))

    def __init__(self, window=False):
        connect(p.GUI if window else p.DIRECT)
        self.build(p)

    def build(self, sim):
        self.sim = sim
        sim.setGravity(0, 0, -10)
        self.ball = sim.createMultiBody(1, sim.createCollisionShape(p.GEOM_SPHERE))

    def reset(self, *, seed=None, options=None):
        self.sim.resetBasePositionAndOrientation(self.ball, [0, 0, 0], [0, 0, 0, 1])
        self.t = self.height = 0
        return np.zeros(1, "f"), {}

    def step(self, action):
        self.sim.stepSimulation()
        before, self.height = self.height, self.sim.getBasePositionAndOrientation(self.ball)[0][2]
        self.t += 1
        return np.float32([self.height]), before - self.height, False, self.t == 20, {}


class ConnectsLate(Falling):
    def __init__(self):
        pass

    def reset(self, *, seed=None, options=None):
        if not p.isConnected():
            super().__init__(window=True)
        return super().reset()


class Unseeded(Falling):
    def step(self, action):
        return (np.random.default_rng().random(1, "f"), *super().step(action)[1:])


class OwnClient(Falling):
    def __init__(self, window=False):
        self.build(BulletClient(p.GUI if window else p.DIRECT))


class Counting(gymnasium.Env):
    """Alone, each of its subclasses counts to `length`, and is paid its count at the end."""

    observation_space, action_space = spaces.Box(0, 1e6, (1,)), spaces.Discrete(2)
    length = 5

    def reset(self, *, seed=None, options=None):
        self.t = 0
        self.clear()
        return self.observe(), {}

    def step(self, action):
        self.t += 1
        count, is_over = self.count(), self.t == self.length
        return self.observe(), count * is_over, False, is_over, {}

    def observe(self):
        return np.float32([self.t])

    def clear(self):
        pass

    def count(self):
        return self.t


TALLY = {"count": 0}


class InModule(Counting):
    def clear(self):
        TALLY["count"] = 0

    def count(self):
        TALLY["count"] += 1
        return TALLY["count"]


class InClass(Counting):
    """Nothing shows until step 300."""

    length, visited = 300, []

    def clear(self):
        self.visited.clear()

    def count(self):
        self.visited.append(1)
        return len(self.visited)


class InDefault(InClass):
    def __init__(self, visited=[]):  # noqa: B006
        self.visited = visited


class InModuleAndUnseeded(InModule):
    def observe(self):
        return np.random.default_rng().random(1, "f")


class InBuffer(Counting):
    buffer = np.zeros(1, "f")

    def observe(self):
        self.buffer[0] = self.t
        return self.buffer


class InNativeCode(Counting):
    def clear(self):
        ctypes.CDLL(None).srand(1)

    def observe(self):
        return np.float32([ctypes.CDLL(None).rand() % 1000])


class OnlyOne(Counting):
    made: ClassVar = []

    def __init__(self):
        assert not self.made, "the simulator is running already"
        self.made.append(self)


class HarmlessCounter(Counting):
    total = 0

    def count(self):
        type(self).total += 1
        return self.t


class GlobalGenerators(Counting):
    def observe(self):
        return np.float32([random.random() + np.random.rand()])  # noqa: NPY002

"""Tasks that tell ppo about themselves, and wrappers and functions around them."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Knowing(gymnasium.Env):
    """Its discount follows from its size: 1 - 1 / size. It keeps that argument under another name."""

    observation_space = spaces.Dict({"seen": spaces.Box(-1, 1, (2,)), "truth": spaces.Box(-1, 1, (3,))})
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, size=2):
        self.length = size

    @staticmethod
    def ppo_params(kwargs):
        params = {"GAMMA": 1 - 1 / kwargs.get("size", 2), "CRITIC_ONLY": ["truth"], "MAX_EPISODE_STEPS": 5}
        return params | {"ISOLATE_ENVS": False, "NUM_WORKERS": 0}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def observe(self):
        return {
            key: self.np_random.uniform(-1, 1, part.shape).astype("f") for key, part in self.observation_space.items()
        }

    def step(self, action):
        return self.observe(), 1.0, False, False, {}


def make(size=2):
    return Knowing(size)


def make_wrapped(size=2):
    return gymnasium.wrappers.RecordEpisodeStatistics(Knowing(size=size))


class Parts(gymnasium.Env):
    """It shows 1 as its `a` and -1 as any other part, in the order given. It pays its `left` less its `right`."""

    def __init__(self, shown=("a", "b"), moved=("left", "right")):
        self.observation_space = spaces.Dict([(key, spaces.Box(-9, 9, (1,))) for key in shown])
        self.action_space = spaces.Dict([(key, spaces.Box(-1, 1, (1,))) for key in moved])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def observe(self):
        noise = {key: self.np_random.normal(0, 0.1, 1) for key in sorted(self.observation_space)}
        return {key: (noise[key] + (1 if key == "a" else -1)).astype("f") for key in noise}

    def step(self, action):
        return self.observe(), float(action["left"][0] - action["right"][0]), True, False, {}


class Geared(gymnasium.Env):
    """Its controller has the `gear`, which a curriculum may change, and the joints in the order given."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(-1, 1, (2,))

    def __init__(self, gear=1.0, joints=("hip", "knee")):
        self.gear, self.joints = gear, list(joints)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, "f"), {}

    def step(self, action):
        return np.zeros(1, "f"), 0.0, True, False, {}

    def ppo_controller(self):
        return {"gear": self.gear, "joints": self.joints, "rate": 50}


class Negated(gymnasium.ActionWrapper):
    def action(self, action):
        return -action


class Halved(gymnasium.Wrapper):
    def step(self, action):
        return self.env.step(action / 2)


class Doubled(gymnasium.Wrapper):
    """It takes each action twice, and changes only the reward."""

    def step(self, action):
        self.env.step(action)
        observation, reward, *rest = self.env.step(action)
        return observation, 2 * reward, *rest


class Endless(gymnasium.Env):
    """It pays 1 a step and shows 0. With `ends_at`, it keeps a time limit of its own that it does not state."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, ends_at=None):
        self.ends_at = ends_at

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        return np.zeros(1, "f"), {}

    def step(self, action):
        self.age += 1
        return np.zeros(1, "f"), 1.0, False, self.age == self.ends_at, {}


def pair(limit=None):
    def one():
        return gymnasium.wrappers.TimeLimit(Endless(), limit) if limit else Endless()

    return gymnasium.vector.SyncVectorEnv([one, one])

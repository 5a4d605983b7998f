"""Tiny tasks that need memory, eyes, masks or mixed actions, and whose best scores are known."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Recall(gymnasium.Env):
    """Shows one of two cues, and asks for it `delay` steps later. Guessing scores 0.5."""

    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(2)

    def __init__(self, delay=10):
        self.delay = delay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.t = int(self.np_random.integers(2)), 0
        return self.observe(), self.info()

    def observe(self):
        return np.array([(2 * self.cue - 1) * (self.t == 0), self.t == self.delay], np.float32)

    def info(self):
        return {}

    def reward(self, action):
        return float(action == self.cue)

    def step(self, action):
        is_asked = self.t == self.delay
        reward = self.reward(action) * is_asked
        self.t += 1
        return self.observe(), reward, is_asked, False, self.info()


class Errand(Recall):
    """The cue says where the arm goes and which of two tools to take. Only the mask says which two are at hand."""

    action_space = spaces.Dict(arm=spaces.Box(0, 4, (1,)), tool=spaces.Discrete(4, start=1))

    def __init__(self, delay=3):
        super().__init__(delay)

    def info(self):
        self.shelf = int(self.np_random.integers(2))
        return {"action_mask": {"tool": (np.arange(4) // 2 == self.shelf) & (self.t <= self.delay)}}

    def reward(self, action):
        assert self.action_space.contains(action), action
        shelf, tool = divmod(action["tool"] - 1, 2)
        assert shelf == self.shelf, "a masked action was taken"
        return (tool == self.cue) - abs(float(action["arm"][0]) - (1 + 2 * self.cue)) / 2


class Spot(gymnasium.Env):
    """One step: name the quarter of a noisy picture that has a bright spot. Guessing scores 0.25.

    With `flip`, a number beside the picture says whether to name the opposite quarter.
    """

    action_space = spaces.Discrete(4)

    def __init__(self, flip=False, channels_first=False):
        self.flip, self.channels_first = flip, channels_first
        camera = spaces.Box(0, 255, (3, 16, 18) if channels_first else (16, 18, 3), np.uint8)
        self.observation_space = spaces.Dict(camera=camera, flip=spaces.Box(0, 1, (1,))) if flip else camera

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        picture = self.np_random.integers(0, 60, (16, 18, 3), np.uint8)
        down, right, flipped = self.np_random.integers(2, size=3)
        top, left = self.np_random.integers(5, size=2) + np.array([8 * down, 9 * right])
        picture[top : top + 3, left : left + 3, 0] = 255
        picture = picture.transpose(2, 0, 1) if self.channels_first else picture
        self.answer = 3 - (2 * down + right) if self.flip and flipped else 2 * down + right
        self.shown = {"camera": picture, "flip": np.array([flipped], np.float32)} if self.flip else picture
        return self.shown, {}

    def step(self, action):
        return self.shown, float(action == self.answer), True, False, {}


class Everything(gymnasium.Env):
    """No task at all, but a camera, numbers, every kind of action, masks from a method, and uneven episodes."""

    observation_space = spaces.Dict(camera=spaces.Box(0, 255, (2, 9, 8), np.uint8), joints=spaces.Box(-9, 9, (2,)))
    action_space = spaces.Tuple(
        [spaces.MultiDiscrete([2, 3]), spaces.Dict(arm=spaces.Box(0, 4, (2,)), valves=spaces.MultiBinary(2))]
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(0), {}

    def observe(self, push):
        self.allowed = self.np_random.integers([3, 2])
        joints = (self.np_random.normal(size=2) + push).astype("f")
        return {"camera": self.np_random.integers(0, 256, (2, 9, 8), np.uint8), "joints": joints}

    def action_masks(self):
        second, valve = self.allowed
        return [1, 1, *(np.arange(3) != second), 1 - valve, valve, 1, 1]

    def step(self, action):
        assert self.action_space.contains(action), action
        assert action[0][1] != self.allowed[0], "a masked choice was made"
        assert action[1]["valves"][0] == self.allowed[1], "a masked switch was thrown"
        push, luck = action[1]["arm"][0], self.np_random.random()
        return self.observe(push), push + action[0][0], luck < 0.05, luck > 0.95, {}


class Doubled(gymnasium.RewardWrapper):
    def __init__(self, env, factor=2):
        super().__init__(env)
        self.factor = factor

    def reward(self, reward):
        return self.factor * reward


class Grid(gymnasium.Env):
    """One step: name the half of a grid in which the one lit cell is. A lit cell holds `lit`."""

    action_space = spaces.Discrete(2)

    def __init__(self, lit=1, bound=None):
        self.lit, self.observation_space = lit, spaces.Box(0, bound or lit, (8, 8), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = self.np_random.integers(64)
        self.grid = np.uint8(self.lit * (np.arange(64) == self.cell)).reshape(8, 8)
        return self.grid, {}

    def step(self, action):
        return self.grid, float(action == self.cell // 32), True, False, {}

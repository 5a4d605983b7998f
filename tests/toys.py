"""Tiny environments whose right answers are known."""

import os
import signal
import sys
import time
from pathlib import Path
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces


def box(low, high, shape=None, dtype=np.float32):
    return spaces.Box(
        np.asarray(low, dtype) if shape is None else low,
        np.asarray(high, dtype) if shape is None else high,
        shape,
        dtype,
    )


class Constant(gymnasium.Env):
    """Reward 1 at every step. It shows the step's number, unless blind, and may end at a given step."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 60}

    def __init__(self, ends_at=None, blind=False, render_mode=None):
        self.observation_space, self.action_space = box(0, 1e6, (1,)), box(-1, 1, (1,))
        self.ends_at, self.blind, self.render_mode = ends_at, blind, render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.observe(), {}

    def observe(self):
        return np.array([3 if self.blind else self.t], np.float32)

    def step(self, action):
        self.t += 1
        return self.observe(), 1.0, self.t == self.ends_at, False, {}

    def render(self):
        return np.full((31, 45, 3), 10 * self.t, np.uint8)


class Tapping(Constant):
    """Episodes of four steps. It shows a force of 8 at the last, and a height of 1 and 3 by turns."""

    def __init__(self):
        super().__init__(ends_at=4)
        self.observation_space = box(0, 8, (2,))

    def observe(self):
        return np.array([8 * (self.t == 3), 1 + 2 * (self.t % 2)], np.float32)


# For each kind of action: its space, and the right action for each of two cues.
ANSWERS = {
    "box": (box(-2, 2, (2,)), [[1.0, -1.0], [-0.5, 0.5]]),
    "lopsided": (box([10, -1], [14, 0]), [[11.0, -0.8], [13.0, -0.2]]),
    "unbounded": (box([-np.inf, 0], [np.inf, np.inf], dtype=np.float64), [[1.5, 0.5], [-1.5, 2.0]]),
    "discrete": (spaces.Discrete(3, start=-1), [-1, 1]),
    "multi-discrete": (spaces.MultiDiscrete([3, 2], start=[5, 0]), [[5, 1], [7, 0]]),
    "multi-binary": (spaces.MultiBinary(3), [[1, 0, 1], [0, 1, 1]]),
}
# For each kind of observation: its space, and how it shows a cue.
CUES = {
    "box": (box(0, 1, (1,)), lambda cue: np.array([cue], np.float32)),
    "float64": (box(0, 2000, (2, 1), np.float64), lambda cue: np.array([[1000.0 + cue], [7.0]])),
    "discrete": (spaces.Discrete(2, start=4), lambda cue: 4 + cue),
    "dict": (
        spaces.Dict({"cue": spaces.Discrete(2), "more": spaces.Tuple([box(0, 1, (2,))])}),
        lambda cue: {"more": (np.ones(2, np.float32),), "cue": cue},
    ),
}


class Cue(gymnasium.Env):
    """One step: see one of two cues, and lose the squared distance from its right action."""

    def __init__(self, actions="box", observations="box"):
        self.action_space, self.answers = ANSWERS[actions]
        self.observation_space, self.show = CUES[observations]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(2))
        return self.show(self.cue), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        assert (action.dtype, action.shape) == (self.action_space.dtype, self.action_space.shape)
        miss = float(np.sum((action - np.array(self.answers[self.cue])) ** 2))
        return self.show(self.cue), -miss, True, False, {"is_success": miss < 0.1}


class OldGym:
    """Not a Gymnasium environment at all. It lasts three steps, and then reports a time limit."""

    observation_space, action_space = box(-9, 9, (1,)), spaces.Discrete(2)

    def seed(self, seed):
        self.start = seed % 7

    def reset(self):
        self.t = 0
        return [self.start]

    def step(self, action):
        self.t += 1
        return [self.t], np.array([2.0]), self.t == 3, {"TimeLimit.truncated": self.t == 3, "success": 1}


class Faulty(gymnasium.Wrapper):
    """Pendulum, until it goes wrong at its `at`-th step. With a `marker` file, that happens once in all."""

    def __init__(self, fault=None, at=100, marker=None, ledger=None):
        super().__init__(gymnasium.make("Pendulum-v1"))
        self.fault, self.at, self.marker, self.ledger, self.steps = fault, at, marker, ledger, 0
        self.write("made")

    def write(self, event):
        if self.ledger:
            with Path(self.ledger).open("a") as file:
                print(event, os.getpid(), file=file)

    def is_due(self):
        if self.steps != self.at:
            return False
        try:
            return not self.marker or not Path(self.marker).touch(exist_ok=False)
        except FileExistsError:
            return False

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        self.steps += 1
        match self.fault if self.is_due() else None:
            case "nan":
                observation[2] = np.nan
            case "infinity":
                reward = np.inf
            case "shape":
                observation = observation[:2]
            case "raise":
                raise ZeroDivisionError("the simulator broke")
            case "exit":
                sys.exit(0)
            case "die":
                os.kill(os.getpid(), signal.SIGKILL)
            case "hang":
                self.write("hanging")
                time.sleep(600)
        return observation, reward, *rest

    def close(self):
        self.write("closed")


class Unrepeatable(Constant):
    def observe(self):
        return np.random.default_rng().random(1, np.float32)


class NoisyRewards(Constant):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, np.random.default_rng().random(), *rest


class Switches(Constant):
    def __init__(self):
        super().__init__(ends_at=2)
        self.observation_space = box(0, 1, (2,), bool)

    def observe(self):
        return np.array([True, False])


class Wide(Constant):
    def __init__(self, size):
        super().__init__(ends_at=50)
        self.observation_space = box(0, 50, (size,))

    def observe(self):
        return np.full(self.observation_space.shape, self.t, np.float32)


class Gated(Constant):
    """The first of these to be reset makes no step until the file `gate` exists."""

    def __init__(self, gate):
        super().__init__()
        self.gate, self.is_held = Path(gate), False

    def reset(self, *, seed=None, options=None):
        if not hasattr(self, "t"):
            try:
                self.gate.with_suffix(".first").touch(exist_ok=False)
                self.is_held = True
            except FileExistsError:
                self.gate.with_suffix(".both").touch()
        return super().reset(seed=seed)

    def step(self, action):
        while self.is_held and not self.gate.exists():
            time.sleep(0.01)
        return super().step(action)


class Waiting(Constant):
    """A costly simulator that needs no core: each step waits `seconds`, times a factor drawn for each episode."""

    def __init__(self, seconds, factors=(1,)):
        super().__init__(blind=True)
        self.seconds, self.factors = seconds, factors

    def reset(self, *, seed=None, options=None):
        result = super().reset(seed=seed)
        self.factor = self.np_random.choice(self.factors)
        return result

    def step(self, action):
        time.sleep(self.seconds * self.factor)
        return super().step(action)


class Oracle:
    """A scripted controller that knows `Cue`'s answers."""

    def __init__(self, actions="box"):
        self.answers = ANSWERS[actions][1]

    def act(self, observation):
        return self.answers[observation["cue"] if isinstance(observation, dict) else int(observation.flat[0]) % 2]


class CashOut(Constant):
    """Action 0 pays `wage` and goes on, and action 1 pays `prize` and ends. Its observation tells nothing."""

    def __init__(self, wage=1.0, prize=10.0, flicker=0.0):
        super().__init__()
        self.action_space, self.wage, self.prize, self.flicker = spaces.Discrete(2), wage, prize, flicker

    def observe(self):
        return np.float32([3 + (self.np_random.random() < self.flicker)])

    def step(self, action):
        self.t += 1
        return self.observe(), self.prize if action else self.wage, bool(action), self.t == 200, {}

"""A pump keeps a tank's level steady through a long channel, while a plant draws from the tank as it likes.

A step is 10 s, and water takes 80 s down the channel. Costs are in euros. An episode never ends.
"""

from collections import deque
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

STEP_HOURS = 10 / 3600
DELAY_STEPS = 8
AREA = 6.0  # m2
MM_PER_M3 = 1000 / AREA
HEIGHT = 4000.0  # mm
SETPOINT = 2500.0  # mm
LARGEST_FLOW = 900.0  # m3/h
MEAN_DRAW = 320.0  # m3/h
DRAW_PERSISTENCE = 0.99  # The share of the draw's distance from its mean that is left after a step.
DRAW_NOISE = 10.0  # m3/h in a step
LEVEL_COST = 0.002  # EUR for a mm off the setpoint and a step
WEAR_COST = 0.004  # EUR for a change of the flow by 1 m3/h

GAIN = 0.45  # m3/h for a mm
SMOOTHING = 0.4
"""The share of the way to the wanted flow that the rule goes in a step."""


class Tank(gymnasium.Env):
    """Observes the level in mm, the draw and the pump's flow in m3/h, and the water in the channel in m3."""

    def __init__(self) -> None:
        full_channel = LARGEST_FLOW * STEP_HOURS * DELAY_STEPS
        self.action_space = gymnasium.spaces.Box(0.0, LARGEST_FLOW, (1,), np.float32)
        self.observation_space = gymnasium.spaces.Box(
            low=np.float32([0, 0, 0, 0]),
            high=np.float32([HEIGHT, np.inf, LARGEST_FLOW, full_channel]),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict]:
        super().reset(seed=seed)
        self.level = SETPOINT + self.np_random.uniform(-300.0, 300.0)
        self.draw = MEAN_DRAW + self.np_random.uniform(-100.0, 100.0)
        self.flow = self.draw
        self.channel = deque([self.flow] * DELAY_STEPS)
        return self._observe(), {}

    def step(self, action: NDArray[np.float32]) -> tuple[NDArray[np.float32], float, bool, bool, dict]:
        flow = min(max(float(action[0]), 0.0), LARGEST_FLOW)
        wear = WEAR_COST * abs(flow - self.flow)
        self.flow = flow
        self.channel.append(flow)

        rise = (self.channel.popleft() - self.draw) * STEP_HOURS * MM_PER_M3
        self.level = min(max(self.level + rise, 0.0), HEIGHT)
        expected_draw = MEAN_DRAW + DRAW_PERSISTENCE * (self.draw - MEAN_DRAW)
        self.draw = max(expected_draw + DRAW_NOISE * self.np_random.standard_normal(), 0.0)

        cost = LEVEL_COST * abs(self.level - SETPOINT) + wear
        return self._observe(), -cost, False, False, {}

    def _observe(self) -> NDArray[np.float32]:
        return np.array([self.level, self.draw, self.flow, sum(self.channel) * STEP_HOURS], np.float32)


def rule(observation: NDArray[np.float32]) -> NDArray[np.float32]:
    """Match the draw, and correct the level that is predicted for the end of the dead time.

    GAIN and SMOOTHING are the best of a grid search.
    """
    level, draw, flow, in_channel = observation.tolist()
    surplus = in_channel - draw * STEP_HOURS * DELAY_STEPS
    predicted_level = level + surplus * MM_PER_M3
    wanted_flow = draw + GAIN * (SETPOINT - predicted_level)
    next_flow = flow + SMOOTHING * (wanted_flow - flow)
    return np.array([min(max(next_flow, 0.0), LARGEST_FLOW)], np.float32)

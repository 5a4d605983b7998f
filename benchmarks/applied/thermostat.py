"""A boiler that is either on or off warms a workshop through its radiators, and each start wears it.

A step is a minute, and an episode two days from midnight. Costs are in euros.
"""

import math
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

STEP_SECONDS = 60.0
STEP_HOURS = STEP_SECONDS / 3600
STEPS_PER_DAY = 1440
STEPS = 2 * STEPS_PER_DAY
SETPOINT = 20.0  # C
BOILER_POWER = 15_000.0  # W
WATER_CAPACITY = 600_000.0  # J/K
ROOM_CAPACITY = 2_000_000.0  # J/K
RADIATOR_CONDUCTANCE = 300.0  # W/K
WALL_CONDUCTANCE = 300.0  # W/K
DAILY_SWING = 4.0  # K, either side of the mean outside
DRAUGHT_NOISE = 0.02  # K in a step
FUEL_COST = 0.08  # EUR for a kWh
START_COST = 1.2  # EUR
DISCOMFORT_COST = 3.0  # EUR for K^2 and an hour

LEAD = 0.22
"""How many K the rule expects the room to gain from each K of spare heat in the water."""
BAND = 1.85  # K, either side of the rule's aim
AIM = 20.0  # C


class Thermostat(gymnasium.Env):
    """Observes the temperatures of the room, the water and the outside in C, and whether the boiler is on."""

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Discrete(2)
        self.observation_space = gymnasium.spaces.Box(
            low=np.float32([-30, -30, -30, 0]),
            high=np.float32([90, 140, 30, 1]),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict]:
        super().reset(seed=seed)
        self.steps = 0
        self.is_on = False
        self.mean_outside = self.np_random.uniform(-3.0, 8.0)
        self.outside = self.mean_outside - DAILY_SWING
        self.room = self.np_random.uniform(19.0, 21.0)
        self.water = self.np_random.uniform(35.0, 45.0)
        return self._observe(), {}

    def step(self, action: int) -> tuple[NDArray[np.float32], float, bool, bool, dict]:
        is_on = bool(action)
        wear = START_COST if is_on and not self.is_on else 0.0
        self.is_on = is_on

        power = BOILER_POWER if is_on else 0.0
        radiated = RADIATOR_CONDUCTANCE * (self.water - self.room)
        lost = WALL_CONDUCTANCE * (self.room - self.outside)
        self.water += (power - radiated) * STEP_SECONDS / WATER_CAPACITY
        self.room += (radiated - lost) * STEP_SECONDS / ROOM_CAPACITY
        self.room += DRAUGHT_NOISE * self.np_random.standard_normal()
        self.steps += 1
        self.outside = self.mean_outside - DAILY_SWING * math.cos(math.tau * self.steps / STEPS_PER_DAY)

        hourly_cost = FUEL_COST * power / 1000 + DISCOMFORT_COST * (self.room - SETPOINT) ** 2
        return self._observe(), -(hourly_cost * STEP_HOURS + wear), False, self.steps >= STEPS, {}

    def _observe(self) -> NDArray[np.float32]:
        return np.array([self.room, self.water, self.outside, self.is_on], np.float32)


def rule(observation: NDArray[np.float32]) -> int:
    """Switch with hysteresis on where the room is heading. LEAD, BAND and AIM are the best of a grid search."""
    room, water, outside, is_on = observation.tolist()
    steady_water = room + (room - outside) * WALL_CONDUCTANCE / RADIATOR_CONDUCTANCE
    heading = room + LEAD * (water - steady_water)
    threshold = AIM + BAND if is_on else AIM - BAND
    return int(heading < threshold)

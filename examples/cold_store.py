"""A cold store must stay between 2 and 6 °C, and its electricity is dear by day and cheap at night.

A step is 15 minutes, and an episode two days. The reward is minus the cost in euros.
"""

import math
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

STEP_HOURS = 0.25
STEPS = 192
HEAT_CAPACITY = 40.0  # kWh for a kelvin
LEAKAGE = 0.8  # kW for a kelvin
DOOR_HEAT = 6.0  # kW on average, while the store is open
MOST_POWER = 20.0  # kW of electricity
COOLING = 2.5  # kW of heat for a kW of electricity
COLDEST = 2.0  # °C
WARMEST = 6.0  # °C
SPOILAGE = 20.0  # EUR for a kelvin outside that range, and an hour
DAY_PRICE = 0.40  # EUR for a kWh, from 8 to 20 o'clock
NIGHT_PRICE = 0.12


class ColdStore(gymnasium.Env[NDArray[np.float32], NDArray[np.float32]]):
    """The `metadata` names the numbers for a trace, and says how long a step is."""

    metadata = {  # noqa: RUF012
        "observation_names": ["store (°C)", "outside (°C)", "hour of the day"],
        "action_names": ["compressor (kW)"],
        "step_seconds": STEP_HOURS * 3600,
    }
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (3,), np.float32)
    action_space = gymnasium.spaces.Box(0.0, MOST_POWER, (1,), np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict[str, Any]]:
        super().reset(seed=seed)
        self.steps = 0
        self.temperature = self.np_random.uniform(4.0, 5.5)
        self.mean_outside = self.np_random.uniform(12.0, 26.0)
        return self._observe(), {}

    def step(self, action: NDArray[np.float32]) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        power = float(action[0])
        is_day = 8 <= self._hour < 20
        heat = LEAKAGE * (self._outside - self.temperature) - COOLING * power
        if is_day:
            heat += self.np_random.exponential(DOOR_HEAT)
        self.temperature += heat * STEP_HOURS / HEAT_CAPACITY
        self.steps += 1

        electricity = power * STEP_HOURS * (DAY_PRICE if is_day else NIGHT_PRICE)
        excess = max(self.temperature - WARMEST, COLDEST - self.temperature, 0.0)
        spoilage = SPOILAGE * excess * STEP_HOURS
        info = {"cost": {"electricity": electricity, "spoilage": spoilage}}
        return self._observe(), -(electricity + spoilage), False, self.steps >= STEPS, info

    @property
    def _hour(self) -> float:
        return self.steps * STEP_HOURS % 24

    @property
    def _outside(self) -> float:
        """The air is warmest at 15 o'clock."""
        return self.mean_outside + 5.0 * math.cos(math.tau * (self._hour - 15) / 24)

    def _observe(self) -> NDArray[np.float32]:
        return np.array([self.temperature, self._outside, self._hour], np.float32)


def thermostat(observation: NDArray[np.float32]) -> list[float]:
    """Today's rule: no cooling at 5 °C, and full power at 6."""
    temperature = float(observation[0])
    return [MOST_POWER * (temperature - 5.0)]

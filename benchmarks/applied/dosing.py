"""A waterworks doses hypochlorite into a contact tank, to leave a set residual of chlorine in the water.

A step is five minutes, and an episode two days. Costs are in euros. The pump is sized for disinfecting the whole
works, so the everyday dose is under a hundredth of its range. The raw water's demand for chlorine is not measured.
"""

import math
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

STEP_HOURS = 5 / 60
STEPS_PER_DAY = 288
STEPS = 2 * STEPS_PER_DAY
LARGEST_DOSE = 600.0  # l/h
STRENGTH = 150.0  # g of chlorine in a litre
VOLUME = 250.0  # m3
MEAN_FLOW = 400.0  # m3/h
FLOW_SWING = 150.0  # m3/h, either side of the mean in a day
TARGET = 0.6  # mg/l
MEAN_DEMAND = 0.9  # mg/l
DEMAND_PERSISTENCE = 0.98  # The share of the demand's distance from its mean that is left after a step.
DEMAND_NOISE = 0.05  # mg/l in a step
SENSOR_NOISE = 0.02  # mg/l
CHEMICAL_COST = 0.3  # EUR for a litre
OFF_TARGET_COST = 200.0  # EUR for a mg/l and an hour

PROPORTIONAL_GAIN = 3.0
"""The mg/l that the rule adds to the incoming water for each mg/l that the residual is short."""
INTEGRAL_GAIN = 1.5
"""The mg/l that the rule's integral gains in a step for each mg/l that the residual is short."""


class Dosing(gymnasium.Env):
    """Observes the measured residual in mg/l, the water's flow in m3/h, and the last dose in l/h."""

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Box(0.0, LARGEST_DOSE, (1,), np.float32)
        self.observation_space = gymnasium.spaces.Box(
            low=np.float32([0, MEAN_FLOW - FLOW_SWING, 0]),
            high=np.float32([np.inf, MEAN_FLOW + FLOW_SWING, LARGEST_DOSE]),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict]:
        super().reset(seed=seed)
        self.steps = 0
        self.residual = self.np_random.uniform(0.4, 0.8)
        self.demand = MEAN_DEMAND
        self.flow = MEAN_FLOW
        self.dose = (TARGET + MEAN_DEMAND) * MEAN_FLOW / STRENGTH
        return self._observe(), {}

    def step(self, action: NDArray[np.float32]) -> tuple[NDArray[np.float32], float, bool, bool, dict]:
        self.dose = min(max(float(action[0]), 0.0), LARGEST_DOSE)
        grams_an_hour = self.dose * STRENGTH - self.flow * (self.demand + self.residual)
        self.residual = max(self.residual + grams_an_hour * STEP_HOURS / VOLUME, 0.0)
        hourly_cost = CHEMICAL_COST * self.dose + OFF_TARGET_COST * abs(self.residual - TARGET)

        self.steps += 1
        self.flow = MEAN_FLOW + FLOW_SWING * math.sin(math.tau * self.steps / STEPS_PER_DAY)
        expected_demand = MEAN_DEMAND + DEMAND_PERSISTENCE * (self.demand - MEAN_DEMAND)
        self.demand = max(expected_demand + DEMAND_NOISE * self.np_random.standard_normal(), 0.0)
        return self._observe(), -hourly_cost * STEP_HOURS, False, self.steps >= STEPS, {}

    def _observe(self) -> NDArray[np.float32]:
        measured = max(self.residual + SENSOR_NOISE * self.np_random.standard_normal(), 0.0)
        return np.array([measured, self.flow, self.dose], np.float32)


class Rule:
    """A PI controller whose dose is paced by the flow. Its two gains are the best of a grid search."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._integral = TARGET + MEAN_DEMAND

    def act(self, observation: NDArray[np.float32]) -> NDArray[np.float32]:
        residual, flow, _ = observation.tolist()
        error = TARGET - residual
        self._integral = max(self._integral + INTEGRAL_GAIN * error, 0.0)
        concentration = self._integral + PROPORTIONAL_GAIN * error
        dose = concentration * flow / STRENGTH
        return np.array([min(max(dose, 0.0), LARGEST_DOSE)], np.float32)

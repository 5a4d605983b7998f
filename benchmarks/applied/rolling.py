"""A stand of a hot rolling mill sets the gap between its rolls, so that the strip leaves at the ordered thickness.

A step is 50 ms, and an episode a coil of a minute. Costs are in euros. The stand stretches under the load, the more
so for thick or cold steel. The rolls open wide to be changed, so a coil needs about a hundredth of the gap's range.
"""

import math
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

STEPS = 1200
WIDEST_GAP = 80.0  # mm
TARGET = 14.0  # mm
STAND_STIFFNESS = 6000.0  # kN for a mm of stretch
STRIP_STIFFNESS = 2000.0  # kN for a mm of reduction, at MEAN_TEMPERATURE
SOFTENING = 0.002  # The fall in the logarithm of the strip's stiffness for a K.
CYLINDER_RESPONSE = 0.4  # The share of the way to the asked gap that the rolls go in a step.
MEAN_ENTRY = 22.0  # mm
ENTRY_PERSISTENCE = 0.98  # The share of the entry thickness's distance from its mean that is left after a step.
ENTRY_NOISE = 0.05  # mm in a step
MEAN_TEMPERATURE = 1000.0  # C
TEMPERATURE_PERSISTENCE = 0.995  # The share of the temperature's distance from its mean that is left after a step.
TEMPERATURE_NOISE = 1.5  # K in a step
ROLL_NOISE = 0.01  # mm, the deviation that the rolls' surface and bearings add to the thickness
OFF_GAUGE_COST = 3.0  # EUR for a mm off the target and a step
WEAR_COST = 2.0  # EUR for a mm that the cylinders travel

GAIN = 2.5
"""The mm that the rule asks the rolls to move for each mm that the gap is wrong beyond DEAD_BAND."""
DEAD_BAND = 0.01  # mm


def strip_stiffness(temperature: float) -> float:
    """The force in kN that makes the strip a mm thinner at a temperature in C."""
    return STRIP_STIFFNESS * math.exp(-SOFTENING * (temperature - MEAN_TEMPERATURE))


def ideal_gap(entry: float, temperature: float) -> float:
    """The gap in mm that the load stretches to TARGET, for an entry thickness in mm and a temperature in C."""
    force = strip_stiffness(temperature) * (entry - TARGET)
    return TARGET - force / STAND_STIFFNESS


class Rolling(gymnasium.Env):
    """Observes the incoming strip's thickness in mm and its temperature in C, and the gap in mm."""

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Box(0.0, WIDEST_GAP, (1,), np.float32)
        self.observation_space = gymnasium.spaces.Box(
            low=np.float32([0, 0, 0]),
            high=np.float32([np.inf, np.inf, WIDEST_GAP]),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict]:
        super().reset(seed=seed)
        self.steps = 0
        self.entry = MEAN_ENTRY + self.np_random.uniform(-0.4, 0.4)
        self.temperature = MEAN_TEMPERATURE + self.np_random.uniform(-25.0, 25.0)
        self.gap = ideal_gap(MEAN_ENTRY, MEAN_TEMPERATURE)
        return self._observe(), {}

    def step(self, action: NDArray[np.float32]) -> tuple[NDArray[np.float32], float, bool, bool, dict]:
        asked_gap = min(max(float(action[0]), 0.0), WIDEST_GAP)
        travel = CYLINDER_RESPONSE * (asked_gap - self.gap)
        self.gap += travel

        # The strip and the stand are two springs under the same force.
        stiffness = strip_stiffness(self.temperature)
        reduction = max(self.entry - self.gap, 0.0) * STAND_STIFFNESS / (STAND_STIFFNESS + stiffness)
        thickness = self.entry - reduction + ROLL_NOISE * self.np_random.standard_normal()
        cost = OFF_GAUGE_COST * abs(thickness - TARGET) + WEAR_COST * abs(travel)

        expected_entry = MEAN_ENTRY + ENTRY_PERSISTENCE * (self.entry - MEAN_ENTRY)
        self.entry = expected_entry + ENTRY_NOISE * self.np_random.standard_normal()
        expected_temperature = MEAN_TEMPERATURE + TEMPERATURE_PERSISTENCE * (self.temperature - MEAN_TEMPERATURE)
        self.temperature = expected_temperature + TEMPERATURE_NOISE * self.np_random.standard_normal()
        self.steps += 1
        return self._observe(), -cost, False, self.steps >= STEPS, {}

    def _observe(self) -> NDArray[np.float32]:
        return np.array([self.entry, self.temperature, self.gap], np.float32)


def rule(observation: NDArray[np.float32]) -> NDArray[np.float32]:
    """Move toward the ideal gap, but let small errors be. GAIN and DEAD_BAND are the best of a grid search."""
    entry, temperature, gap = observation.tolist()
    error = ideal_gap(entry, temperature) - gap
    tolerated = min(max(error, -DEAD_BAND), DEAD_BAND)
    asked_gap = gap + GAIN * (error - tolerated)
    return np.array([min(max(asked_gap, 0.0), WIDEST_GAP)], np.float32)

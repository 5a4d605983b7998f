"""A farm decides each week how much to water 40 hectares of maize, before it knows the week's rain.

A step is a week, and an episode a season that ends with the harvest. Costs are in euros: the water, the yield lost
to thirst, and the harm that the harvester does to wet ground. The crop needs most, and suffers most, in mid-season.
"""

import math
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

WEEKS = 18
M3_PER_MM = 400.0  # Over the whole field.
LARGEST_WATERING = 28_000.0  # m3
FIELD_CAPACITY = 120.0  # mm. Any more drains away.
THIRST_LEVEL = 70.0  # mm. With less in the soil, the crop draws less than it needs, in proportion.
LEAST_NEED = 15.0  # mm in a week
PEAK_NEED = 50.0  # mm in a week
MEAN_RAIN = 16.0  # mm in a week, exponentially distributed
WATER_COST = 0.08  # EUR for a m3
FRICTION_COST = 3e-6  # EUR for (m3)^2 in a week, as the pump works against the pipes
PEAK_YIELD_COST = 14_000.0  # EUR for a week without any water in mid-season
FIRM_GROUND = 50.0  # mm. The harvester does no harm with less in the soil.
COMPACTION_COST = 60.0  # EUR for a mm above FIRM_GROUND at the harvest

SOIL_POINTS = 121
WATERING_POINTS = 141
RAIN_POINTS = 40
"""The sizes of the rule's grids. Grids twice as fine change its cost by under a thousandth."""


def growth(weeks_left: int) -> float:
    """How fast the crop grows in a week: near 0 at the season's ends, and 1 in its middle."""
    return math.sin(math.pi * (weeks_left - 0.5) / WEEKS)


def need(weeks_left: int) -> float:
    """The mm that the crop draws from moist soil in a week."""
    return LEAST_NEED + (PEAK_NEED - LEAST_NEED) * growth(weeks_left)


class Irrigation(gymnasium.Env):
    """Observes the water in the soil in mm, and the weeks that are left."""

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Box(0.0, LARGEST_WATERING, (1,), np.float32)
        self.observation_space = gymnasium.spaces.Box(np.float32([0, 0]), np.float32([FIELD_CAPACITY, WEEKS]))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict]:
        super().reset(seed=seed)
        self.weeks_left = WEEKS
        self.soil = self.np_random.uniform(50.0, 110.0)
        return self._observe(), {}

    def step(self, action: NDArray[np.float32]) -> tuple[NDArray[np.float32], float, bool, bool, dict]:
        watering = min(max(float(action[0]), 0.0), LARGEST_WATERING)
        rain = self.np_random.gamma(1.0, MEAN_RAIN)
        wetted = min(self.soil + watering / M3_PER_MM + rain, FIELD_CAPACITY)
        share_met = min(wetted / THIRST_LEVEL, 1.0)
        self.soil = wetted - share_met * need(self.weeks_left)
        cost = WATER_COST * watering + FRICTION_COST * watering**2
        cost += PEAK_YIELD_COST * growth(self.weeks_left) * (1 - share_met)

        self.weeks_left -= 1
        if self.weeks_left == 0:
            cost += COMPACTION_COST * max(self.soil - FIRM_GROUND, 0.0)
        return self._observe(), -cost, self.weeks_left == 0, False, {}

    def _observe(self) -> NDArray[np.float32]:
        return np.array([self.soil, self.weeks_left], np.float32)


class Rule:
    """The optimal watering for each week and level of the soil, by dynamic programming back from the harvest."""

    def __init__(self) -> None:
        self._soils = np.linspace(0.0, FIELD_CAPACITY, SOIL_POINTS)
        waterings = np.linspace(0.0, LARGEST_WATERING, WATERING_POINTS)
        quantiles = (np.arange(RAIN_POINTS) + 0.5) / RAIN_POINTS
        rains = -MEAN_RAIN * np.log(1 - quantiles)
        watering_costs = WATER_COST * waterings + FRICTION_COST * waterings**2
        watered = np.add.outer(self._soils, waterings / M3_PER_MM)
        wetted = np.minimum(np.add.outer(self._soils, rains), FIELD_CAPACITY)
        share_met = np.minimum(wetted / THIRST_LEVEL, 1.0)

        self._best_waterings = {}
        costs_to_go = COMPACTION_COST * np.maximum(self._soils - FIRM_GROUND, 0.0)
        for weeks_left in range(1, WEEKS + 1):
            yield_costs = PEAK_YIELD_COST * growth(weeks_left) * (1 - share_met)
            later_costs = np.interp(wetted - share_met * need(weeks_left), self._soils, costs_to_go)
            costs_once_watered = (yield_costs + later_costs).mean(axis=1)
            costs = watering_costs + np.interp(watered, self._soils, costs_once_watered)
            self._best_waterings[weeks_left] = waterings[costs.argmin(axis=1)]
            costs_to_go = costs.min(axis=1)

    def reset(self) -> None:
        """The rule remembers nothing of an episode."""

    def act(self, observation: NDArray[np.float32]) -> NDArray[np.float32]:
        soil, weeks_left = observation.tolist()
        watering = np.interp(soil, self._soils, self._best_waterings[round(weeks_left)])
        return np.array([watering], np.float32)

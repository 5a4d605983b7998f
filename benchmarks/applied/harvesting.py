"""A fishery sets each year's quota. The market wants more than the stock can give for long.

A step is a year. The cost, in euros, is that of importing what the catch leaves short, at a price that rises with
the amount. A stock that is fished down takes decades to come back.
"""

import math
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

YEARS = 200
LARGEST_QUOTA = 150_000.0  # t
MARKET = 60_000.0  # t. A catch beyond this is worth nothing.
CATCHABLE_SHARE = 0.8  # Of the stock, in a year.
CARRYING_CAPACITY = 600_000.0  # t
GROWTH_RATE = 0.3  # In a year, for a small stock.
GROWTH_NOISE = 0.1  # The deviation of the logarithm of a year's luck.
IMMIGRATION = 500.0  # t in a year
IMPORT_COST = 0.03  # EUR for t^2
SWEEPS = 200
"""Of value iteration. The best quotas have stopped changing long before."""


class Harvesting(gymnasium.Env):
    """Observes the stock in tonnes."""

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Box(0.0, LARGEST_QUOTA, (1,), np.float32)
        self.observation_space = gymnasium.spaces.Box(0.0, np.inf, (1,), np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict]:
        super().reset(seed=seed)
        self.years = 0
        self.stock = self.np_random.uniform(200_000.0, 500_000.0)
        return self._observe(), {}

    def step(self, action: NDArray[np.float32]) -> tuple[NDArray[np.float32], float, bool, bool, dict]:
        quota = min(max(float(action[0]), 0.0), LARGEST_QUOTA)
        catch = min(quota, CATCHABLE_SHARE * self.stock)
        shortfall = max(MARKET - catch, 0.0)

        spawners = self.stock - catch
        growth = GROWTH_RATE * (1 - spawners / CARRYING_CAPACITY)
        luck = GROWTH_NOISE * self.np_random.standard_normal()
        self.stock = spawners * math.exp(growth + luck) + IMMIGRATION
        self.years += 1
        return self._observe(), -IMPORT_COST * shortfall**2, False, self.years >= YEARS, {}

    def _observe(self) -> NDArray[np.float32]:
        return np.array([self.stock], np.float32)


class Rule:
    """The quotas with the least cost for a year in the long run, by value iteration on a grid of stocks."""

    def __init__(self) -> None:
        self._stocks = np.linspace(0.0, 2 * CARRYING_CAPACITY, 241)
        stocks = self._stocks[:, None]
        catches = np.minimum(np.linspace(0.0, MARKET, 121), CATCHABLE_SHARE * stocks)
        costs = IMPORT_COST * (MARKET - catches) ** 2

        # Gauss-Hermite quadrature stands in for the normal distribution of luck.
        lucks, weights = np.polynomial.hermite_e.hermegauss(9)
        chances = weights / weights.sum()
        growths = GROWTH_RATE * (1 - stocks / CARRYING_CAPACITY)
        offspring = stocks * np.exp(growths + GROWTH_NOISE * lucks) + IMMIGRATION

        costs_to_go = np.zeros_like(self._stocks)
        for _ in range(SWEEPS):
            later_by_spawners = np.interp(offspring, self._stocks, costs_to_go) @ chances
            totals = costs + np.interp(stocks - catches, self._stocks, later_by_spawners)
            costs_to_go = totals.min(axis=1)
        self._best_quotas = catches[np.arange(len(catches)), totals.argmin(axis=1)]

    def reset(self) -> None:
        """The rule remembers nothing of an episode."""

    def act(self, observation: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.interp(observation, self._stocks, self._best_quotas).astype(np.float32)

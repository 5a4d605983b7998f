"""An airline quotes a fare to one customer an hour, until the flight is full or leaves.

Later customers will pay more. The cost, in euros, is the revenue forgone against an upper bound: every seat sold
for TOP_FARE, the most that anyone ever pays. So a sale costs TOP_FARE less its fare, and an empty seat all of it.
"""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

HOURS = 200
FEWEST_SEATS = 15
MOST_SEATS = 50
LARGEST_QUOTE = 800.0  # EUR
SURE_FARE = 100.0  # EUR. Every customer pays this much.
TOP_FARE = 420.0  # EUR
EARLY_DISCOUNT = 0.4  # EUR for each hour before the flight


def fare_ceiling(hours_left: int) -> float:
    """What a customer will pay is uniform between SURE_FARE and this."""
    return TOP_FARE - EARLY_DISCOUNT * hours_left


class Pricing(gymnasium.Env):
    """Observes the seats and the hours that are left."""

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Box(0.0, LARGEST_QUOTE, (1,), np.float32)
        self.observation_space = gymnasium.spaces.Box(np.float32([0, 0]), np.float32([MOST_SEATS, HOURS]))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict]:
        super().reset(seed=seed)
        self.seats = int(self.np_random.integers(FEWEST_SEATS, MOST_SEATS + 1))
        self.hours_left = HOURS
        return self._observe(), {}

    def step(self, action: NDArray[np.float32]) -> tuple[NDArray[np.float32], float, bool, bool, dict]:
        fare = min(max(float(action[0]), 0.0), LARGEST_QUOTE)
        budget = SURE_FARE + (fare_ceiling(self.hours_left) - SURE_FARE) * self.np_random.random()
        cost = 0.0
        if fare <= budget:
            self.seats -= 1
            cost += TOP_FARE - fare

        self.hours_left -= 1
        if self.hours_left == 0:
            cost += TOP_FARE * self.seats
        return self._observe(), -cost, self.hours_left == 0 or self.seats == 0, False, {}

    def _observe(self) -> NDArray[np.float32]:
        return np.array([self.seats, self.hours_left], np.float32)


class Rule:
    """The optimal fare for each count of seats and hours, by dynamic programming back from the departure."""

    def __init__(self) -> None:
        self._best_fares = {}
        revenues = [0.0] * (MOST_SEATS + 1)  # To be expected from the hours that are left, by the count of seats.
        for hours_left in range(1, HOURS + 1):
            ceiling = fare_ceiling(hours_left)
            later_revenues = revenues.copy()
            for seats in range(1, MOST_SEATS + 1):
                value_if_kept = later_revenues[seats] - later_revenues[seats - 1]
                fare = max((ceiling + value_if_kept) / 2, SURE_FARE)
                sale_chance = max(ceiling - fare, 0.0) / (ceiling - SURE_FARE)
                revenues[seats] += sale_chance * (fare - value_if_kept)
                self._best_fares[seats, hours_left] = fare

    def reset(self) -> None:
        """The rule remembers nothing of an episode."""

    def act(self, observation: NDArray[np.float32]) -> NDArray[np.float32]:
        seats, hours_left = observation.tolist()
        return np.array([self._best_fares[round(seats), round(hours_left)]], np.float32)

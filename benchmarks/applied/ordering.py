"""A moulding plant orders resin each morning. It comes three days later, and demand that is not met waits.

A step is a day, and costs are in euros. The plant uses 3% of the largest order in a day.
"""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

DAYS = 250
LARGEST_ORDER = 40_000.0  # kg
DEMAND_SHAPE = 4.0  # Of a gamma distribution.
DEMAND_SCALE = 300.0  # kg
MEAN_DEMAND = DEMAND_SHAPE * DEMAND_SCALE
STORAGE_COST = 0.04  # EUR for a kg and a night
BACKLOG_COST = 0.76  # EUR for a kg and a night

ORDER_UP_TO = 6929.1  # kg
"""The 95% quantile of four days' demand, where 95% is BACKLOG_COST / (BACKLOG_COST + STORAGE_COST)."""


class Ordering(gymnasium.Env):
    """Observes, in kg: the stock, which is negative in a backlog, and the deliveries due in one day and in two."""

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Box(0.0, LARGEST_ORDER, (1,), np.float32)
        self.observation_space = gymnasium.spaces.Box(
            low=np.float32([-np.inf, 0, 0]),
            high=np.float32([np.inf, LARGEST_ORDER, LARGEST_ORDER]),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict]:
        super().reset(seed=seed)
        self.day = 0
        self.stock = self.np_random.uniform(3000.0, 5000.0)
        self.due_in_one_day = MEAN_DEMAND
        self.due_in_two_days = MEAN_DEMAND
        return self._observe(), {}

    def step(self, action: NDArray[np.float32]) -> tuple[NDArray[np.float32], float, bool, bool, dict]:
        order = min(max(float(action[0]), 0.0), LARGEST_ORDER)
        self.stock -= self.np_random.gamma(DEMAND_SHAPE, DEMAND_SCALE)
        cost = STORAGE_COST * self.stock if self.stock > 0 else -BACKLOG_COST * self.stock

        self.stock += self.due_in_one_day
        self.due_in_one_day = self.due_in_two_days
        self.due_in_two_days = order
        self.day += 1
        return self._observe(), -cost, False, self.day >= DAYS, {}

    def _observe(self) -> NDArray[np.float32]:
        return np.array([self.stock, self.due_in_one_day, self.due_in_two_days], np.float32)


def rule(observation: NDArray[np.float32]) -> NDArray[np.float32]:
    """Order up to a fixed level, counting what is on its way. With a backlog and linear costs, that is optimal."""
    shortfall = ORDER_UP_TO - sum(observation.tolist())
    return np.array([min(max(shortfall, 0.0), LARGEST_ORDER)], np.float32)

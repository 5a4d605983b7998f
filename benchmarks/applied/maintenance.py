"""Before each shift, a press's die is left as it is, reground or replaced.

A worn die makes scrap and may crack, and each regrinding makes it wear faster. A step is a shift. Costs are in euros.
"""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

LEAVE, REGRIND, REPLACE = range(3)
SHIFTS = 500
WEAR_STEP = 20  # um
MOST_WEAR = 400  # um
MOST_REGRINDS = 5  # Further ones do no more harm.
ACTION_COSTS = (0.0, 2500.0, 9000.0)  # EUR
CRACK_COST = 60_000.0  # EUR, with a new die
SCRAP_COST = 0.02  # EUR for um^2 and a shift
SWEEPS = 400
"""Of value iteration. The best actions have stopped changing long before."""


def maintained(wear: int, regrinds: int, action: int) -> tuple[int, int]:
    """The die's wear and its count of regrinds after an action."""
    if action == REPLACE:
        return 0, 0
    if action == REGRIND:
        return 0, min(regrinds + 1, MOST_REGRINDS)
    return wear, regrinds


def crack_chance(wear: int) -> float:
    return 0.2 * (wear / MOST_WEAR) ** 4


def wear_chance(regrinds: int) -> float:
    """The chance that a shift adds WEAR_STEP to the wear."""
    return 0.3 + 0.12 * regrinds


class Maintenance(gymnasium.Env):
    """Observes the die's wear in um, and how often it has been reground."""

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Discrete(3)
        self.observation_space = gymnasium.spaces.Box(np.float32([0, 0]), np.float32([MOST_WEAR, MOST_REGRINDS]))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict]:
        super().reset(seed=seed)
        self.shifts = 0
        self.wear = WEAR_STEP * int(self.np_random.integers(8))
        self.regrinds = int(self.np_random.integers(3))
        return self._observe(), {}

    def step(self, action: int) -> tuple[NDArray[np.float32], float, bool, bool, dict]:
        action = int(action)
        self.wear, self.regrinds = maintained(self.wear, self.regrinds, action)
        cost = ACTION_COSTS[action] + SCRAP_COST * self.wear**2

        # Both are always drawn, so that all policies meet the same luck on the same seed.
        cracks = self.np_random.random() < crack_chance(self.wear)
        wears = self.np_random.random() < wear_chance(self.regrinds)
        if cracks:
            cost += CRACK_COST
            self.wear = 0
            self.regrinds = 0
        elif wears:
            self.wear = min(self.wear + WEAR_STEP, MOST_WEAR)
        self.shifts += 1
        return self._observe(), -cost, False, self.shifts >= SHIFTS, {}

    def _observe(self) -> NDArray[np.float32]:
        return np.array([self.wear, self.regrinds], np.float32)


def expected_cost(die: tuple[int, int], action: int, costs_to_go: dict[tuple[int, int], float]) -> float:
    """The cost of one shift and of all after it, for a die's wear and count of regrinds."""
    wear, regrinds = maintained(*die, action)
    if_worn = costs_to_go[min(wear + WEAR_STEP, MOST_WEAR), regrinds]
    if_whole = wear_chance(regrinds) * if_worn + (1 - wear_chance(regrinds)) * costs_to_go[wear, regrinds]
    if_cracked = CRACK_COST + costs_to_go[0, 0]
    later = crack_chance(wear) * if_cracked + (1 - crack_chance(wear)) * if_whole
    return ACTION_COSTS[action] + SCRAP_COST * wear**2 + later


class Rule:
    """The policy with the least cost for a shift in the long run, by value iteration."""

    def __init__(self) -> None:
        wears = range(0, MOST_WEAR + 1, WEAR_STEP)
        dies = [(wear, regrinds) for wear in wears for regrinds in range(MOST_REGRINDS + 1)]
        costs_to_go = dict.fromkeys(dies, 0.0)
        for _ in range(SWEEPS):
            by_action = {
                die: [expected_cost(die, action, costs_to_go) for action in (LEAVE, REGRIND, REPLACE)] for die in dies
            }
            costs_to_go = {die: min(costs) for die, costs in by_action.items()}
        self._best_actions = {die: costs.index(min(costs)) for die, costs in by_action.items()}

    def reset(self) -> None:
        """The rule remembers nothing of an episode."""

    def act(self, observation: NDArray[np.float32]) -> int:
        wear, regrinds = observation.tolist()
        return self._best_actions[round(wear), round(regrinds)]

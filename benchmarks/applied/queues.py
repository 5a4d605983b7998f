"""A depot's gate sends each lorry to one of three docks, of unequal speed, or away to a contractor.

A lorry comes every ten minutes, which is a step. It stays in the queue that it joins. Costs are in euros.
"""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

LORRIES = 1000
FINISH_CHANCES = (0.55, 0.3, 0.15)  # For each dock, that it finishes a lorry in a step.
DOCKS = len(FINISH_CHANCES)
SEND_AWAY = DOCKS
"""The last action. Each other one is a dock's number."""
LONGEST_QUEUE = 15  # A lorry that is sent to a full dock goes to the contractor.
WAITING_COST = 12.0  # EUR for a lorry and a step
CONTRACTOR_COST = 300.0  # EUR for a lorry
SWEEPS = 500
"""Of value iteration. The best actions have stopped changing long before."""


class Queues(gymnasium.Env):
    """Observes the number of lorries at each dock."""

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Discrete(DOCKS + 1)
        self.observation_space = gymnasium.spaces.Box(0.0, LONGEST_QUEUE, (DOCKS,), np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict]:
        super().reset(seed=seed)
        self.lorries = 0
        self.queues = self.np_random.integers(4, size=DOCKS).tolist()
        return self._observe(), {}

    def step(self, action: int) -> tuple[NDArray[np.float32], float, bool, bool, dict]:
        choice = int(action)
        cost = 0.0
        if choice == SEND_AWAY or self.queues[choice] == LONGEST_QUEUE:
            cost += CONTRACTOR_COST
        else:
            self.queues[choice] += 1
        cost += WAITING_COST * sum(self.queues)

        for dock, chance in enumerate(FINISH_CHANCES):
            # An empty dock draws too, so that all policies meet the same luck on the same seed.
            finishes = self.np_random.random() < chance
            if finishes and self.queues[dock] > 0:
                self.queues[dock] -= 1
        self.lorries += 1
        return self._observe(), -cost, False, self.lorries >= LORRIES, {}

    def _observe(self) -> NDArray[np.float32]:
        return np.array(self.queues, np.float32)


def costs_by_action(costs_to_go: NDArray[np.float64]) -> NDArray[np.float64]:
    """The cost of one step and of all after it. Takes an axis for each dock's queue, and puts one for actions first."""
    lengths = np.arange(LONGEST_QUEUE + 1)
    later = costs_to_go
    for dock, chance in enumerate(FINISH_CHANCES):
        if_finished = later.take(np.maximum(lengths - 1, 0), axis=dock)
        later = chance * if_finished + (1 - chance) * later

    queues = np.indices(costs_to_go.shape)
    once_placed = WAITING_COST * queues.sum(axis=0) + later
    if_sent_away = CONTRACTOR_COST + once_placed
    by_dock = []
    for dock in range(DOCKS):
        if_joined = once_placed.take(np.minimum(lengths + 1, LONGEST_QUEUE), axis=dock)
        by_dock.append(np.where(queues[dock] == LONGEST_QUEUE, if_sent_away, if_joined))
    return np.stack([*by_dock, if_sent_away])


class Rule:
    """The policy with the least cost for a lorry in the long run, by value iteration."""

    def __init__(self) -> None:
        costs_to_go = np.zeros([LONGEST_QUEUE + 1] * DOCKS)
        for _ in range(SWEEPS):
            costs_to_go = costs_by_action(costs_to_go).min(axis=0)
        self._best_actions = costs_by_action(costs_to_go).argmin(axis=0)

    def reset(self) -> None:
        """The rule remembers nothing of an episode."""

    def act(self, observation: NDArray[np.float32]) -> int:
        queues = tuple(round(length) for length in observation.tolist())
        return int(self._best_actions[queues])

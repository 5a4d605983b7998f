"""An island meets its load with a generator, which is slow to change, and a battery, which holds little.

A step is five minutes, and an episode three days. The actions are the generator's power and the battery's, in kW;
the battery's is negative while it charges. Each cost is in euros for a step, and grows with a square.
"""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

STEP_HOURS = 5 / 60
STEPS = 864
GENERATOR_POWER = 2000.0  # kW
BATTERY_POWER = 500.0  # kW, either way
CAPACITY = 1600.0  # kWh
RESTING_CHARGE = 900.0  # kWh. The battery ages least here.
MEAN_LOAD = 700.0  # kW. The generator is most efficient here.
LOAD_PERSISTENCE = 0.93  # The share of the load's distance from its mean that is left after a step.
LOAD_NOISE = 45.0  # kW in a step
IMBALANCE_COST = 1e-3  # For (kW)^2 between supply and load
INEFFICIENCY_COST = 1e-4  # For (kW)^2 between the generator and MEAN_LOAD
RAMP_COST = 4e-3  # For (kW)^2 of change in the generator
CYCLING_COST = 1e-4  # For (kW)^2 through the battery
AGEING_COST = 3e-5  # For (kWh)^2 between the charge and RESTING_CHARGE
SWEEPS = 500
"""Of the Riccati equation. The gains have stopped changing long before."""


class Battery(gymnasium.Env):
    """Observes the load and the generator's power in kW, and the battery's charge in kWh."""

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Box(
            low=np.float32([0, -BATTERY_POWER]),
            high=np.float32([GENERATOR_POWER, BATTERY_POWER]),
        )
        self.observation_space = gymnasium.spaces.Box(
            low=np.float32([0, 0, 0]),
            high=np.float32([np.inf, GENERATOR_POWER, CAPACITY]),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict]:
        super().reset(seed=seed)
        self.steps = 0
        self.load = MEAN_LOAD + self.np_random.uniform(-150.0, 150.0)
        self.generator = self.load
        self.charge = RESTING_CHARGE + self.np_random.uniform(-300.0, 300.0)
        return self._observe(), {}

    def step(self, action: NDArray[np.float32]) -> tuple[NDArray[np.float32], float, bool, bool, dict]:
        generator = min(max(float(action[0]), 0.0), GENERATOR_POWER)
        asked_discharge = min(max(float(action[1]), -BATTERY_POWER), BATTERY_POWER)
        charge = min(max(self.charge - asked_discharge * STEP_HOURS, 0.0), CAPACITY)
        discharge = (self.charge - charge) / STEP_HOURS
        cost = (
            IMBALANCE_COST * (generator + discharge - self.load) ** 2
            + INEFFICIENCY_COST * (generator - MEAN_LOAD) ** 2
            + RAMP_COST * (generator - self.generator) ** 2
            + CYCLING_COST * discharge**2
            + AGEING_COST * (self.charge - RESTING_CHARGE) ** 2
        )

        self.generator = generator
        self.charge = charge
        expected_load = MEAN_LOAD + LOAD_PERSISTENCE * (self.load - MEAN_LOAD)
        self.load = max(expected_load + LOAD_NOISE * self.np_random.standard_normal(), 0.0)
        self.steps += 1
        return self._observe(), -cost, False, self.steps >= STEPS, {}

    def _observe(self) -> NDArray[np.float32]:
        return np.array([self.load, self.generator, self.charge], np.float32)


def regulator_gains() -> NDArray[np.float64]:
    """The matrix [2, 3] that gives the best action from an observation, both as distances from rest."""
    # Each quantity is a row of its weights on the three observations and the two actions.
    load, last_generator, charge, generator, discharge = np.eye(5)
    next_state = np.stack([LOAD_PERSISTENCE * load, generator, charge - STEP_HOURS * discharge])
    squared_terms = [
        (IMBALANCE_COST, generator + discharge - load),
        (INEFFICIENCY_COST, generator),
        (RAMP_COST, generator - last_generator),
        (CYCLING_COST, discharge),
        (AGEING_COST, charge),
    ]
    step_cost = sum(price * np.outer(term, term) for price, term in squared_terms)

    cost_to_go = np.zeros((3, 3))
    for _ in range(SWEEPS):
        total = step_cost + next_state.T @ cost_to_go @ next_state
        gains = -np.linalg.solve(total[3:, 3:], total[3:, :3])
        cost_to_go = total[:3, :3] + total[:3, 3:] @ gains
    return gains


class Rule:
    """The linear-quadratic regulator. It is optimal but for the limits on power and charge, which it seldom meets."""

    def __init__(self) -> None:
        self._gains = regulator_gains()

    def reset(self) -> None:
        """The rule remembers nothing of an episode."""

    def act(self, observation: NDArray[np.float32]) -> NDArray[np.float32]:
        from_rest = observation - np.array([MEAN_LOAD, MEAN_LOAD, RESTING_CHARGE])
        extra_power, discharge = (self._gains @ from_rest).tolist()
        generator = min(max(MEAN_LOAD + extra_power, 0.0), GENERATOR_POWER)
        return np.array([generator, min(max(discharge, -BATTERY_POWER), BATTERY_POWER)], np.float32)

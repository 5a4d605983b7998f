"""A van's cruise control follows the driver's set speed, smoothly, over hills and in gusts.

A step is 20 ms, and an episode 30 s. The action is the force asked of the drive or, below zero, of the brakes.
The cost adds up the squares of the speed's error, the acceleration and the jerk.
"""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

STEP_SECONDS = 0.02
STEPS = 1500
STEPS_PER_SET_SPEED = 500
KMH_PER_MS = 3.6
MASS = 2500.0  # kg
WEIGHT = MASS * 9.81  # N
ROLLING_FORCE = 250.0  # N
DRAG = 0.05  # N for (km/h)^2
DRIVE_LAG = 0.25  # s
HARDEST_BRAKING = -15_000.0  # N
HARDEST_PULL = 6000.0  # N
GUST_FORCE = 400.0  # N, the deviation in a step
GRADE_PERSISTENCE = 0.999  # The share of the grade that is left after a step.
GRADE_NOISE = 0.04  # Percent in a step
ERROR_COST = 1.0  # For (km/h)^2 and a second
ACCELERATION_COST = 4.0  # For (m/s2)^2 and a second
JERK_COST = 0.5  # For (m/s3)^2 and a second

SPEED_GAIN = 880.0  # N for a km/h
FORCE_GAIN = -0.1
"""The share of the force beyond the road's resistance that the rule keeps asking for."""


def resistance(speed: float, grade: float) -> float:
    """The force in N that holds a speed in km/h on a grade in percent."""
    return ROLLING_FORCE + DRAG * speed * speed + WEIGHT * grade / 100


class Cruise(gymnasium.Env):
    """Observes the speed and how far it is below the set speed in km/h, the grade in percent, and the force in N."""

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Box(HARDEST_BRAKING, HARDEST_PULL, (1,), np.float32)
        self.observation_space = gymnasium.spaces.Box(
            low=np.float32([0, -np.inf, -np.inf, HARDEST_BRAKING]),
            high=np.float32([np.inf, np.inf, np.inf, HARDEST_PULL]),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict]:
        super().reset(seed=seed)
        self.steps = 0
        self.set_speed = self.np_random.uniform(60.0, 110.0)
        self.speed = self.set_speed + self.np_random.uniform(-2.0, 2.0)
        self.grade = self.np_random.uniform(-2.0, 2.0)
        self.force = resistance(self.speed, self.grade)
        return self._observe(), {}

    def step(self, action: NDArray[np.float32]) -> tuple[NDArray[np.float32], float, bool, bool, dict]:
        asked_force = min(max(float(action[0]), HARDEST_BRAKING), HARDEST_PULL)
        force_rate = (asked_force - self.force) / DRIVE_LAG
        self.force += force_rate * STEP_SECONDS
        jerk = force_rate / MASS
        acceleration = (self.force - resistance(self.speed, self.grade)) / MASS
        gust = GUST_FORCE * self.np_random.standard_normal() / MASS
        self.speed = max(self.speed + (acceleration + gust) * STEP_SECONDS * KMH_PER_MS, 0.0)

        error = self.set_speed - self.speed
        cost_rate = ERROR_COST * error**2 + ACCELERATION_COST * acceleration**2 + JERK_COST * jerk**2

        self.grade = GRADE_PERSISTENCE * self.grade + GRADE_NOISE * self.np_random.standard_normal()
        self.steps += 1
        if self.steps % STEPS_PER_SET_SPEED == 0:
            self.set_speed += self.np_random.uniform(-3.0, 3.0)
        return self._observe(), -cost_rate * STEP_SECONDS, False, self.steps >= STEPS, {}

    def _observe(self) -> NDArray[np.float32]:
        return np.array([self.speed, self.set_speed - self.speed, self.grade, self.force], np.float32)


def rule(observation: NDArray[np.float32]) -> NDArray[np.float32]:
    """Cancel the road's resistance, and feed back the speed's error and the spare force.

    That is the form of the linear-quadratic regulator. SPEED_GAIN and FORCE_GAIN are the best of a grid search.
    """
    speed, error, grade, force = observation.tolist()
    holding_force = resistance(speed, grade)
    asked_force = holding_force + SPEED_GAIN * error + FORCE_GAIN * (force - holding_force)
    return np.array([min(max(asked_force, HARDEST_BRAKING), HARDEST_PULL)], np.float32)

"""Gymnasium's Pendulum, many at once. Its own step is a dozen NumPy calls on single numbers.

The reference supplies the constants and every reset, and a test holds the two to the same results.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.envs.adapter import time_limit_of
from ppo.envs.batch import ALL, Step
from ppo.envs.source import EnvSource


class BatchedPendulums:
    can_replay = True

    def __init__(self, source: EnvSource, count: int) -> None:
        self._reference = source.make()
        self._task: Any = self._reference.unwrapped
        self._time_limit = time_limit_of(self._reference) or np.inf
        self._angles, self._speeds, self._lengths = np.zeros(count), np.zeros(count), np.zeros(count, int)

    def reset(self, rows: Sequence[int], seeds: Sequence[int]) -> Array:
        states = []
        for row, seed in zip(rows, seeds, strict=True):
            states.append(self._reference.reset(seed=seed)[0])
            self._angles[row], self._speeds[row] = self._task.state
            self._lengths[row] = 0
        return np.array(states)

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        task, torques = self._task, actions[:, 0]
        angles, speeds, lengths = self._angles[rows], self._speeds[rows], self._lengths[rows]  # Views.
        costs = ((angles + np.pi) % (2 * np.pi) - np.pi) ** 2 + 0.1 * speeds**2 + 0.001 * torques**2
        pull = 3 * task.g / (2 * task.l) * np.sin(angles) + 3.0 / (task.m * task.l**2) * torques
        np.minimum(np.maximum(speeds + pull * task.dt, -task.max_speed), task.max_speed, out=speeds)
        angles += speeds * task.dt
        lengths += 1
        states = np.empty((len(angles), 3), np.float32)
        states[:, 0], states[:, 1], states[:, 2] = np.cos(angles), np.sin(angles), speeds
        return Step(states, -costs, np.zeros(len(angles), bool), lengths >= self._time_limit, [{}] * len(angles))

    def close(self) -> None:
        self._reference.close()

"""Gymnasium's Pendulum and CartPole, many at once. Their own steps are a dozen NumPy calls on single numbers.

The reference supplies the constants, and a test holds each pair to the same results.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.envs.adapter import time_limit_of
from ppo.envs.batch import ALL, Step
from ppo.envs.columns import Columns
from ppo.envs.source import EnvSource

_NO_INFO = Columns([])


class _Classic:
    can_replay = True
    start_range: Any
    """Each number of a state starts within this distance of 0."""

    def __init__(self, source: EnvSource, count: int) -> None:
        with source.make() as reference:
            self._task: Any = reference.unwrapped
            self._time_limit = time_limit_of(reference) or np.inf
        self._state, self._lengths = np.zeros((len(self.start_range), count)), np.zeros(count, int)
        self._never = np.zeros(count, bool)

    def reset(self, rows: Array, seeds: Iterable[int]) -> Array:
        draws = np.array([np.random.default_rng(seed).random(len(self.start_range)) for seed in seeds])
        self._state[:, rows] = state = (2 * self.start_range * draws - self.start_range).T
        self._lengths[rows] = 0
        return self._observed(state)

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        state, lengths = self._state[:, rows], self._lengths[rows]  # Views.
        rewards, terminated = self._advance(state, actions)
        lengths += 1
        return Step(self._observed(state), rewards, terminated, lengths >= self._time_limit, _NO_INFO)

    def close(self) -> None: ...

    def _advance(self, state: Array, actions: Array) -> tuple[Array, Array]:
        raise NotImplementedError

    def _observed(self, state: Array) -> Array:
        return state.T.astype(np.float32, order="C")


class BatchedPendulums(_Classic):
    start_range = np.array([np.pi, 1.0])

    def _advance(self, state: Array, actions: Array) -> tuple[Array, Array]:
        task, torques, angles, speeds = self._task, actions[:, 0], state[0], state[1]
        costs = ((angles + np.pi) % (2 * np.pi) - np.pi) ** 2 + 0.1 * speeds**2 + 0.001 * torques**2
        pull = 3 * task.g / (2 * task.l) * np.sin(angles) + 3.0 / (task.m * task.l**2) * torques
        np.minimum(np.maximum(speeds + pull * task.dt, -task.max_speed), task.max_speed, out=speeds)
        angles += speeds * task.dt
        return -costs, self._never[: len(costs)]

    def _observed(self, state: Array) -> Array:
        frames = np.empty((state.shape[1], 3), np.float32)
        frames[:, 0], frames[:, 1], frames[:, 2] = np.cos(state[0]), np.sin(state[0]), state[1]
        return frames


class BatchedCartPoles(_Classic):
    start_range = np.full(4, 0.05)

    def __init__(self, source: EnvSource, count: int) -> None:
        super().__init__(source, count)
        self._forces, self._ones = self._task.force_mag * np.array([-1, 1]), np.ones(count)
        self._limits = np.array([[self._task.x_threshold], [self._task.theta_threshold_radians]])

    def _advance(self, state: Array, actions: Array) -> tuple[Array, Array]:
        """The equations of Barto, Sutton and Anderson 1983 without friction, and one step of Euler's method."""
        task, cos, sin = self._task, np.cos(state[2]), np.sin(state[2])
        moment, mass = task.polemass_length, task.total_mass
        push = (self._forces[actions] + moment * state[3] ** 2 * sin) / mass
        swing = (task.gravity * sin - cos * push) / (task.length * (4 / 3 - task.masspole * cos**2 / mass))
        state += task.tau * np.array([state[1], push - moment * swing * cos / mass, state[3], swing])
        is_out = np.abs(state[::2]) > self._limits
        return self._ones[: len(cos)], is_out[0] | is_out[1]


CLASSIC: dict[str, type[_Classic]] = {
    "gymnasium.envs.classic_control.pendulum:PendulumEnv": BatchedPendulums,
    "gymnasium.envs.classic_control.cartpole:CartPoleEnv": BatchedCartPoles,
}

"""Gymnasium's Pendulum and CartPole, many at once. Their own steps are a dozen NumPy calls on single numbers.

The reference supplies the constants, and a test holds each pair to the same results. Constants are kept as arrays of no
dimension, which NumPy takes in half the time that it takes a float.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.envs.adapting.adapter import time_limit_of
from ppo.envs.adapting.columns import Columns
from ppo.envs.making.in_process import make_here
from ppo.envs.source import EnvSource
from ppo.envs.stepping.batch import ALL, Batch, Step
from ppo.spaces import Spaces

_NO_INFO = Columns([])


class _Classic(Batch):
    start_range: Any
    """Each number of a state starts within this distance of 0."""

    def __init__(self, source: EnvSource, count: int, spaces: Spaces) -> None:
        super().__init__(spaces, count)
        with make_here(source) as reference:
            self._task: Any = reference.unwrapped
            self._time_limit, self._one = np.array(time_limit_of(reference) or 2**62), np.array(1)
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
        lengths += self._one
        return Step(self._observed(state), rewards, terminated, lengths >= self._time_limit, _NO_INFO)

    def _advance(self, state: Array, actions: Array) -> tuple[Array, Array]:
        raise NotImplementedError

    def _observed(self, state: Array) -> Array:
        return state.T.astype(np.float32, order="C")


class BatchedPendulums(_Classic):
    start_range = np.array([np.pi, 1.0])

    def __init__(self, source: EnvSource, count: int, spaces: Spaces) -> None:
        super().__init__(source, count, spaces)
        task, top = self._task, float(self._task.max_speed)
        self._constants = list(map(np.array, (np.pi, 2 * np.pi, 0.1, 3 * task.g / (2 * task.l), task.dt, -top, top)))
        self._for_torques = np.array(0.001, np.float32), np.array(3 / (task.m * task.l**2), np.float32)

    def _advance(self, state: Array, actions: Array) -> tuple[Array, Array]:
        (pi, turn, speed_cost, gravity, dt, least, most), (torque_cost, gain) = self._constants, self._for_torques
        torques, angles, speeds, square = actions[:, 0], state[0], state[1], np.square
        costs = square((angles + pi) % turn - pi) + speed_cost * square(speeds)
        costs += (torque_cost * square(torques)).astype(float)
        pull = gravity * np.sin(angles) + (gain * torques).astype(float)
        np.minimum(np.maximum(speeds + pull * dt, least), most, out=speeds)
        angles += speeds * dt
        return -costs, self._never[: len(costs)]

    def _observed(self, state: Array) -> Array:
        frames = np.empty((state.shape[1], 3), np.float32)
        frames[:, 0], frames[:, 1], frames[:, 2] = np.cos(state[0]), np.sin(state[0]), state[1]
        return frames


class BatchedCartPoles(_Classic):
    start_range = np.full(4, 0.05)

    def __init__(self, source: EnvSource, count: int, spaces: Spaces) -> None:
        super().__init__(source, count, spaces)
        task = self._task
        self._forces, self._ones = task.force_mag * np.array([-1, 1]), np.ones(count)
        self._limits = np.array(task.x_threshold), np.array(task.theta_threshold_radians)
        constants = task.polemass_length, task.total_mass, task.masspole, task.length, task.gravity, 4 / 3, task.tau
        self._constants = list(map(np.array, constants))

    def _advance(self, state: Array, actions: Array) -> tuple[Array, Array]:
        """The equations of Barto, Sutton and Anderson 1983 without friction, and one step of Euler's method."""
        moment, mass, pole_mass, length, gravity, four_thirds, dt = self._constants
        angles, spins = state[2], state[3]
        cos, sin = np.cos(angles), np.sin(angles)
        push = (self._forces[actions] + moment * np.square(spins) * sin) / mass
        swing = (gravity * sin - cos * push) / (length * (four_thirds - pole_mass * np.square(cos) / mass))
        state += dt * np.array([state[1], push - moment * swing * cos / mass, spins, swing])
        return self._ones[: len(cos)], (np.abs(state[0]) > self._limits[0]) | (np.abs(angles) > self._limits[1])


CLASSIC: dict[str, type[_Classic]] = {
    "gymnasium.envs.classic_control.pendulum:PendulumEnv": BatchedPendulums,
    "gymnasium.envs.classic_control.cartpole:CartPoleEnv": BatchedCartPoles,
}

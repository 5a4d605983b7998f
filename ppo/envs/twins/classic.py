"""Gymnasium's Pendulum and CartPole, many at once. Their own steps are a dozen NumPy calls on single numbers.

Gymnasium's own environment, the reference, supplies the constants, and a test holds each twin to its results. Constants
are kept as arrays of no dimension, which NumPy takes in half the time that it takes a float.

A twin is ppo's own batched version of someone else's environment. Each of its B rows is one copy of the task.
"""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.envs.adapting.columns import Columns
from ppo.envs.adapting.layers import time_limit_of
from ppo.envs.making.in_process import make_here
from ppo.envs.source import EnvSource
from ppo.envs.stepping.batch import ALL, Batch, Step
from ppo.spaces import Spaces

_NO_INFO = Columns([])
_NO_TIME_LIMIT = 2**62
"""A number of steps that no episode reaches. It is an integer, so that comparing lengths with it converts nothing."""
_ONE = np.array(1)
_PI = np.array(np.pi)
_FULL_TURN = np.array(2 * np.pi)
_FOUR_THIRDS = np.array(4 / 3)


class _Classic(Batch):
    """B copies of a task whose whole physical state is S numbers, kept as one [S, B] array."""

    start_range: Array
    """[S]: each number of the physical state starts within this distance of 0."""

    def __init__(self, source: EnvSource, count: int, spaces: Spaces) -> None:
        """Make one real environment from the recipe `source`, only to read its constants and its time limit."""
        super().__init__(spaces, count)
        with make_here(source) as reference:
            self._task: Any = reference.unwrapped
            self._time_limit = np.array(time_limit_of(reference) or _NO_TIME_LIMIT)
        self._physics = np.zeros((len(self.start_range), count))
        self._lengths = np.zeros(count, int)
        """[B] steps that each row's episode has taken."""

    def reset(self, rows: Array, seeds: Iterable[int]) -> Array:
        """Draw these rows' starts just as the reference does from each seed, and return their observations."""
        draws = np.array([np.random.default_rng(seed).random(len(self.start_range)) for seed in seeds])
        physics = (2 * self.start_range * draws - self.start_range).T
        self._physics[:, rows] = physics
        self._lengths[rows] = 0
        return self._frames(physics)

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        # Both are views, and are changed in place.
        physics = self._physics[:, rows]
        lengths = self._lengths[rows]
        rewards, terminated = self._advance(physics, actions)
        lengths += _ONE
        truncated = lengths >= self._time_limit
        return Step(self._frames(physics), rewards, terminated, truncated, _NO_INFO)

    @abstractmethod
    def _advance(self, physics: Array, actions: Array) -> tuple[Array, Array]:
        """Move the [S, B] `physics` on by one step, in place. Returns the [B] rewards and the [B] terminated flags."""

    @abstractmethod
    def _frames(self, physics: Array) -> Array:
        """The [B, width] observations of these [S, B] `physics`."""


class BatchedPendulums(_Classic):
    """Gymnasium's Pendulum. Its physical state is the angle from upright, and the angular speed."""

    start_range = np.array([np.pi, 1.0])

    def __init__(self, source: EnvSource, count: int, spaces: Spaces) -> None:
        super().__init__(source, count, spaces)
        task = self._task
        self._dt = np.array(task.dt)
        self._max_speed = np.array(float(task.max_speed))
        self._min_speed = np.array(-float(task.max_speed))
        self._gravity_gain = np.array(3 * task.g / (2 * task.l))
        self._speed_cost = np.array(0.1)
        # The reference multiplies a torque in the action's own float32.
        self._torque_gain = np.array(3 / (task.m * task.l**2), np.float32)
        self._torque_cost = np.array(0.001, np.float32)
        self._never_terminated = np.zeros(count, bool)

    def _advance(self, physics: Array, actions: Array) -> tuple[Array, Array]:
        """Charge for the angle, the speed and the torque, and take one step of the semi-implicit Euler method."""
        torques = actions[:, 0]
        angles = physics[0]
        speeds = physics[1]
        wrapped_angles = (angles + _PI) % _FULL_TURN - _PI
        costs = np.square(wrapped_angles) + self._speed_cost * np.square(speeds)
        costs += (self._torque_cost * np.square(torques)).astype(float)

        accelerations = self._gravity_gain * np.sin(angles) + (self._torque_gain * torques).astype(float)
        unclipped_speeds = speeds + accelerations * self._dt
        np.minimum(np.maximum(unclipped_speeds, self._min_speed), self._max_speed, out=speeds)  # Faster than np.clip.
        angles += speeds * self._dt
        return -costs, self._never_terminated[: len(costs)]

    def _frames(self, physics: Array) -> Array:
        """The [B, 3] observations: the angle's cosine and sine, and the angular speed."""
        angles = physics[0]
        frames = np.empty((len(angles), 3), np.float32)
        frames[:, 0] = np.cos(angles)
        frames[:, 1] = np.sin(angles)
        frames[:, 2] = physics[1]
        return frames


class BatchedCartPoles(_Classic):
    """Gymnasium's CartPole. Its physical state is the cart's position and speed, and the pole's angle and speed."""

    start_range = np.full(4, 0.05)

    def __init__(self, source: EnvSource, count: int, spaces: Spaces) -> None:
        super().__init__(source, count, spaces)
        task = self._task
        self._force_of_action = task.force_mag * np.array([-1, 1])
        self._dt = np.array(task.tau)
        self._gravity = np.array(task.gravity)
        self._total_mass = np.array(task.total_mass)
        self._pole_mass = np.array(task.masspole)
        self._half_length = np.array(task.length)
        self._pole_moment = np.array(task.polemass_length)
        """The pole's mass times its half length."""
        self._max_position = np.array(task.x_threshold)
        self._max_angle = np.array(task.theta_threshold_radians)
        self._rewards = np.ones(count)

    def _advance(self, physics: Array, actions: Array) -> tuple[Array, Array]:
        """Take one step of Euler's method, by the equations of Barto, Sutton and Anderson 1983 without friction."""
        positions = physics[0]
        speeds = physics[1]
        angles = physics[2]
        angular_speeds = physics[3]
        cos = np.cos(angles)
        sin = np.sin(angles)

        centrifugal_forces = self._pole_moment * np.square(angular_speeds) * sin
        pushes = (self._force_of_action[actions] + centrifugal_forces) / self._total_mass
        effective_lengths = self._half_length * (_FOUR_THIRDS - self._pole_mass * np.square(cos) / self._total_mass)
        angular_accelerations = (self._gravity * sin - cos * pushes) / effective_lengths
        accelerations = pushes - self._pole_moment * angular_accelerations * cos / self._total_mass
        physics += self._dt * np.array([speeds, accelerations, angular_speeds, angular_accelerations])

        # The positions and angles are views, so they are the new ones by now.
        terminated = (np.abs(positions) > self._max_position) | (np.abs(angles) > self._max_angle)
        return self._rewards[: len(terminated)], terminated

    def _frames(self, physics: Array) -> Array:
        return physics.T.astype(np.float32, order="C")


CLASSIC: dict[str, type[_Classic]] = {
    "gymnasium.envs.classic_control.pendulum:PendulumEnv": BatchedPendulums,
    "gymnasium.envs.classic_control.cartpole:CartPoleEnv": BatchedCartPoles,
}
"""The twin for each entry point that has one here."""

"""The guide of a robot on two wheels: a plain rule that keeps it up, which the policy's actions are added to.

The robot is taken for a pendulum on a cart. It drives under its weight, and leans towards the speed that it is asked
for. Its pitch is the sine of its lean forwards. No IMU is mounted true, so it also finds its trim: the pitch that it
reads when it is not speeding up. Without that, an IMU that is 2 degrees off would make it miss its speed by 0.7 m/s.
"""

from typing import ClassVar, NamedTuple

import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy import Robot
from ppo.robots.anatomy.robot import BASE
from ppo.robots.anatomy.stance import GRAVITY, Stance
from ppo.robots.geometry.vectors import X, Y, Z, squares

# The gains, with gravity and the pendulum's time to fall as the units. They were chosen to bear 50 ms of delay.
PITCH_GAIN = 3.0
RATE_GAIN = 3.5
SPEED_GAIN = 0.45
LAG_GAIN = 3.85
"""On the speed that the wheels have been told to gain and have yet to. With that, late motors do not rock the robot."""
MOST_PULL = 0.35
"""The most that an error in speed adds, which keeps the lean within about 0.2 rad."""
TRIMMING_TIME = 11
"""How long the rule takes to find how far the IMU is mounted off, in the pendulum's times to fall."""


class Balance(NamedTuple):
    """The rule's numbers for one robot. Each gain gives m/s² for a unit of its reading."""

    first_trim: float
    pitch_gain: float
    rate_gain: float
    speed_gain: float
    lag_gain: float
    most_pull: float
    trimming_seconds: float


class Balancer:
    """The rule at work on a batch of robots. Speeds are those at which the wheels' rims roll, in m/s."""

    remembered: ClassVar[tuple[str, ...]] = ("trim", "speed", "acceleration")

    def __init__(self, robots: int, balance: Balance, dt: float) -> None:
        self.balance = balance
        self._dt = dt
        self.trim = np.zeros(robots)
        self.speed = np.zeros(robots)
        """That of the wheels' targets."""
        self.lag = np.zeros(robots)
        """How much less their true speed is."""
        self.acceleration = np.zeros(robots)
        """How fast the guide is about to speed them up."""

    def clear(self, rows: Array) -> None:
        """Begin an episode in these rows."""
        self.trim[rows] = self.balance.first_trim
        self.speed[rows] = 0

    def update(self, *, pitch: Array, rate: Array, speed: Array, true_speed: Array, wanted_speed: Array) -> None:
        """Take in the IMU's `pitch` and its `rate`, and the `speed` that the targets now have."""
        balance = self.balance
        true_pitch = (speed - self.speed) / self._dt / GRAVITY  # Over some seconds, that is.
        self.trim += self._dt * (pitch - self.trim - true_pitch) / balance.trimming_seconds
        self.speed = speed
        self.lag = speed - true_speed
        pull = np.clip(balance.speed_gain * (speed - wanted_speed), -balance.most_pull, balance.most_pull)
        righting = balance.pitch_gain * (pitch - self.trim) + balance.rate_gain * rate
        self.acceleration = righting + pull - balance.lag_gain * self.lag


def read_balance(numbers: list[float]) -> Balance:
    """The rule in `ENV_KWARGS.balance`."""
    balance = Balance(*numbers)
    if balance.most_pull < 0 or balance.trimming_seconds <= 0:
        raise InputError(f"ENV_KWARGS.balance is {', '.join(Balance._fields)}. Give the last two above 0.")
    return balance


def plan_balance(robot: Robot, stance: Stance) -> Balance:
    """The rule for a robot in its pose."""
    masses = robot.model.body_mass[BASE:]
    levers = robot.data.xipos[BASE:] - stance.feet[0].centre
    axes = robot.data.ximat[BASE:].reshape(-1, 3, 3)
    inertia = masses @ squares(levers[:, [X, Z]]) + np.sum(axes[:, Y] ** 2 * robot.model.body_inertia[BASE:])
    moment = masses @ levers
    if moment[Z] <= 0:  # Its weight hangs under its axle, so it has only to take up its speed.
        return Balance(
            0, 0, 0, speed_gain=-1 / stance.swing_time, lag_gain=0, most_pull=MOST_PULL * GRAVITY, trimming_seconds=1
        )

    falling_time = float(np.sqrt(inertia / (moment[Z] * GRAVITY)))
    return Balance(
        first_trim=float(-moment[X] / np.hypot(moment[X], moment[Z])),
        pitch_gain=PITCH_GAIN * GRAVITY,
        rate_gain=RATE_GAIN * GRAVITY * falling_time,
        speed_gain=SPEED_GAIN / falling_time,
        lag_gain=LAG_GAIN / falling_time,
        most_pull=MOST_PULL * GRAVITY,
        trimming_seconds=TRIMMING_TIME * falling_time,
    )

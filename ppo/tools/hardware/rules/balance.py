"""The guide of a robot on two wheels, which `c/balance.c` explains."""

from ppo.tools.hardware.rules.rule import Sensors
from ppo.tools.hardware.tasks import Balance

GRAVITY = 9.81


class Balancer:
    """What the guide knows, in a controller whose step takes `dt` seconds."""

    def __init__(self, balance: Balance, dt: float) -> None:
        self._balance = balance
        self._dt = dt
        self.trim = balance.first_trim
        self.speed = 0.0
        """The m/s at which the wheels' targets roll."""
        self.lag = 0.0
        """How much less their true speed is."""
        self.acceleration = 0.0

    def update(self, sensors: Sensors, *, speed: float, true_speed: float, wanted_speed: float) -> None:
        """Bring the trim up to date, and work out how fast the wheels should speed up."""
        balance = self._balance
        pitch = -sensors.up[0]
        true_pitch = (speed - self.speed) / self._dt / GRAVITY
        self.trim += self._dt * (pitch - self.trim - true_pitch) / balance.trimming_seconds
        self.speed = speed
        self.lag = speed - true_speed
        pull = min(max(balance.speed_gain * (speed - wanted_speed), -balance.most_pull), balance.most_pull)
        righting = balance.pitch_gain * (pitch - self.trim) + balance.rate_gain * sensors.turning[1]
        self.acceleration = righting + pull - balance.lag_gain * self.lag

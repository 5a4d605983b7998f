"""Two things that a walker's controller does on terrain, from its IMU alone: it keeps its heading, and it leans.

A command is a speed forwards and to the left, and a turning rate. Each array has a row for each robot of a batch.
"""

from typing import ClassVar

import numpy as np

from ppo.base import Array
from ppo.robots.task.smoothing import share_in_a_step
from ppo.robots.walk.commands import STILL, TURN
from ppo.robots.walk.gait import Gait
from ppo.robots.walk.guide import OVERSTRIDE, Guide

USUAL_STEERING = 1.5
MOST_STRAYING = 1.5
"""The most radians that a robot makes up for. If it is turned farther, it keeps the rest."""
LEANING_STRIDES = 1.2
"""The time constant with which the guide leans, in strides. If it followed each sway, it would rock the robot over."""


class Helm:
    """Each step that a foot catches turns a robot a little. This steers it back, by `gain` rad/s for each radian."""

    remembered: ClassVar[tuple[str, ...]] = ("straying",)

    def __init__(self, robots: int, *, gain: float, top_turn: float, dt: float) -> None:
        self.gain = gain
        self._top_turn = top_turn
        self._dt = dt
        self.straying = np.zeros(robots)
        """The radians by which each robot has turned less to the left than it was told to."""

    def clear(self, rows: Array) -> None:
        """Begin an episode in these rows."""
        self.straying[rows] = 0

    def steered(self, command: Array, turning: Array) -> Array:
        """The command with the turn back, after a step of `turning` about the world's z. One that is to stand stays."""
        straying = self.straying + self._dt * (command[:, TURN] - turning)
        is_to_move = np.abs(command).max(axis=1) > STILL
        self.straying = straying.clip(-MOST_STRAYING, MOST_STRAYING) * is_to_move
        steered = command.copy()
        steered[:, TURN] = (command[:, TURN] + self.gain * self.straying).clip(-self._top_turn, self._top_turn)
        return steered


class Leaning:
    """On a slope the guide moves the feet downhill, so that they stay under the hips.

    `plumb` is the command whose stride would be as long as they are moved, for a base that is tilted by a radian.
    """

    remembered: ClassVar[tuple[str, ...]] = ("slow_up",)

    def __init__(self, robots: int, guide: Guide, *, plumb: float, frequency: float, dt: float) -> None:
        self.plumb = plumb
        self.following = share_in_a_step(dt, LEANING_STRIDES / frequency)
        self._stride = guide.stride
        self.slow_up = np.zeros((robots, 2))
        """The x and y of the way up as each IMU shows it, after a filter."""

    @property
    def offsets(self) -> Array:
        """How far each target is moved, [robots, joints]."""
        return -self.plumb * self.slow_up @ self._stride[:2]

    def clear(self, rows: Array) -> None:
        """Begin an episode in these rows."""
        self.slow_up[rows] = 0

    def follow(self, up: Array) -> None:
        """Take in the IMUs' readings, [robots, 3]."""
        self.slow_up += self.following * (up[:, :2] - self.slow_up)


def usual_plumb(gait: Gait) -> float:
    """The `plumb` with which a robot's legs hang straight down."""
    return round(gait.height * 4 * gait.frequency / OVERSTRIDE, 3)

"""What a controller asks of its task's rule, and the checks that the rules share.

The moved joints are those that the policy drives. A term is one named part of the network's input.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ppo.base import Array
from ppo.tools.hardware.design import LARGEST_TURNING, UP_LENGTHS, Design


class Sensors(NamedTuple):
    """One step's readings. A controller ignores what its task or its design does not read."""

    angles: Array
    speeds: Array
    turning: Array
    """The gyroscope's rad/s about the base's axes, [3]."""
    up: Array
    """The world's z axis in the base's frame, [3]."""
    scan: Array = np.zeros(0)
    """The ground's height at each of a walker's scan points, less the base's."""
    object_place: Array = np.zeros(0)
    object_turn: Array = np.zeros(0)
    """Where the middle of a lifter's object is, [3], and its quaternion, with w first."""


class Rule(ABC):
    """One task's part of a controller. `targets` are always the moved joints' last ones."""

    eases_moved_joints = True
    """Whether the start takes the moved joints into the pose. If not, they wait where they are."""

    def __init__(self, design: Design) -> None:
        self.dt = design.dt
        self.moved = slice(design.joints.moved)
        self.pose = design.joints.pose[self.moved]
        self.action_scale = design.joints.action_scale[self.moved]

    @abstractmethod
    def are_sound(self, sensors: Sensors, goal: Array) -> bool:
        """Whether the goal, and the readings that are not the joints', are within their ranges."""

    def has_fallen(self, sensors: Sensors) -> bool:
        """Whether the controller should give up."""
        return False

    @abstractmethod
    def take_goal(self, sensors: Sensors, targets: Array, goal: Array) -> None:
        """Begin a step in which the network is in control."""

    @abstractmethod
    def terms(self, sensors: Sensors, targets: Array) -> dict[str, Array]:
        """The task's own observations, by name."""

    @abstractmethod
    def next_targets(self, sensors: Sensors, targets: Array, action: Array) -> Array:
        """The moved joints' next targets, before their limits."""


def is_imu_sound(sensors: Sensors) -> bool:
    """Whether `up` is about a unit vector, and `turning` is within a gyroscope's range."""
    shortest, longest = UP_LENGTHS
    return shortest <= math.hypot(*sensors.up) <= longest and are_within(sensors.turning, LARGEST_TURNING)


def are_within(values: Array, largest: float) -> bool:
    """Whether no value is further from 0 than `largest`. For so few, plain Python is quicker than NumPy."""
    return all(-largest <= value <= largest for value in values.tolist())


def clip(values: Array, low: Array | float, high: Array | float) -> Array:
    """The same as `np.clip`, which is slower on small arrays."""
    return np.minimum(np.maximum(values, low), high)

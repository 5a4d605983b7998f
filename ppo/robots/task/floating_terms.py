"""The terms of any task whose robot has an IMU on a floating base.

`robots` is the batch, and each result has a row for each robot. `rows` are the numbers of those that are being reset.
"""

import numpy as np

from ppo.base import Array
from ppo.robots.geometry.rotations import matrices_of
from ppo.robots.geometry.vectors import lengths
from ppo.robots.task.floating import FloatingTask

# What the robot's own sensors show. These docstrings are stored with each policy, as the meaning of its inputs.


def turning(robots: FloatingTask) -> Array:
    """The gyroscope: rad/s about the base's x, y and z."""
    return np.matvec(robots.imu_turns, robots.spin)


def up(robots: FloatingTask) -> Array:
    """The world's z axis in the base's frame: (0, 0, 1) when level."""
    return np.matvec(robots.imu_turns, robots.up)


# What only the critic sees. A docstring would be stored too, so this has a comment.


def velocity(robots: FloatingTask) -> Array:
    # The base's velocity in its own frame, in m/s.
    return robots.velocity


# Randomisations


def imu(robots: FloatingTask, rows: Array, radians: float) -> None:
    """Mount the IMU turned by up to about this much around each axis."""
    half_turns = robots.np_random.uniform(-radians, radians, (len(rows), 3)) / 2
    quats = np.column_stack([np.ones(len(rows)), half_turns])
    robots.imu_turns[rows] = matrices_of(quats / lengths(quats)[:, None])

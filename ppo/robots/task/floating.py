"""The base of a task whose robot is free to move about, and has an IMU.

Each array has a row for each robot, and `rows` are the numbers of some robots. The base is the robot's first link.
"""

from typing import ClassVar

import numpy as np

from ppo.base import Array
from ppo.robots.geometry.rotations import matrices_of
from ppo.robots.geometry.vectors import Z
from ppo.robots.task.hooks import TaskWithHooks


class FloatingTask(TaskWithHooks):
    """A batch of robots whose bases are fixed to nothing."""

    remembered: ClassVar[tuple[str, ...]] = ("imu_turns",)

    def prepare(self) -> None:
        """Find the base in the scene."""
        self.base = self.scene.free_body(self.scene.robot.base)
        self.imu_turns = np.zeros((self.num_envs, 3, 3))
        """The matrix that takes a vector from each base's frame to its IMU's, which may be mounted a little off."""

    def before_randomising(self, rows: Array) -> None:
        """Mount these robots' IMUs straight."""
        self.imu_turns[rows] = np.eye(3)

    def sense(self, restarted: Array) -> None:
        """Set `up`, `velocity` and `spin`, each [robots, 3] in the base's frame."""
        super().sense(restarted)
        qvel = self.engine.qvel
        rotations = matrices_of(self.engine.qpos[:, self.base.orientation])
        # A rotation's columns are the base's axes in the world, so its last row is the world's z in the base's frame.
        self.up = rotations[:, Z]
        self.velocity = np.vecmat(qvel[:, self.base.velocity], rotations)
        self.spin = qvel[:, self.base.spin]

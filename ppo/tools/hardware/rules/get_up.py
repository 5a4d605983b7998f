"""The rule of a robot that gets up."""

import math

from ppo.base import Array
from ppo.tools.hardware.design import Design
from ppo.tools.hardware.rules.rule import Rule, Sensors, are_within, clip, is_imu_sound
from ppo.tools.hardware.tasks import Rising


class RisersRule(Rule):
    """There is no goal."""

    eases_moved_joints = False  # The straight way into the pose may lead through the ground.

    def __init__(self, design: Design, rising: Rising) -> None:
        super().__init__(design)
        self._rising = rising
        self._radian = design.joints.radian[self.moved]
        self._reads_angles = design.reads_angles

    def are_sound(self, sensors: Sensors, goal: Array) -> bool:
        """Whether the IMU is."""
        return is_imu_sound(sensors)

    def take_goal(self, sensors: Sensors, targets: Array, goal: Array) -> None:
        """Ignore it."""

    def terms(self, sensors: Sensors, targets: Array) -> dict[str, Array]:
        """The IMU's readings, and the targets less the pose."""
        return {"turning": sensors.turning, "up": sensors.up, "targets": targets - self.pose}

    def next_targets(self, sensors: Sensors, targets: Array, action: Array) -> Array:
        """Towards the pose plus the action, no faster than the pace. A robot that is nearly up ignores the action."""
        wanted = self.pose if self._is_nearly_up(sensors, targets) else self.pose + self.action_scale * action
        largest_move = self.dt * self._rising.pace
        return targets + clip(self._rising.following * (wanted - targets), -largest_move, largest_move)

    def _is_nearly_up(self, sensors: Sensors, targets: Array) -> bool:
        if sensors.up[2] <= math.cos(self._rising.nearly_level) or not self._are_nearly_in_pose(targets):
            return False
        return not self._reads_angles or self._are_nearly_in_pose(sensors.angles[self.moved])

    def _are_nearly_in_pose(self, angles: Array) -> bool:
        return are_within((angles - self.pose) / self._radian, self._rising.nearly_in_pose)

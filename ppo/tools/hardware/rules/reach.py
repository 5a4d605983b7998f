"""An arm's rule. Its target is the place for the hand, while `targets` are the angles that the motors pull towards."""

import math

import numpy as np

from ppo.base import Array
from ppo.tools.hardware.design import FARTHEST_TARGET, Design, Reaching
from ppo.tools.hardware.kinematics import locate_hand
from ppo.tools.hardware.rules.rule import Rule, Sensors, are_within, clip


class ArmsRule(Rule):
    """The goal is the place for the hand."""

    def __init__(self, design: Design, arm: Reaching) -> None:
        super().__init__(design)
        self._arm = arm
        self._target = np.zeros(3)

    def are_sound(self, sensors: Sensors, goal: Array) -> bool:
        """Whether the target is anywhere near the shoulder, which is the first joint of the chain."""
        return are_within(goal - self._arm.chain[0].place, FARTHEST_TARGET * self._arm.reach)

    def take_goal(self, goal: Array) -> None:
        """Head for this target from now on."""
        self._target = goal

    def terms(self, sensors: Sensors, targets: Array) -> dict[str, Array]:
        """`gap` points from the hand to the target, and is under 1 long. `leverage` is how much each joint closes it.

        `way` is how far each joint is from the atlas's pose for the target, and fades out with the gap.
        """
        arm = self._arm
        target = self._target
        angles = sensors.angles[self.moved]
        hand, motions = locate_hand(arm, angles - self.pose)
        gap = (target - hand) / (math.dist(target, hand) + arm.gap_scale * arm.reach)
        nearest = np.linalg.norm(arm.atlas_places - target, axis=1).argmin()
        return {
            "target": target,
            "hand": hand,
            "gap": gap,
            "leverage": motions @ gap / arm.reach,
            "way": (arm.atlas_poses[nearest] - angles) * math.hypot(*gap),
            "lag": targets - angles,
        }

    def next_targets(self, sensors: Sensors, targets: Array, action: Array) -> Array:
        """An action is a speed for each target, which may get only a little ahead of its joint."""
        angles = sensors.angles[self.moved]
        largest_gap = self._arm.lead * self.action_scale
        wanted = targets + self.dt * self.action_scale * action
        return clip(wanted, angles - largest_gap, angles + largest_gap)

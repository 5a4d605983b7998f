"""An arm's rule. Its target is the place for the hand, while `targets` are the angles that the motors pull towards."""

import math

import numpy as np

from ppo.base import Array
from ppo.tools.hardware.design import FARTHEST_TARGET, Design
from ppo.tools.hardware.kinematics import locate_hand
from ppo.tools.hardware.rules.rule import Rule, Sensors, are_within, clip
from ppo.tools.hardware.tasks import Arm, Reaching


class ArmsRule(Rule):
    """What any arm's rule has. The goal is a place."""

    def __init__(self, design: Design, arm: Arm) -> None:
        super().__init__(design)
        self.arm = arm
        self.target = np.zeros(3)

    def is_near_shoulder(self, place: Array) -> bool:
        """Whether a place is anywhere near the shoulder, which is the first joint of the chain."""
        return are_within(place - self.arm.chain[0].place, FARTHEST_TARGET * self.arm.reach)

    def nearest_in_atlas(self, place: Array) -> int:
        """The number of the atlas's place that is nearest to this one."""
        return int(np.linalg.norm(self.arm.atlas_places - place, axis=1).argmin())

    def next_targets(self, sensors: Sensors, targets: Array, action: Array) -> Array:
        """An action is a speed for each target, which may get only a little ahead of its joint."""
        angles = sensors.angles[self.moved]
        largest_gap = self.arm.lead * self.action_scale
        wanted = targets + self.dt * self.action_scale * action
        return clip(wanted, angles - largest_gap, angles + largest_gap)


class ReachersRule(ArmsRule):
    """The goal is the place for the hand."""

    def __init__(self, design: Design, reaching: Reaching) -> None:
        super().__init__(design, reaching.arm)
        self._gap_scale = reaching.gap_scale

    def are_sound(self, sensors: Sensors, goal: Array) -> bool:
        """Whether the target is anywhere near."""
        return self.is_near_shoulder(goal)

    def take_goal(self, sensors: Sensors, targets: Array, goal: Array) -> None:
        """Head for this target from now on."""
        self.target = goal

    def terms(self, sensors: Sensors, targets: Array) -> dict[str, Array]:
        """`gap` points from the hand to the target, and is under 1 long. `leverage` is how much each joint closes it.

        `way` is how far each joint is from the atlas's pose for the target, and fades out with the gap.
        """
        arm = self.arm
        target = self.target
        angles = sensors.angles[self.moved]
        hand = locate_hand(arm, angles - self.pose)
        gap = (target - hand.place) / (math.dist(target, hand.place) + self._gap_scale * arm.reach)
        leverage = np.zeros(len(angles))
        leverage[[joint.number for joint in arm.chain]] = hand.motions @ gap / arm.reach
        return {
            "target": target,
            "hand": hand.place,
            "gap": gap,
            "leverage": leverage,
            "way": (arm.atlas_poses[self.nearest_in_atlas(target)] - angles) * math.hypot(*gap),
            "lag": targets - angles,
        }

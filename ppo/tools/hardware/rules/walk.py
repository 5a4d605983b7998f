"""A walker's rule. The guide is a plain stride that its actions are added to."""

import math

import numpy as np

from ppo.base import Array
from ppo.tools.hardware.design import LARGEST_COMMAND, Design, Guide, Walking
from ppo.tools.hardware.rules.rule import Rule, Sensors, are_within, clip, is_imu_sound


class WalkersRule(Rule):
    """The goal is a command."""

    def __init__(self, design: Design, walking: Walking) -> None:
        super().__init__(design)
        self._walking = walking
        self._command = np.zeros(3)
        """The command after its filter."""
        self._cycle = 0.0
        """How far through its stride the walker is, from 0 to 1."""
        self._has_begun = False

    def are_sound(self, sensors: Sensors, goal: Array) -> bool:
        """Whether the IMU and the command are."""
        return is_imu_sound(sensors) and are_within(goal, LARGEST_COMMAND)

    def has_fallen(self, sensors: Sensors) -> bool:
        """Whether it has tilted too far. The z of `up` is the cosine of its tilt."""
        return bool(sensors.up[2] < math.cos(self._walking.fallen_tilt))

    def take_goal(self, goal: Array) -> None:
        """Clip the command, and take it through its filter."""
        top = self._walking.commands
        share = self._walking.command_following
        self._command = (1 - share) * self._command + share * clip(goal, -top, top)

    def terms(self, sensors: Sensors, targets: Array) -> dict[str, Array]:
        """The clock shows the place in the stride, and is 0 if the walker is to stand."""
        clock = np.zeros(2)
        if not self._is_to_stand():
            clock = np.array([math.sin(math.tau * self._cycle), math.cos(math.tau * self._cycle)])
        return {"turning": sensors.turning, "up": sensors.up, "command": self._command, "clock": clock}

    def next_targets(self, sensors: Sensors, targets: Array, action: Array) -> Array:
        """Part of the way to the pose, plus the guide, plus the action. The clock goes on."""
        walking = self._walking
        wanted = self.pose + self.action_scale * action
        following = walking.following_at_rest
        if not self._is_to_stand():
            following = walking.following
            wanted += _guides_offsets(walking.guide, command=self._command, cycle=self._cycle)
        # As in training, the first step goes from the pose, even if there was no time to ease into it.
        last = targets if self._has_begun else self.pose
        self._has_begun = True
        self._cycle = (self._cycle + self.dt * walking.frequency) % 1
        return last + following * (wanted - last)

    def _is_to_stand(self) -> bool:
        return are_within(self._command, self._walking.still)


def _guides_offsets(guide: Guide, *, command: Array, cycle: float) -> Array:
    """How far the guide moves each target from the pose. A foot swings in the first half of its own cycle."""
    own_cycle = (cycle - guide.phases) % 1
    angle = math.tau * own_cycle
    wave = np.sin(angle)
    # From -1 to 1. A foot swings ahead smoothly, and goes back at the steady speed of the ground.
    ahead = np.where(own_cycle < 0.5, -np.cos(angle), 3 - 4 * own_cycle)
    up_and_down = guide.lift * np.maximum(wave, 0) + guide.bear * clip(-2 * wave, -1, 1)
    return guide.shift + up_and_down + (command @ guide.stride) * ahead

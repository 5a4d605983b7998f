"""A walker's rule. The guide is a plain stride that its actions are added to."""

import math

import numpy as np

from ppo.base import Array
from ppo.tools.hardware.design import LARGEST_COMMAND, LARGEST_HEIGHT, Design
from ppo.tools.hardware.rules.balance import Balancer
from ppo.tools.hardware.rules.rule import Rule, Sensors, are_within, clip, is_imu_sound
from ppo.tools.hardware.tasks import Guide, Walking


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
        self._straying = 0.0
        """The radians by which it has turned less to the left than it was told to."""
        self._slow_up = np.zeros(3)
        self._balancer = Balancer(walking.balance, design.dt) if walking.balance else None
        self._reads_angles = design.reads_angles

    def are_sound(self, sensors: Sensors, goal: Array) -> bool:
        """Whether the IMU and the command are, and any scan."""
        is_scan_sound = self._walking.scan is None or are_within(sensors.scan, LARGEST_HEIGHT)
        return is_scan_sound and is_imu_sound(sensors) and are_within(goal, LARGEST_COMMAND)

    def has_fallen(self, sensors: Sensors) -> bool:
        """Whether it has tilted too far. The z of `up` is the cosine of its tilt."""
        return bool(sensors.up[2] < math.cos(self._walking.fallen_tilt))

    def take_goal(self, sensors: Sensors, targets: Array, goal: Array) -> None:
        """Clip the command, steer it back to its heading, and filter it. Bring the guide up to date."""
        walking = self._walking
        top = walking.commands
        command = clip(goal, -top, top)
        straying = self._straying + self.dt * (command[2] - sensors.turning @ sensors.up)
        most = 0 if are_within(command, walking.still) else walking.most_straying
        self._straying = min(max(straying, -most), most)
        command[2] += walking.steering * self._straying
        share = walking.command_following
        self._command = (1 - share) * self._command + share * clip(command, -top, top)

        self._slow_up += walking.lean_following * (sensors.up - self._slow_up)
        if self._balancer:
            forwards = walking.guide.stride[0]
            speed, true_speed = np.array([targets, sensors.speeds[self.moved]]) @ forwards / (forwards @ forwards)
            self._balancer.update(sensors, speed=speed, true_speed=true_speed, wanted_speed=self._command[0])

    def terms(self, sensors: Sensors, targets: Array) -> dict[str, Array]:
        """The clock shows the place in the stride, and is 0 if the walker is to stand."""
        clock = np.zeros(2)
        if not self._is_to_stand():
            clock = np.array([math.sin(math.tau * self._cycle), math.cos(math.tau * self._cycle)])
        terms = {"turning": sensors.turning, "up": sensors.up, "command": self._command, "clock": clock}
        scan = self._walking.scan
        if scan:
            terms["scan"] = clip(sensors.scan + scan.base_height, -scan.farthest, scan.farthest)
        balancer = self._balancer
        if balancer:
            terms["balance"] = np.array([balancer.trim, balancer.acceleration, balancer.speed, balancer.lag])
        if self._reads_angles:
            terms["lag"] = (targets if self._has_begun else self.pose) - sensors.angles[self.moved]
        return terms

    def next_targets(self, sensors: Sensors, targets: Array, action: Array) -> Array:
        """Part of the way to the pose, plus the guide, plus the action. The clock goes on."""
        walking = self._walking
        # As in training, the first step goes from the pose, even if there was no time to ease into it.
        last = targets if self._has_begun else self.pose
        wanted = self.pose + self._guided() + self.action_scale * action
        following = walking.following_at_rest if self._is_to_stand() else walking.following
        self._has_begun = True
        self._cycle = (self._cycle + self.dt * walking.frequency) % 1
        return last + following * (wanted - last)

    def _guided(self) -> Array:
        """How far the guide moves each target from the pose."""
        walking = self._walking
        stride = walking.guide.stride
        command = self._command * (not self._is_to_stand())
        if self._balancer:  # It cannot simply take up its speed.
            command[0] = self._balancer.speed + self.dt * self._balancer.acceleration / walking.following
        if walking.rolls:
            return command @ stride

        leaning = -walking.plumb * self._slow_up[:2] @ stride[:2]
        if self._is_to_stand():
            return leaning
        return leaning + _guides_offsets(walking.guide, command=command, cycle=self._cycle)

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

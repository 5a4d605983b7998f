"""The whole controller in Python: sensors in, motors' targets out. `c/controller.c` is the same, step for step.

A `Design` has the controller's numbers. Its joints are first the `moved` ones, which the policy drives, and then those
that are held in the pose, in which the robot rests. The network is called once in `hold` steps. A term is one named
part of the network's input. What differs from task to task is in `rules/`.
"""

from enum import Enum
from typing import Protocol

import numpy as np

from ppo.base import Array
from ppo.tools.hardware.design import LARGEST_SPEED, Design
from ppo.tools.hardware.rules import Sensors, rule_of
from ppo.tools.hardware.rules.rule import are_within, clip


class Network(Protocol):
    """A policy that takes its observation flat, as the exported network does."""

    def reset(self) -> None:
        """Forget the episode so far."""

    def act(self, observation: Array) -> Array:
        """The action for one observation."""


class Status(Enum):
    """What a controller is doing. The last three are cut-outs, which last until it is started again."""

    EASING = 0
    RUNNING = 1
    FELL = 2
    BAD_READING = 3
    BAD_ACTION = 4

    @property
    def is_cut_out(self) -> bool:
        """Whether the controller has stopped moving the robot."""
        return self not in (Status.EASING, Status.RUNNING)


class Controller:
    """A controller that has just been started. It first eases the joints into the pose, over `ease_seconds`."""

    def __init__(self, design: Design, network: Network, ease_seconds: float = 0.0) -> None:
        self._design = design
        self._rule = rule_of(design)
        self._network = network
        network.reset()
        self.status = Status.EASING
        self._targets = design.joints.pose.copy()
        """The targets as training had them, which may be past the joints' limits."""
        self._reads_angles = design.reads_angles
        self._reads_speeds = design.reads_speeds
        self._has_wheels = bool(design.joints.is_wheel.any())
        self._lowest_reading = design.joints.lowest_reading
        self._highest_reading = design.joints.highest_reading
        self._ease_steps = round(ease_seconds / design.dt)
        self._eased_steps = 0
        self._first_angles: Array | None = None
        """Where the joints were at the first sound reading, from which they are eased. Unread, it is the pose."""
        self._steps_held = 0
        """The steps since the network was called, which go back to 0 when it is due."""
        self._action = np.zeros(design.joints.moved)
        self._input_size = sum(term.size for term in design.terms)

    @property
    def targets(self) -> Array:
        """The angle that each motor is to pull towards, [joints], within its limits. A wheel's is a speed."""
        joints = self._design.joints
        return clip(self._targets, joints.low, joints.high)

    def step(self, sensors: Sensors, goal: Array) -> Status:
        """Bring `targets` up to date. The [3] `goal` is a walker's command, or the place for an arm's hand."""
        if self.status.is_cut_out:
            return self.status
        if self._has_wheels:
            sensors = sensors._replace(angles=np.where(self._design.joints.is_wheel, 0, sensors.angles))
        if not self._are_sound(sensors, goal):
            self.status = Status.BAD_READING
            return self.status

        joints = self._design.joints
        if self._first_angles is None:
            self._first_angles = clip(sensors.angles, joints.low, joints.high) if self._reads_angles else joints.pose
            self._targets = self._first_angles
        if self._rule.has_fallen(sensors):
            self.status = Status.FELL
        elif self._eased_steps < self._ease_steps:
            self._ease(self._first_angles)
        else:
            self.status = self._run(sensors, goal)
        return self.status

    def _are_sound(self, sensors: Sensors, goal: Array) -> bool:
        """Whether every reading that is needed is within its range. A NaN is within none."""
        if self._reads_angles:
            are_angles_sound = (sensors.angles >= self._lowest_reading) & (sensors.angles <= self._highest_reading)
            if not are_angles_sound.all():
                return False
        if self._reads_speeds and not are_within(sensors.speeds, LARGEST_SPEED):
            return False
        return self._rule.are_sound(sensors, goal)

    def _ease(self, first_angles: Array) -> None:
        """Move the targets one step along a curve from the first angles to the pose, which starts and ends at rest."""
        self._eased_steps += 1
        time = self._eased_steps / self._ease_steps
        share = time * time * (3 - 2 * time)
        joints = self._design.joints
        self._targets = first_angles + share * (joints.pose - first_angles)
        if not self._rule.eases_moved_joints:
            self._targets[: joints.moved] = first_angles[: joints.moved]

    def _run(self, sensors: Sensors, goal: Array) -> Status:
        """Call the network if it is due, and move the targets by its action."""
        design = self._design
        self._rule.take_goal(sensors, self._targets[: design.joints.moved], goal)
        if self._steps_held == 0:
            action = self._network.act(self._observe(sensors))
            if not np.isfinite(action).all():
                return Status.BAD_ACTION
            self._action = clip(action, -1, 1)
        self._steps_held = (self._steps_held + 1) % design.hold

        joints = design.joints
        moved = slice(joints.moved)
        targets = joints.pose.copy()
        targets[moved] = self._rule.next_targets(sensors, self._targets[moved], self._action)
        self._targets = clip(targets, joints.lowest_target, joints.highest_target)
        return Status.RUNNING

    def _observe(self, sensors: Sensors) -> Array:
        """The network's input."""
        design = self._design
        moved = slice(design.joints.moved)
        values = {"last_action": self._action} | self._rule.terms(sensors, self._targets[moved])
        if self._reads_angles:
            values["joint_angles"] = sensors.angles[moved] - design.joints.pose[moved]
        if self._reads_speeds:
            values["joint_speeds"] = sensors.speeds[moved]

        observation = np.zeros(self._input_size, np.float32)
        for term in design.terms:
            observation[term.start : term.start + term.size] = values[term.name]
        return observation

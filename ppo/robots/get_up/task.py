"""A batch of fallen robots, and the arrays that their terms read.

Each array has a row for each robot, and `rows` are the numbers of some robots. The pose is the joints' angles at rest.
"""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy import Robot
from ppo.robots.geometry.vectors import Z, lengths
from ppo.robots.get_up.falls import drop_height, fallen_ranges, throw_down
from ppo.robots.get_up.settings import GetUpSettings
from ppo.robots.get_up.terms import TERMS
from ppo.robots.scenes.collisions import CONTACTS, SELF_CONTACTS, add_self_contact_sensor
from ppo.robots.settings import by_joint
from ppo.robots.task import Report
from ppo.robots.task.floating_terms import up
from ppo.robots.task.legged import LeggedTask
from ppo.robots.task.settings import refuse_options
from ppo.robots.task.smoothing import share_in_a_step

SECONDS_TO_STAND = 5.0
"""An episode is a success if the robot stands from this time to the end."""

FARTHEST_SWING = np.pi
"""The most radians by which an action of 1 moves a target from the pose. Usually a limit comes first.

With less, a robot whose joints have no limits does not find out that its legs can push on the ground behind its back.
"""
SPEED_IN_USE = 0.5
"""The share of its motor's speed with no load at which a target may move."""
RADIANS_A_SWING_TIME = 0.55
"""The most that a target moves in `Stance.swing_time`, however fast its motor. Faster legs would throw the robot."""

NEARLY_LEVEL = 0.3
NEARLY_IN_POSE = 0.35
"""Within that many radians of level, and with every joint within this many of the pose, a robot is nearly up."""

STANDING_TILT = 0.2
STANDING_ANGLES = 0.3
STANDING_HEIGHT = 0.8
STANDING_SPIN = 1.0
"""A robot stands if it is within these of level and of the pose, at this share of its height, and under these rad/s."""


class GetUp(LeggedTask):
    """A batch of legged robots, each of which starts on the ground. `kwargs` are the `GetUpSettings`.

    An action says where each motor's target should go, and the target moves there no faster than its `pace`. Once a
    robot is nearly up, its targets go to the pose whatever the action, so that it stands without a tremor.
    """

    episode_steps = 350
    usual_terms = TERMS
    settings_class = GetUpSettings
    settings: GetUpSettings
    remembered = ("is_nearly_up", "steps_standing")

    @staticmethod
    def usual_action_scale(robot: Robot, joints: list[str]) -> Array:
        """Far enough that an action can bring each joint to either of its limits."""
        to_farther_limit = np.abs(robot.limits(joints) - robot.angles(joints)).max(axis=0)
        return np.minimum(to_farther_limit, FARTHEST_SWING * robot.radians(joints))

    def furnish(self, spec: mujoco.MjSpec) -> None:
        """Refuse a robot that could not get up, and add the sensor for its tangles."""
        if self.stance.is_biped:
            raise InputError("GetUp-v0 needs a robot that stands without balancing, on three feet or more.")
        if not self.settings.collisions:
            raise InputError("a robot gets up by pushing on the ground with any link. Leave ENV_KWARGS.collisions on.")
        if self.settings.engine != "mujoco":
            raise InputError("GetUp-v0 reads MuJoCo's contacts, and runs on no other physics. Leave out its engine.")
        add_self_contact_sensor(self.robot)

    def prepare(self) -> None:
        """Work out how the targets move and how the robot may fall, and make the task's own arrays."""
        super().prepare()
        gentle_pace = RADIANS_A_SWING_TIME / self.stance.swing_time * self.radian
        usual_pace = np.minimum(SPEED_IN_USE * self.motors.top_speed, gentle_pace)
        self.pace = by_joint(self.settings.pace, defaults=usual_pace, joints=self.joints, setting="pace")
        """The most rad/s of each motor's target."""
        if not self.pace.all():
            raise InputError("ENV_KWARGS.pace is 0 for a joint, which then could not move. Raise it.")
        self.following = share_in_a_step(self.dt, self.settings.smoothing)
        """The share of the way to what is wanted that a target goes in one step, unless that is too fast."""

        self._fallen_ranges = fallen_ranges(self)
        self._drop_height = drop_height(self.robot)

        self.reads_angles = "joint_angles" in self.terms.observations
        """Whether the controller knows where the joints are. If not, it goes by their targets alone."""
        self.is_nearly_up = np.zeros(self.num_envs, bool)
        """Whether each robot's controller takes it to be level and near its pose."""
        self.steps_standing = np.zeros(self.num_envs, int)
        """For how many steps in a row each robot has stood."""
        counts = self.engine.bind("sensordata")
        self._contacts = counts[:, self.model.sensor(CONTACTS).adr[0]]
        self._self_contacts = counts[:, self.model.sensor(SELF_CONTACTS).adr[0]]

    def before_randomising(self, rows: Array) -> None:
        """Forget that these robots stood."""
        super().before_randomising(rows)
        self.steps_standing[rows] = 0

    def place(self, rows: Array, options: Mapping[str, Any]) -> None:
        """Throw these robots to the ground, or stand them on it if the option "standing" is true."""
        refuse_options(options, but="standing")
        if options.get("standing"):
            super().place(rows, options)
            return
        throw_down(self, rows, ranges=self._fallen_ranges, height=self._drop_height)
        if self.reads_angles:
            readings = self.scene.robot.angles.read(self.engine.qpos)[rows] + self.zero_errors[rows]
            self.targets[rows] = readings.clip(*self.limits)

    def drive(self, action: Array) -> None:
        """Move each target towards the pose plus the action, at no more than its pace."""
        wanted = self.pose + self.action_scale * action * ~self.is_nearly_up[:, None]
        largest_move = self.dt * self.pace
        move = np.clip(self.following * (wanted - self.targets), -largest_move, largest_move)
        self.targets = np.clip(self.targets + move, *self.target_limits)

    def sense(self, restarted: Array) -> None:
        """Measure how near each robot is to standing."""
        super().sense(restarted)
        self.touches_itself = self._self_contacts > 0
        self.is_in_the_air = self._contacts == self._self_contacts
        self.is_standing = (
            (self.tilt < STANDING_TILT)
            & (self._farthest_from_pose(self.angles) < STANDING_ANGLES)
            & (self.base_height > STANDING_HEIGHT * self.stance.hip_height)
            & (lengths(self.spin) < STANDING_SPIN)
            & ~self.is_colliding
        )

    def report(self) -> Report:
        """Report who stands, and who has since the time by which all should."""
        self.steps_standing = (self.steps_standing + 1) * self.is_standing
        seconds_to_stand = (self.age - self.steps_standing) * self.dt
        is_success = self.is_standing & (seconds_to_stand <= SECONDS_TO_STAND)
        return Report({"standing": self.is_standing.astype(float), "tilt": self.tilt}, is_success)

    def before_observing(self) -> None:
        """Decide, from what a controller can know, which robots are nearly up."""
        off_pose = self._farthest_from_pose(self.targets)
        if self.reads_angles:
            off_pose = np.maximum(off_pose, self._farthest_from_pose(self.angles + self.zero_errors))
        self.is_nearly_up = (up(self)[:, Z] > np.cos(NEARLY_LEVEL)) & (off_pose < NEARLY_IN_POSE)

    def _farthest_from_pose(self, angles: Array) -> Array:
        """The most radians by which any of each robot's joints is off the pose, [robots] from [robots, joints]."""
        return (np.abs(angles - self.pose) / self.radian).max(axis=1)

"""The base of a task for a robot that stands on its legs, on flat ground.

Each array has a row for each robot, and `rows` are the numbers of some robots. The pose is the joints' angles at rest.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ppo.base import Array
from ppo.robots.anatomy import LegSettings, Robot, assign_joints, posed_robot
from ppo.robots.anatomy.stance import leg_links, stand_up
from ppo.robots.controller import TaskPart
from ppo.robots.geometry.vectors import Z
from ppo.robots.motors.legs import ACTION_SCALE, fit_leg_motors
from ppo.robots.scenes.collisions import let_feet_touch_ground
from ppo.robots.settings import Origin
from ppo.robots.task.controller import imu_entry
from ppo.robots.task.floating import FloatingTask
from ppo.robots.task.motor_terms import with_motors_varied
from ppo.robots.task.sensing import with_joints_as_sensed
from ppo.robots.task.settings import Settings


class LeggedSettings(LegSettings, Settings):
    """The `ENV_KWARGS` of any legged robot."""


class LeggedTask(FloatingTask):
    """A batch of legged robots. An action says how far each motor's target is from the pose."""

    dt = 0.02
    longest_substep = 0.005
    episode_steps = 500
    settings_class: ClassVar[type[LeggedSettings]] = LeggedSettings
    """What reads the `kwargs`."""
    settings: LeggedSettings

    def __init__(
        self, num_envs: int = 1, max_episode_steps: int | None = None, is_drawn: bool = False, **kwargs: Any
    ) -> None:
        settings = self.settings_class.read(kwargs)
        robot = posed_robot(settings, is_mobile=True, is_drawn=is_drawn)
        self.stance = stand_up(robot, settings.feet)
        self.foot_names = [robot.link_name(foot.link) for foot in self.stance.feet]
        joints = assign_joints(robot, leg_links(robot, self.stance), order=settings.joints)
        actuation = fit_leg_motors(robot, joints, self.stance, settings, self.usual_action_scale(robot, joints.moved))
        terms = with_motors_varied(self.usual_terms, actuation)
        self.usual_terms = with_joints_as_sensed(terms, actuation, settings)

        let_feet_touch_ground(robot, self.stance.feet)
        super().__init__(
            settings, robot, actuation, num_envs=num_envs, max_episode_steps=max_episode_steps, is_drawn=is_drawn
        )

    @staticmethod
    def usual_action_scale(robot: Robot, joints: list[str]) -> Array:
        """How far an action of 1 moves each of these joints' targets, unless the user says."""
        return ACTION_SCALE * robot.radians(joints)

    def place(self, rows: Array, options: Mapping[str, Any]) -> None:
        """Stand these robots on the ground."""
        self.engine.qpos[:, self.base.position][rows, Z] = self.stance.base_above_ground

    def drive(self, action: Array) -> None:
        """Set each target to the pose plus the action."""
        self.targets = np.clip(self.pose + self.action_scale * action, *self.target_limits)

    def sense(self, restarted: Array) -> None:
        """Measure each robot's tilt and height."""
        super().sense(restarted)
        self.tilt = np.arccos(self.up[:, Z].clip(-1, 1))
        """The radians from level, which are pi on the back."""
        position = self.engine.qpos[:, self.base.position]
        hips_above_base = self.stance.hip_height - self.stance.base_above_ground
        self.base_height = position[:, Z] + hips_above_base * self.up[:, Z]
        """The hips' height above the ground."""

    def driving(self) -> TaskPart:
        """The rule for the targets, the IMU, the way that the robot faces and its feet."""
        origins = {"forward": self.robot.facing.origin, "feet": self.settings.origin_of("feet")}
        return TaskPart(
            entries={"target": "pose + action_scale * action, within the target limits", "imu": imu_entry(self)},
            arguments={"forward": self.robot.facing.direction, "feet": self.foot_names},
            guessed=[name for name, origin in origins.items() if origin is Origin.GUESS],
        )

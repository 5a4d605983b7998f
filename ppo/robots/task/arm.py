"""The base of a task for an arm that stands on a table.

Each array has a row for each arm, and `rows` are the numbers of some arms. `targets` are the angles that the motors
pull towards.
"""

from typing import Any, ClassVar

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.anatomy import posed_robot
from ppo.robots.anatomy.arm import mean_levers, measure_arm
from ppo.robots.anatomy.hand import find_hand
from ppo.robots.controller import TaskPart
from ppo.robots.motors.arms import fit_arm_motors
from ppo.robots.scenes import Ground, add_site
from ppo.robots.settings import Origin
from ppo.robots.task.base import Task
from ppo.robots.task.hooks import TaskWithHooks
from ppo.robots.task.motor_terms import with_motors_varied
from ppo.robots.task.settings import Settings

LEAD = 0.25
"""The most seconds of motion by which a motor's target may get ahead of its joint, so that it cannot wind up."""
TARGET_RULE = f"target + dt * action_scale * action, within {LEAD} * action_scale of the angle and the target limits"
"""How an action moves a motor's target, not the hand's. `action_scale` is a speed, and `LEAD` is in seconds."""

_HAND_SITE = "ppo hand"


def moved_targets(arms: Task, shares: Array, angles: Array) -> Array:
    """The targets after a step at these shares of their top speeds, but not far ahead of the joints' `angles`."""
    lead = LEAD * arms.action_scale
    moved = arms.targets + arms.dt * arms.action_scale * shares
    return moved.clip(angles - lead, angles + lead)


class ArmSettings(Settings):
    """The `ENV_KWARGS` of any arm."""

    hand: str | None = None
    """The name of a link, or of an MJCF's site."""


class ArmTask(TaskWithHooks):
    """A batch of arms. An action sets how fast each motor's target moves."""

    dt = 0.04
    longest_substep = 0.01
    episode_steps = 100
    settings_class: ClassVar[type[ArmSettings]] = ArmSettings
    """What reads the `kwargs`."""
    settings: ArmSettings

    def __init__(
        self, num_envs: int = 1, max_episode_steps: int | None = None, is_drawn: bool = False, **kwargs: Any
    ) -> None:
        settings = self.settings_class.read(kwargs)
        robot = posed_robot(settings, is_mobile=False, is_drawn=is_drawn)
        hand = find_hand(robot, settings.hand)
        self.arm = measure_arm(robot, hand, order=settings.joints)
        self.hand_name = hand.name
        self.reach = self.arm.reach
        self.floor = self.arm.floor

        self.levers = mean_levers(robot, self.arm)
        """The metres that the hand moves for a unit of each joint's motion, on average."""
        actuation = fit_arm_motors(robot, self.arm, settings, self.levers)
        self.usual_terms = with_motors_varied(self.usual_terms, actuation)
        add_site(robot, _HAND_SITE, link=hand.link, point=hand.offset)
        super().__init__(
            settings,
            robot,
            actuation,
            num_envs=num_envs,
            max_episode_steps=max_episode_steps,
            is_drawn=is_drawn,
            ground=Ground(level=self.floor),
        )

    def prepare(self) -> None:
        """Find the hand and the joints in the scene."""
        self._hand_site = self.scene.site(_HAND_SITE)
        self._joint_ids = [self.model.joint(name).id for name in self.joints]
        self._is_slide = self.model.jnt_type[self._joint_ids] == mujoco.mjtJoint.mjJNT_SLIDE
        self._all_axes = self.engine.bind("xaxis")
        self._all_anchors = self.engine.bind("xanchor")

    def first_targets(self, rows: Array) -> Array:
        """The motors hold these arms where they are."""
        return self.scene.robot.angles.read(self.engine.qpos[rows])

    def drive(self, action: Array) -> None:
        """Move each motor's target at the action's speed, but neither far ahead of its joint nor past its limits."""
        angles = self.scene.robot.angles.read(self.engine.qpos)
        self.targets = moved_targets(self, action, angles).clip(*self.target_limits)

    def sense(self, restarted: Array) -> None:
        """Measure where each hand is, and how each joint would move it."""
        super().sense(restarted)
        self.hand = self.engine.sites[:, self._hand_site]
        axes = self._all_axes[:, self._joint_ids]
        levers = self.hand[:, None] - self._all_anchors[:, self._joint_ids]
        self.hand_motions = np.where(self._is_slide[:, None], axes, np.cross(axes, levers))
        """The hand's velocity for a unit speed of each joint, [robots, joints, 3]: its Jacobian, transposed."""

    def driving(self) -> TaskPart:
        """The rule for the targets, and the hand."""
        return TaskPart(
            entries={"target": TARGET_RULE, "first target": "the angle", "hand": self.hand_name, "lead": LEAD},
            arguments={"hand": self.hand_name},
            guessed=["hand"] if self.settings.origin_of("hand") is Origin.GUESS else [],
        )

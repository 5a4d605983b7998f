"""A batch of arms with grippers, each with an object and a target, and the arrays that their terms read.

Each array has a row for each arm, and `rows` are the numbers of some arms. The hand is the point between the fingers
where the object belongs. `target` is the place for the object, while `targets` are the angles that the motors pull
towards. The chain is the joints from the shoulder to the palm.
"""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy import posed_robot
from ppo.robots.anatomy.arm import mean_levers, measure_arm
from ppo.robots.anatomy.gripper import find_gripper
from ppo.robots.anatomy.hand import Hand
from ppo.robots.anatomy.robot import Robot
from ppo.robots.geometry.rotations import matrices_of
from ppo.robots.geometry.vectors import Z, lengths
from ppo.robots.lift.fingers import Fingers, guessed_strength
from ppo.robots.lift.grasp import fit_pads, plan_grasp
from ppo.robots.lift.guide import Guide, Habits
from ppo.robots.lift.kinematics import Chain
from ppo.robots.lift.settings import LiftSettings
from ppo.robots.lift.table import OBJECT, TOUCHES, add_object, free_poses
from ppo.robots.lift.terms import TERMS
from ppo.robots.lift.workspace import Survey
from ppo.robots.motors import DelayLine, Motors
from ppo.robots.motors.grippers import fit_gripper_motors
from ppo.robots.scenes import Ground
from ppo.robots.task import Report
from ppo.robots.task.arm import moved_targets
from ppo.robots.task.hooks import TaskWithHooks
from ppo.robots.task.motor_terms import with_motors_varied
from ppo.robots.task.settings import three_numbers

CLEARANCE = 1.3
"""The hand passes over the object at this many times its height."""
RAISED = 0.1
"""The object is off the table once it has risen by this share of its height."""


class Lift(TaskWithHooks):
    """A batch of arms, each of which brings an object to a target. `kwargs` are the `LiftSettings`.

    An action is added to the speed at which the guide moves each motor's target.
    """

    dt = 0.04
    longest_substep = 0.005
    episode_steps = 250
    settings: LiftSettings
    remembered = (
        *("target", "grip", "guided", "recent_poses"),
        *("tracker_delay", "tracker_noise", "tracker_offset"),
    )

    def __init__(
        self, num_envs: int = 1, max_episode_steps: int | None = None, is_drawn: bool = False, **kwargs: Any
    ) -> None:
        settings = LiftSettings.read(kwargs)
        if settings.engine != "mujoco" or not settings.collisions:
            raise InputError("Lift-v0 needs MuJoCo's contacts. Leave out ENV_KWARGS.engine and ENV_KWARGS.collisions.")
        robot = posed_robot(settings, is_mobile=False, is_drawn=is_drawn)
        if not robot.pose_origin:
            self._measure(robot, settings)
            robot.set_angles(self.chain.joints, self._survey.home)
            robot.pose_origin = "guessed, with the fingers pointing down"
        # Measures differ in their last bits with the pose that they are taken in. A resume is given the final pose.
        self._measure(robot, settings)
        fit_pads(self.gripper, self.grasp)
        self.tolerance = settings.tolerance

        actuation = fit_gripper_motors(robot, self.arm, self.gripper, settings, guessed_strength(self.grasp))
        self.usual_terms = with_motors_varied(TERMS, actuation)
        super().__init__(
            settings,
            robot,
            actuation,
            num_envs=num_envs,
            max_episode_steps=max_episode_steps,
            is_drawn=is_drawn,
            ground=Ground(level=self.floor),
        )

    def _measure(self, robot: Robot, settings: LiftSettings) -> None:
        """Find the gripper and the arm, plan the grasp, and search for a pose over the table."""
        self.gripper = find_gripper(robot, settings.hand)
        self.grasp = plan_grasp(self.gripper, settings.object)
        palm = self.gripper.palm
        hand = Hand(robot.link_name(palm), link=palm, offset=self.grasp.point)
        self.arm = measure_arm(robot, hand, order=settings.joints, fingers=self.gripper.links)
        self.reach = self.arm.reach
        self.floor = self.arm.floor
        self.rest = self.floor + self.grasp.thing.sides[Z] / 2
        """The height of the object's middle on the table."""

        moved = self.arm.joints.moved
        self.chain = Chain.of(self.gripper, self.grasp.point)
        self.chain_columns = [moved.index(name) for name in self.chain.joints]
        self.finger_columns = [moved.index(name) for name in self.gripper.fingers]
        ranges = self.arm.ranges[:, self.chain_columns]
        radians = robot.radians(self.chain.joints)
        self._survey = Survey(self.chain, self.arm, ranges=ranges, radians=radians, rest=self.rest)

    @property
    def recent_poses(self) -> Array:
        """The object's poses that the tracker has yet to report, which a checkpoint stores."""
        return self.tracker.sent

    @recent_poses.setter
    def recent_poses(self, poses: Array) -> None:
        self.tracker.sent = poses

    def furnish(self, spec: mujoco.MjSpec) -> None:
        """Add the object, out of the arm's way until an episode places it."""
        add_object(spec, self.grasp.thing, palm=self.arm.hand.name, place=self.arm.shoulder + 3 * self.reach)

    def prepare(self) -> None:
        """Survey the table, plan the guide, and make the task's own arrays."""
        self.workspace = self._survey.workspace(lambda poses: free_poses(self.scene, self.chain.joints, poses))
        self.fingers = Fingers.plan(self.grasp, Motors._make(values[self.finger_columns] for values in self.motors))
        habits = Habits()
        self.guide = Guide(
            habits=habits,
            atlas=self.workspace.atlas,
            levers=mean_levers(self.robot, self.arm)[self.chain_columns],
            top_speeds=self.action_scale[self.chain_columns],
            reach=self.reach,
            width=self.grasp.width,
            rest=self.rest,
            clearance=CLEARANCE * self.grasp.thing.sides[Z],
            fits=self.grasp.fits,
            pressing_steps=max(round(habits.pressing_seconds / self.dt), 1),
        )
        if not self.guide.top_speeds.all():
            raise InputError(
                "ENV_KWARGS.action_scale is 0 for a joint of the arm, which then could not move. Raise it."
            )

        arms = self.num_envs
        self.object_columns = self.scene.free_body(OBJECT)
        self._touches = self.engine.bind("sensordata")[:, self.model.sensor(TOUCHES).adr[0]]
        self.target = np.zeros((arms, 3))
        """Where each object should go."""
        self.grip = np.zeros(arms, int)
        """How far each guide has got with closing the fingers."""
        self.guided = np.zeros((arms, len(self.joints)))
        """The share of its top speed at which the guide is about to move each target."""
        self.tracker = DelayLine(arms, 7)
        self.tracker_delay = np.zeros(arms, int)
        """How late each tracker is, in steps."""
        self.tracker_noise = np.zeros((arms, 1))
        """The most metres by which each of its readings is off, along each axis."""
        self.tracker_offset = np.zeros((arms, 3))
        """The error that all of an episode's readings share."""
        self.seen_gap = np.zeros((arms, 3))
        """From each hand to where its object is seen."""
        self.twist = np.zeros(arms)
        """The sine of the turn that each gripper is seen to need."""

    def before_randomising(self, rows: Array) -> None:
        """Open these arms' fingers, and make their trackers perfect."""
        for array in (self.grip, self.guided, self.tracker_delay, self.tracker_noise, self.tracker_offset):
            array[rows] = 0

    def place(self, rows: Array, options: Mapping[str, Any]) -> None:
        """Lay each object down anywhere, turned anyhow, and draw a target or take the option "target"."""
        rng = self.np_random
        target = three_numbers(options, "target")
        self.target[rows] = self.workspace.places_in_air(len(rows), rng) if target is None else target
        poses = self.workspace.poses_on_table(len(rows), rng)
        self.engine.qpos[rows, self.object_columns.position] = poses[:, :3]
        self.engine.qpos[rows, self.object_columns.orientation] = poses[:, 3:]
        self.tracker.fill(rows, poses)

    def first_targets(self, rows: Array) -> Array:
        """The motors hold these arms where they are."""
        return self.scene.robot.angles.read(self.engine.qpos[rows])

    def drive(self, action: Array) -> None:
        """Move each target at the guide's speed plus the action."""
        angles = self.scene.robot.angles.read(self.engine.qpos)
        targets = moved_targets(self, np.clip(self.guided + self.guide.habits.say * action, -1, 1), angles)
        fingers = self.finger_columns
        targets[:, fingers] = self.fingers.limited(targets[:, fingers], angles[:, fingers])
        self.targets = targets.clip(*self.target_limits)

    def sense(self, restarted: Array) -> None:
        """Measure where each hand and each object truly is."""
        super().sense(restarted)
        self.hands = self.chain.hands_at(self.angles[:, self.chain_columns])
        self.hand = self.hands.place
        self.object = self.engine.qpos[:, self.object_columns.position]
        self.object_velocity = self.engine.qvel[:, self.object_columns.velocity]
        self.distance = lengths(self.target - self.object)
        is_raised = self.object[:, Z] > self.rest + RAISED * self.grasp.thing.sides[Z]
        self.is_held = is_raised & (self._touches > 1)
        """Whether each object is off the table, and touches the gripper in two places or more."""

    def report(self) -> Report:
        """Report the distances, and whether each object is held within the tolerance."""
        numbers = {"distance": self.distance, "held": self.is_held.astype(float)}
        return Report(numbers, is_success=self.is_held & (self.distance < self.tolerance))

    def before_observing(self) -> None:
        """Read the trackers, and work out what the guide would do."""
        guide = self.guide
        place, axes = self._read_trackers()
        self.seen_gap = place - self.hand
        self.twist = guide.twist(self.hands, axes)
        self.grip = guide.next_grip(
            self.grip,
            self.seen_gap,
            self.twist,
            haste=np.abs(self.guided[:, self.chain_columns]).max(axis=1),
            is_pressing=self.fingers.are_pressing(self.targets[:, self.finger_columns]),
            is_empty=self.fingers.are_empty(self.angles[:, self.finger_columns]),
        )
        aim = guide.aim(self.hands, self.grip, gap=self.seen_gap, twist=self.twist, target=self.target)
        angles = self.angles[:, self.chain_columns]
        self.guided[:, self.chain_columns] = guide.speeds(self.hands, angles, self.grip, aim=aim, twist=self.twist)
        self.guided[:, self.finger_columns] = np.where(self.grip > 0, 1, -1)[:, None] * self.fingers.inwards

    def _read_trackers(self) -> tuple[Array, Array]:
        """Where each object is seen, and its axes as the columns of a matrix. Both are late, and a little off."""
        poses = np.hstack([self.object, self.engine.qpos[:, self.object_columns.orientation]])
        late = self.tracker.pass_on(poses, step=self.age, late_steps=self.tracker_delay)
        errors = self.tracker_noise * self.np_random.uniform(-1, 1, (self.num_envs, 7))
        quats = late[:, 3:] + errors[:, 3:] / (2 * self.grasp.width)
        return late[:, :3] + errors[:, :3] + self.tracker_offset, matrices_of(quats / lengths(quats)[:, None])

"""The base of every task: a batch of robots, whose rewards, observations and endings are named terms.

A term is a function that reads the task's arrays. `docs/robots.md` lists them. In shapes, `joints` are those that
the policy moves, and `rows` are always the numbers of some robots.

The methods that a task overrides are called in this order. A reset calls `before_randomising`, the randomisations,
`place`, `first_targets` and `sense`. A step calls `drive`, the physics, `sense`, the endings and rewards, and
`report`. Both end with `before_observing` and the observations.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, TypedDict

import mujoco
import numpy as np
from gymnasium.spaces import Box, Dict
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ppo.base import Array, InputError
from ppo.base.blow_ups import BLEW_UP
from ppo.base.old_defaults import GivenArguments
from ppo.robots.anatomy import Robot
from ppo.robots.anatomy.ties import obey_ties, ties_of
from ppo.robots.controller import ObservedTerm, TaskPart, controller_document
from ppo.robots.engines import EngineState, make_engine
from ppo.robots.motors import Actuation, Actuators, DelayLine, through_backlash
from ppo.robots.scenes import Ground, Timing, build_scene
from ppo.robots.scenes.things import check_things
from ppo.robots.task.blow_ups import BlowUpCounter
from ppo.robots.task.observing import SENSORS, TRUTH, ObservationPart
from ppo.robots.task.overlay import chosen_terms
from ppo.robots.task.settings import Settings
from ppo.robots.task.terms import Terms, one_number_each

STATE_VERSION = 2
FLAT_GROUND = Ground()

Observations = dict[str, Array]
Info = dict[str, Any]


class Report(NamedTuple):
    """What a task says of a step, beside its rewards."""

    numbers: dict[str, Array]
    """Figures for `info`, each [robots]."""
    is_success: Array
    """Whether each episode would be a success if it ended here."""


class TaskState(TypedDict):
    """All that a batch needs to go on exactly as it would have. A checkpoint stores it."""

    version: int
    arrays: dict[str, Array]
    engine: EngineState
    generator: Mapping[str, Any]


class Remembering(Protocol):
    """A part of a task that has arrays of its own for a checkpoint to store."""

    remembered: ClassVar[tuple[str, ...]]


class Task(VectorEnv[Observations, Array, Array]):
    """A batch of robots, each in a world of its own.

    A task sets the class's first four attributes, gives `__init__` a robot with motors, and overrides the methods from
    `furnish` to `before_observing`. A robot whose episode has ended is reset by its next step.
    """

    dt: float
    """The seconds of one step. The class has the usual number, which `ENV_KWARGS.rate` changes."""
    longest_substep: ClassVar[float]
    """The most seconds of one step of the physics."""
    episode_steps: ClassVar[int]
    """At the usual rate."""
    usual_terms: Terms[Any]
    """The terms before the user's changes. Their functions take the task's own class."""
    least_reward: ClassVar[float] = -np.inf
    """A step's sum of rewards is raised to this."""
    remembered: ClassVar[tuple[str, ...]] = (
        *("action", "last_action", "targets", "sent_targets", "age"),
        *("delay", "zero_errors", "noise", "_wait", "_is_over"),
    )
    """The arrays that one step hands to the next, by the names that checkpoints store them under.

    A class's own are added to its bases'. Keep them in C order: sums round otherwise once they are loaded.
    """
    _is_over: Array
    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        settings: Settings,
        robot: Robot,
        actuation: Actuation,
        *,
        num_envs: int,
        max_episode_steps: int | None,
        is_drawn: bool,
        ground: Ground = FLAT_GROUND,
    ) -> None:
        self.settings = settings
        self.robot = robot
        self.actuation = actuation
        self.num_envs = num_envs
        self.dt = self.step_seconds(settings)
        self._time_limit = max_episode_steps or np.inf
        self.terms = chosen_terms(self.usual_terms, settings)
        self._check_reward_can_be_positive()

        self.joints = actuation.joints.moved
        """The names of the joints that the policy moves. The next six have a value for each."""
        self.pose = robot.angles(self.joints)
        self.limits = robot.limits(self.joints)
        self.target_limits = actuation.target_limits
        self.radian = robot.radians(self.joints)
        self.action_scale = actuation.action_scale
        self.motors = actuation.moved_motors

        robots_bodies = {body.name for body in robot.spec.bodies}
        self.furnish(robot.spec)
        check_things([body for body in robot.spec.bodies if body.name not in robots_bodies], settings.collisions)
        self.scene = build_scene(
            robot,
            actuation,
            timing=Timing(dt=self.dt, longest_substep=self.longest_substep),
            ground=ground,
            has_collisions=settings.collisions,
            is_batch=num_envs > 1,
            is_drawn=is_drawn,
        )
        self.model = self.scene.model
        """The world's model before any randomisation."""
        self.engine = make_engine(settings.engine, self.scene, num_envs)

        self._ties = ties_of(self.model, driven=actuation.joints.powered)
        self._has_backlash = bool(self.motors.backlash.any())
        self._blow_ups = BlowUpCounter()
        self._staggers_next_reset = False
        self._make_arrays()
        self.prepare()
        self._try_terms()
        self._make_spaces()

    @classmethod
    def step_seconds(cls, settings: Settings) -> float:
        """The seconds of one step under these settings."""
        return 1 / settings.rate if settings.rate else cls.dt

    # What a task overrides

    def furnish(self, spec: mujoco.MjSpec) -> None:
        """Add things to the robot's world, each with a name and an explicit inertia. `scene` then finds them."""

    def prepare(self) -> None:
        """Make the task's own arrays. The scene and the engine exist by now."""

    def before_randomising(self, rows: Array) -> None:
        """Clear the task's own arrays in the rows that are being reset."""

    def place(self, rows: Array, options: Mapping[str, Any]) -> None:
        """Set these robots up for an episode. They are at rest and randomised, and their `targets` are the pose."""

    def first_targets(self, rows: Array) -> Array:
        """The motors' targets with which these robots begin, once they have been placed."""
        return self.targets[rows]

    def drive(self, action: Array) -> None:
        """Set `targets` from a [robots, joints] action, and do whatever else comes before a step."""

    def sense(self, restarted: Array) -> None:
        """Bring the arrays that terms read up to date. The rows in `restarted` have just begun an episode."""
        in_scene = self.scene.robot
        self.angles = in_scene.angles.read(self.engine.qpos)
        self.speeds = in_scene.speeds.read(self.engine.qvel)
        self.is_colliding = self.engine.collisions()
        """Whether each robot touches anything, but for its feet on the ground."""
        self.is_colliding[restarted] = False  # The physics has not yet stepped them.

    def report(self) -> Report:
        """What the task says of the step that has just been rewarded."""
        raise InputError(f"the task {type(self).__name__} has no method report. Add one that returns a Report.")

    def before_observing(self) -> None:
        """Do what the controller would do once at the start of each of its steps."""

    def parts(self) -> dict[str, Remembering]:
        """The objects that keep arrays for the task from one step to the next, by the names that checkpoints use."""
        return {}

    # What terms and the trainer use

    @property
    def torques(self) -> Array:
        """What the motors give their joints now, [robots, joints]."""
        return self._moved_actuators.torques(targets=self._felt_targets, angles=self.angles, speeds=self.speeds)

    @property
    def loads(self) -> Array:
        """How much of what each motor can give at its speed is asked of it, [robots, joints]. Over 1, it cannot."""
        return self._moved_actuators.loads(targets=self._felt_targets, angles=self.angles, speeds=self.speeds)

    @property
    def all_actuators(self) -> Actuators:
        """Each robot's motors as they are simulated, with the held joints' last."""
        return Actuators(self.engine, self.scene.robot.motors)

    @property
    def sent_targets(self) -> Array:
        """The targets that are on their way to the motors, which a checkpoint stores."""
        return self.delay_line.sent

    @sent_targets.setter
    def sent_targets(self, sent: Array) -> None:
        self.delay_line.sent = sent

    def controller(self, own_part: TaskPart) -> dict[str, object]:
        """The document for a controller on the real robot, with the part that this kind of task adds."""
        layout: list[ObservedTerm] = []
        for part in self._observation_parts:
            layout += part.layout
        actuation = self.actuation._replace(action_scale=self.action_scale)  # A user may have set another.
        return controller_document(self.robot, actuation, self.settings, dt=self.dt, observation=layout, task=own_part)

    def obey_ties(self, rows: Array) -> None:
        """Put each of these robots' joints that follows another where that one now has it."""
        if self._ties:
            qpos = self.engine.qpos[rows]
            obey_ties(self._ties, qpos)
            self.engine.qpos[rows] = qpos

    def ppo_given(self) -> GivenArguments:
        """The settings that were given, without the defaults."""
        given = {name: value for name, value in self.settings if name in self.settings.model_fields_set}
        return GivenArguments(type(self.settings), given)

    def ppo_stagger(self) -> None:
        """Cut the first episodes after the next reset at different times, so that a rollout holds every stage of one.

        Only training asks for this. Whoever scores episodes needs them whole.
        """
        self._staggers_next_reset = True

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observations, Info]:
        """Begin an episode for every robot."""
        super().reset(seed=seed)
        self._restart_all(options or {})
        if self._staggers_next_reset and self.num_envs > 1 and np.isfinite(self._time_limit):
            self._wait[:] = self.np_random.integers(int(self._time_limit), size=self.num_envs)
        self._staggers_next_reset = False
        return self._observe(), {}

    def step(self, actions: Array) -> tuple[Observations, Array, Array, Array, Info]:
        """Step every robot with its row of [robots, joints] actions, or reset it if its episode had ended."""
        self._take_actions(actions)
        # A robot whose episode had ended is stepped with the rest and then restarted. It gets no reward, and no ending.
        was_playing = ~self._is_over
        is_broken = self._step_physics() & was_playing
        self._blow_ups.count(is_broken)
        self.age += 1

        restarted = np.flatnonzero(self._is_over | is_broken)  # No term is to read a state that blew up.
        if len(restarted):
            self._restart(restarted, options={})
        self.sense(restarted)

        has_failed = self._meet_an_ending()
        weighted_rewards = self._weighted_rewards()
        is_paid = was_playing & ~is_broken
        rewards = np.maximum(sum(weighted_rewards.values()), self.least_reward) * is_paid
        terminated = (is_broken | has_failed) & was_playing
        truncated = (self.age + self._wait >= self._time_limit) & was_playing
        self._is_over = terminated | truncated
        self.has_failed = terminated

        report = self.report()
        info: Info = dict(report.numbers)
        info["reward"] = weighted_rewards
        info["is_success"] = report.is_success & ~terminated
        info["_is_success"] = self._is_over.copy()  # Gymnasium's mask of the rows in which that key counts.
        if is_broken.any():
            info[BLEW_UP] = is_broken
        return self._observe(), rewards, terminated, truncated, info

    def cancel_resets(self) -> None:
        """Keep the next step from resetting the robots whose episodes have ended."""
        self._is_over[:] = False

    def state_dict(self) -> TaskState:
        """A copy of the batch's state, for `load_state_dict`."""
        arrays = {name: getattr(self, name).copy() for name in self._all_remembered()}
        for owner, part in self.parts().items():
            arrays |= {f"{owner}.{name}": getattr(part, name).copy() for name in part.remembered}
        return TaskState(
            version=STATE_VERSION,
            arrays=arrays,
            engine=self.engine.snapshot(),
            generator=self.np_random.bit_generator.state,
        )

    def load_state_dict(self, state: TaskState) -> None:
        """Put the batch back as it was when `state_dict` was called."""
        if state["version"] > STATE_VERSION:
            raise InputError("the robots' state was saved by a later ppo. Upgrade ppo.")
        owners = {"": self, **self.parts()}
        for key, values in state["arrays"].items():
            owner, _, name = key.rpartition(".")
            if owner in owners:  # A resume may have changed the settings.
                setattr(owners[owner], name, np.array(values))
        self.engine.restore(state["engine"])
        if "sent_targets" not in state["arrays"]:  # In version 1, the only targets were those in the motors.
            self.targets = self._felt_targets.copy()
            self.delay_line.make_room(self.delay.max() + 0.5)  # Rounding may add up to half a step.
            self.delay_line.fill(np.arange(self.num_envs), self.targets)
        self.np_random.bit_generator.state = state["generator"]

    def close_extras(self, **_: object) -> None:
        """Close the engine. Gymnasium calls this even if `__init__` failed before there was one."""
        if hasattr(self, "engine"):
            self.engine.close()

    # Setting up

    @classmethod
    def _all_remembered(cls) -> list[str]:
        """The names that this class remembers, after those of its bases."""
        return [name for ancestor in reversed(cls.__mro__) for name in vars(ancestor).get("remembered", ())]

    def _check_reward_can_be_positive(self) -> None:
        """Refuse rewards that are all penalties if their sum is raised to 0, since every step would then pay 0."""
        highest_weight = max(reward.weight for reward in self.terms.rewards.values())
        if self.least_reward == 0 and highest_weight < 0:
            raise InputError("ENV_KWARGS.rewards leaves no positive weight, and the sum is never below 0. Give one.")

    def _make_arrays(self) -> None:
        robots = self.num_envs
        self.action = np.zeros((robots, len(self.joints)))
        """The policy's latest action, clipped to -1 and 1."""
        self.last_action = np.zeros((robots, len(self.joints)))
        """The action before that."""
        self.targets = np.zeros((robots, len(self.joints)))
        """The angles that the controller has last sent to the motors."""
        self.last_targets = np.zeros((robots, len(self.joints)))
        """Those that it sent a step before."""
        self.delay_line = DelayLine(robots, len(self.joints))
        self.delay = np.zeros((robots, 1))
        """How late each robot's motors are, in steps."""
        self.zero_errors = np.zeros((robots, len(self.joints)))
        """How much more than its true angle each joint's sensor reads. Its motor goes by that reading too."""
        self.noise = np.zeros((robots, 1))
        """The factor on each robot's observation noise."""
        self.age = np.zeros(robots, int)
        """The steps that each episode has had."""
        self._wait = np.zeros(robots, int)
        """The steps by which a staggered episode is cut short."""
        self._is_over = np.zeros(robots, bool)
        """Whether each robot's episode ended at the last step."""

    def _try_terms(self) -> None:
        """Call every term once, so that one which fails does so now. This also measures the observations."""
        self._restart_all(options={})
        # The randomisations have now been tried. This undoes them, so that a new task has the robot as it was built.
        self._restart(np.arange(self.num_envs), options={}, is_randomised=False)
        groups = {SENSORS: self.terms.observations, TRUTH: self.terms.critic_observations}
        self._observation_parts = [
            ObservationPart(key, terms, robots=self, count=self.num_envs) for key, terms in groups.items() if terms
        ]
        self._meet_an_ending()
        self._weighted_rewards()

    def _make_spaces(self) -> None:
        self.single_action_space = Box(-1, 1, (len(self.joints),))
        self.single_observation_space = Dict({part.key: part.space for part in self._observation_parts})
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    # Resetting and stepping

    def _restart_all(self, options: Mapping[str, Any]) -> None:
        """Begin an episode for every robot, and bring the arrays that terms read up to date."""
        rows = np.arange(self.num_envs)
        self._is_over[:] = False
        self._restart(rows, options)
        self.sense(restarted=rows)

    def _restart(self, rows: Array, options: Mapping[str, Any], is_randomised: bool = True) -> None:
        """Begin an episode in these rows. The arrays that `sense` fills are then out of date."""
        engine = self.engine
        engine.clear(rows)
        engine.qpos[rows] = self.scene.start_qpos
        engine.ctrl[rows] = self.scene.start_ctrl
        self.targets[rows] = self.pose
        for array in (self.action, self.last_action, self.delay, self.zero_errors, self.noise, self.age, self._wait):
            array[rows] = 0

        self.before_randomising(rows)
        if is_randomised:
            for randomisation in self.terms.randomise.values():
                randomisation.apply(self, rows)
        engine.refit(rows)
        self.obey_ties(rows)
        self.place(rows, options)
        self.targets[rows] = self.first_targets(rows)
        self.last_targets[rows] = self.targets[rows]
        self.delay_line.fill(rows, self.targets[rows])
        engine.ctrl[rows, self.scene.robot.targets] = self.targets[rows] - self.zero_errors[rows]
        engine.locate(rows)

    def _take_actions(self, actions: Array) -> None:
        """Check and clip the policy's actions, and drive the motors with them."""
        if np.shape(actions) != self.action.shape or not np.isfinite(actions).all():
            raise InputError(f"an action must be {len(self.joints)} finite numbers, one for each joint.")
        self.last_action = self.action
        self.action = np.minimum(np.maximum(actions, -1.0), 1.0, dtype=float, order="C")
        self.last_targets = self.targets.copy()
        self.drive(self.action)

    def _step_physics(self) -> Array:
        """Send the targets on their way, and let a step go by. Returns whether each simulation blew up."""
        substeps = self.scene.substeps
        delay_in_substeps = np.rint(self.delay[:, 0] * substeps).astype(int)
        late_steps, late_substeps = np.divmod(delay_in_substeps, substeps)
        arriving = self.delay_line.pass_on(self.targets, step=self.age, late_steps=late_steps) - self.zero_errors
        if self._has_backlash:
            angles = self.scene.robot.angles.read(self.engine.qpos)
            arriving = through_backlash(arriving, angles=angles, backlash=self.motors.backlash)
        return self.engine.step(arriving, late_substeps)

    @property
    def _moved_actuators(self) -> Actuators:
        return Actuators(self.engine, self.scene.robot.targets)

    @property
    def _felt_targets(self) -> Array:
        """The targets that have reached the motors."""
        return self.engine.ctrl[:, self.scene.robot.targets]

    def _meet_an_ending(self) -> Array:
        """Whether any ending applies to each robot, [robots]."""
        has_failed = np.zeros(self.num_envs, bool)
        for name, ending in self.terms.endings.items():
            has_failed |= one_number_each(name, ending.applies_to(self), self.num_envs) != 0
        return has_failed

    def _weighted_rewards(self) -> dict[str, Array]:
        """Each reward term times its weight, [robots]."""
        weighted = {}
        for name, reward in self.terms.rewards.items():
            weighted[name] = reward.weight * one_number_each(name, reward.function(self), self.num_envs)
        return weighted

    def _observe(self) -> Observations:
        """Every robot's observation, with its noise: a [robots, numbers] array under each key."""
        self.before_observing()
        return {
            part.key: part.observe(self, noise_factors=self.noise, rng=self.np_random)
            for part in self._observation_parts
        }

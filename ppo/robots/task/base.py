"""The base of every task: a batch of robots, whose rewards, observations and endings are named terms.

A term is a function that reads the task's arrays. `docs/robots.md` lists them. In shapes, `joints` are those that
the policy moves, and `rows` are always the numbers of some robots.

The methods that a task overrides are called in this order. A reset calls `before_randomising`, the randomisations,
`place` and `sense`. A step calls `drive`, the physics, `sense`, the endings and rewards, and `report`.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, TypedDict

import mujoco
import numpy as np
from gymnasium.spaces import Box, Dict
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ppo.base import Array, InputError
from ppo.base.blow_ups import BLEW_UP
from ppo.robots.anatomy import Robot
from ppo.robots.controller import ObservedTerm, TaskPart, controller_document
from ppo.robots.engines import EngineState, make_engine
from ppo.robots.motors import Actuation, delayed
from ppo.robots.scenes import build_scene
from ppo.robots.task.blow_ups import BlowUpCounter
from ppo.robots.task.observing import SENSORS, TRUTH, ObservationPart
from ppo.robots.task.overlay import chosen_terms
from ppo.robots.task.settings import Settings
from ppo.robots.task.terms import Terms, one_number_each

STATE_VERSION = 1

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


class Task(VectorEnv[Observations, Array, Array]):
    """A batch of robots, each in a world of its own.

    A task sets the class's first four attributes, gives `__init__` a robot with motors, and overrides the methods from
    `furnish` to `report`. A robot whose episode has ended is reset by its next step.
    """

    dt: float
    """The seconds of one step."""
    substeps: int
    """The usual number of the physics' steps in one step."""
    episode_steps: ClassVar[int]
    usual_terms: Terms[Any]
    """The terms before the user's changes. Their functions take the task's own class."""
    least_reward: ClassVar[float] = -np.inf
    """A step's sum of rewards is raised to this."""
    remembered: ClassVar[tuple[str, ...]] = ("action", "last_action", "age", "delay", "noise", "_wait", "_is_over")
    """The arrays that one step hands to the next, by the names that checkpoints store them under.

    Keep them in C order: sums round otherwise once they are loaded.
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
        roughness: float = 0.0,
    ) -> None:
        self.settings = settings
        self.robot = robot
        self.actuation = actuation
        self.num_envs = num_envs
        self._time_limit = max_episode_steps or np.inf
        self.terms = chosen_terms(self.usual_terms, settings)
        self._check_reward_can_be_positive()

        self.joints = actuation.joints.moved
        """The names of the joints that the policy moves. The next five have a value for each."""
        self.pose = robot.angles(self.joints)
        self.limits = robot.limits(self.joints)
        self.radian = robot.radians(self.joints)
        self.action_scale = actuation.action_scale
        self.motors = actuation.moved_motors

        self.furnish(robot.spec)
        self.scene = build_scene(
            robot,
            actuation.joints,
            dt=self.dt,
            substeps=self.substeps,
            roughness=roughness,
            is_batch=num_envs > 1,
            is_drawn=is_drawn,
        )
        self.model = self.scene.model
        """The world's model before any randomisation."""
        self.engine = make_engine(settings.engine, self.scene, num_envs)

        self._blow_ups = BlowUpCounter()
        self._staggers_next_reset = False
        self._make_arrays()
        self.prepare()
        self._try_terms()
        self._make_spaces()

    # What a task overrides

    def furnish(self, spec: mujoco.MjSpec) -> None:
        """Add things to the robot's world, each with a name and an explicit inertia. `scene` then finds them."""

    def prepare(self) -> None:
        """Make the task's own arrays. The scene and the engine exist by now."""

    def before_randomising(self, rows: Array) -> None:
        """Clear the task's own arrays in the rows that are being reset."""

    def place(self, rows: Array, options: Mapping[str, Any]) -> None:
        """Set these robots up for an episode. They are at rest, and have been randomised."""

    def drive(self, action: Array) -> None:
        """Set the motors' targets from a [robots, joints] action, and do whatever else comes before a step."""

    def sense(self, restarted: Array) -> None:
        """Bring the arrays that terms read up to date. The rows in `restarted` have just begun an episode."""
        in_scene = self.scene.robot
        self.angles = in_scene.angles.read(self.engine.qpos)
        self.speeds = in_scene.speeds.read(self.engine.qvel)
        self.targets = self.engine.ctrl[:, in_scene.targets]

    def report(self) -> Report:
        """What the task says of the step that has just been rewarded."""
        raise NotImplementedError

    # What terms and the trainer use

    @property
    def torques(self) -> Array:
        """What the motors would pull with if they were not randomised, [robots, joints]."""
        return self.motors.pull(targets=self.targets, angles=self.angles, speeds=self.speeds)

    def controller(self, own_part: TaskPart) -> dict[str, object]:
        """The document for a controller on the real robot, with the part that this kind of task adds."""
        layout: list[ObservedTerm] = []
        for part in self._observation_parts:
            layout += part.layout
        actuation = self.actuation._replace(action_scale=self.action_scale)  # A user may have set another.
        return controller_document(self.robot, actuation, dt=self.dt, observation=layout, task=own_part)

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
        is_broken = self.engine.step() & was_playing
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
        return TaskState(
            version=STATE_VERSION,
            arrays={name: getattr(self, name).copy() for name in self.remembered},
            engine=self.engine.snapshot(),
            generator=self.np_random.bit_generator.state,
        )

    def load_state_dict(self, state: TaskState) -> None:
        """Put the batch back as it was when `state_dict` was called."""
        if state["version"] > STATE_VERSION:
            raise InputError("the robots' state was saved by a later ppo. Upgrade ppo.")
        for name, values in state["arrays"].items():
            setattr(self, name, np.array(values))
        self.engine.restore(state["engine"])
        self.np_random.bit_generator.state = state["generator"]

    def close_extras(self, **_: object) -> None:
        """Close the engine. Gymnasium calls this even if `__init__` failed before there was one."""
        if hasattr(self, "engine"):
            self.engine.close()

    # Setting up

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
        self.delay = np.zeros((robots, 1))
        """How late each robot's motors are, as a share of a step."""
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
        for array in (self.action, self.last_action, self.delay, self.noise, self.age, self._wait):
            array[rows] = 0

        self.before_randomising(rows)
        if is_randomised:
            for randomisation in self.terms.randomise.values():
                randomisation.apply(self, rows)
        engine.refit(rows)
        self.place(rows, options)
        engine.locate(rows)

    def _take_actions(self, actions: Array) -> None:
        """Check and clip the policy's actions, and drive the motors with them."""
        if np.shape(actions) != self.action.shape or not np.isfinite(actions).all():
            raise InputError(f"an action must be {len(self.joints)} finite numbers, one for each joint.")
        self.last_action = self.action
        self.action = np.minimum(np.maximum(actions, -1.0), 1.0, dtype=float, order="C")
        self.drive(delayed(self.action, last_action=self.last_action, delay=self.delay))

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
        return {
            part.key: part.observe(self, noise_factors=self.noise, rng=self.np_random)
            for part in self._observation_parts
        }

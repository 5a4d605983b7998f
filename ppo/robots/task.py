"""What the tasks have in common: a batch of robots, whose rewards, observations and endings are named terms.

A term is given the task itself, and reads its arrays. `docs/robots.md` lists them.
"""

import sys
from collections.abc import Mapping
from typing import Any, ClassVar

import mujoco
import numpy as np
from gymnasium.spaces import Box, Dict
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ppo.base import Array, InputError, RunError
from ppo.base.blow_ups import BLEW_UP
from ppo.robots.engines import make_engine
from ppo.robots.ground import add_ground
from ppo.robots.robot import Robot
from ppo.robots.settings import Settings
from ppo.robots.terms import GROUPS, Term, column, overlaid

STATE_VERSION = 1
PARTS = {"sensors": "observations", "truth": "critic_observations"}
FEW_BLOW_UPS = 10
"""More than these stop the run at once, if they are a quarter of all steps."""
SPARE_BLOW_UPS = 1000
STEPS_A_BLOW_UP = 1000
"""Beyond the spare ones, a run stops if more than one step in this many blows up."""
STEADYING = "Lower ENV_KWARGS.stiffness, or raise ENV_KWARGS.armature"


class Task(VectorEnv[Any, Any, Any]):
    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012
    dt: float
    substeps: int
    episode_steps: ClassVar[int]
    usual_terms: dict[str, dict[str, Term]]
    least_reward: ClassVar[float] = -np.inf
    remembered: ClassVar[tuple[str, ...]] = ("action", "last_action", "age", "delay", "noise", "_wait", "_is_over")
    """The arrays that one step hands to the next. Keep them in C order: sums round otherwise once they are loaded."""
    action_scale: Array
    _ground: float = 0.0
    """How rough it is."""

    def __init__(self, robot: Robot, num_envs: int, max_episode_steps: int | None, is_drawn: bool) -> None:
        self.robot, self.num_envs, self._limit = robot, num_envs, max_episode_steps or np.inf
        self.terms, count = self._terms(robot.settings), len(robot.acted)
        self.model = self._compiled(is_drawn)
        """Before any randomisation."""
        self.engine = make_engine(robot.settings.engine, self.model, num_envs, self.substeps)
        self.joints, self.pose, self.limits = robot.acted, robot.angles(robot.acted), robot.limits(robot.acted)
        self.radian = robot.radians(robot.acted)
        self._in_qpos, self._in_qvel = map(_as_slice, robot.addresses(robot.acted))
        self.action, self.last_action = np.zeros((2, num_envs, count))
        self.delay, self.noise = np.zeros((2, num_envs, 1))
        self.age, self._wait, self._is_over = np.zeros(num_envs, int), np.zeros(num_envs, int), np.zeros(num_envs, bool)
        self._blow_ups = self._steps = 0
        self._staggers_next_reset = False
        self.prepare()
        self.start(None, {})  # So that a term which fails does so now.
        self._restart(np.arange(num_envs), {}, is_varied=False)
        self.layout = {
            part: {name: column(name, term.function(self), num_envs, True).shape[1] for name, term in own.items()}
            for part, own in ((part, self.terms[group]) for part, group in PARTS.items())
            if own
        }
        self._noises = {
            part: np.repeat([term.value for term in self.terms[PARTS[part]].values()], list(sizes.values()))
            for part, sizes in self.layout.items()
        }
        self._judged()
        self.single_action_space = Box(-1, 1, (count,))
        self.single_observation_space = Dict(
            {part: Box(-np.inf, np.inf, one.shape) for part, one in self._noises.items()}
        )
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

    def prepare(self) -> None:
        """Make the task's own arrays."""

    def place(self, rows: Array, options: Mapping[str, Any]) -> None:
        """Set these robots up for an episode. They are in their pose, and at rest."""

    def drive(self, action: Array) -> None:
        """Set the motors' targets, and do whatever else comes before a step."""

    def sense(self, restarted: Array) -> None:
        """Bring the arrays that terms read up to date."""
        self.angles, self.speeds = self.engine.qpos[:, self._in_qpos], self.engine.qvel[:, self._in_qvel]
        self.targets = self.engine.ctrl[:, : len(self.joints)]

    def report(self) -> tuple[dict[str, Array], Array]:
        """Numbers for `info`, and whether each episode would be a success if it ended here."""
        raise NotImplementedError

    @property
    def torques(self) -> Array:
        motors, count = self.robot.motors, len(self.joints)
        pull = motors.stiffness[:count] * (self.targets - self.angles) - motors.damping[:count] * self.speeds
        return np.minimum(np.maximum(pull, -motors.torque[:count]), motors.torque[:count])

    def ppo_stagger(self) -> None:
        """Cut the first episodes after the next reset at different times, so that a rollout holds every stage of one.

        Only training asks for this. Whoever scores episodes needs them whole.
        """
        self._staggers_next_reset = True

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self.start(seed, options or {})
        if self._staggers_next_reset and self.num_envs > 1 and np.isfinite(self._limit):
            self._wait[:] = self.np_random.integers(int(self._limit), size=self.num_envs)
        self._staggers_next_reset = False
        return self._observations(), {}

    def start(self, seed: int | None, options: Mapping[str, Any]) -> None:
        super().reset(seed=seed)
        self._is_over[:] = False
        self._restart(rows := np.arange(self.num_envs), options)
        self.sense(rows)

    def step(self, actions: Any) -> Any:
        if np.shape(actions) != self.action.shape or not np.isfinite(actions).all():
            raise InputError(f"an action must be {len(self.joints)} finite numbers, one for each joint.")
        self.last_action, self.action = self.action, np.minimum(np.maximum(actions, -1.0), 1.0, dtype=float, order="C")
        self.drive(self.action + self.delay * (self.last_action - self.action))
        goes_on = ~self._is_over
        is_broken = self.engine.step() & goes_on
        self._count_blow_ups(is_broken)
        self.age += 1
        restarted = np.flatnonzero(self._is_over | is_broken)  # No term is to read a state that blew up.
        if len(restarted):
            self._restart(restarted, {})
        self.sense(restarted)
        parts, is_ended = self._judged()
        rewards = np.maximum(sum(parts.values()), self.least_reward) * (goes_on & ~is_broken)
        terminated = (is_broken | is_ended) & goes_on
        truncated = (self.age + self._wait >= self._limit) & goes_on
        self._is_over, (numbers, is_success) = terminated | truncated, self.report()
        info = numbers | {"reward": parts, "is_success": is_success & ~terminated, "_is_success": self._is_over.copy()}
        if is_broken.any():
            info[BLEW_UP] = is_broken
        return self._observations(), rewards, terminated, truncated, info

    def go_on(self) -> None:
        """Keep the next step from resetting the robots whose episodes have ended."""
        self._is_over[:] = False

    def state_dict(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).copy() for name in self.remembered}
        rest = {"engine": self.engine.saved(), "generator": self.np_random.bit_generator.state}
        return {"version": STATE_VERSION, "arrays": arrays, **rest}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if state["version"] > STATE_VERSION:
            raise InputError("the robots' state was saved by a later ppo. Upgrade ppo.")
        for name, values in state["arrays"].items():
            setattr(self, name, np.array(values))
        self.engine.load(state["engine"])
        self.np_random.bit_generator.state = state["generator"]

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "engine"):
            self.engine.close()

    def _judged(self) -> tuple[dict[str, Array], Array]:
        """Each reward term, weighted, and whose episodes have ended."""
        rows, rewards, is_ended = self.num_envs, self.terms["rewards"], np.zeros(self.num_envs, bool)
        for name, (term, limit, _) in self.terms["endings"].items():
            is_ended |= column(name, term(self) if limit is None else term(self, limit), rows) != 0
        return {name: weight * column(name, term(self), rows) for name, (term, weight, _) in rewards.items()}, is_ended

    def _count_blow_ups(self, is_broken: Array) -> None:
        """Say so at the first, and stop the run if there are too many to learn the task from the rest."""
        self._steps += self.num_envs
        if not is_broken.any():
            return
        if not self._blow_ups:
            print(f"Warning: the simulation blew up, which ended an episode. {STEADYING}.", file=sys.stderr)
        self._blow_ups += int(is_broken.sum())
        is_hopeless = self._blow_ups > max(FEW_BLOW_UPS, self._steps / 4)
        is_frequent = self._blow_ups > SPARE_BLOW_UPS + self._steps / STEPS_A_BLOW_UP
        if is_hopeless or is_frequent:
            raise RunError(f"the simulation keeps blowing up. {STEADYING}")

    def _restart(self, rows: Array, options: Mapping[str, Any], is_varied: bool = True) -> None:
        engine, robot = self.engine, self.robot
        engine.clear(rows)
        engine.qpos[rows], engine.ctrl[rows] = robot.data.qpos, robot.angles(robot.powered)
        self.action[rows] = self.last_action[rows] = self.delay[rows] = self.noise[rows] = 0
        self.age[rows] = self._wait[rows] = 0
        self.before_randomising(rows)
        for term, value, _ in self.terms["randomise"].values() if is_varied else ():
            term(self, rows) if value is None else term(self, rows, value)
        engine.refit(rows)
        self.place(rows, options)
        engine.locate(rows)

    def before_randomising(self, rows: Array) -> None:
        """Undo what the task's own randomisation did to these rows."""

    def _observations(self) -> dict[str, Array]:
        observations, rows = {}, self.num_envs
        for part, noises in self._noises.items():
            values = np.concatenate(
                [np.reshape(term(self), (rows, -1)) for term, *_ in self.terms[PARTS[part]].values()], 1, dtype="f"
            )
            if noises.any():
                values += (self.np_random.random(values.shape, np.float32) - 0.5) * (2 * noises * self.noise)
            observations[part] = values
        return observations

    def _terms(self, settings: Settings) -> dict[str, dict[str, Term]]:
        chosen = {group: overlaid(self.usual_terms[group], getattr(settings, group), group) for group in GROUPS}
        chosen["rewards"] = {name: term for name, term in chosen["rewards"].items() if term.value}
        if empty := [group for group in ("rewards", "observations") if not chosen[group]]:
            raise InputError(f"ENV_KWARGS.{empty[0]} drops every term. Keep one.")
        if self.least_reward == 0 and max(term.value for term in chosen["rewards"].values()) < 0:
            raise InputError("ENV_KWARGS.rewards leaves no positive weight, and the sum is never below 0. Give one.")
        return chosen

    def _compiled(self, is_drawn: bool) -> Any:
        """Only the shapes that the task has given a `priority` touch the ground, and none touch each other."""
        spec = self.robot.spec
        for geom in list(spec.geoms):
            geom.contype, geom.conaffinity = int(geom.priority == TOUCHES), 0
            if self.num_envs > 1 and not geom.contype and not spec.tendons:
                spec.delete(geom)
        add_ground(spec, self._ground, is_drawn)
        if is_stiff := self.robot.model.neq and self.robot.model.opt.timestep < 0.002:  # Its file knows best.
            self.substeps = round(self.dt / self.robot.model.opt.timestep)
        spec.option = mujoco.MjSpec().option
        spec.option.timestep, spec.option.integrator = self.dt / self.substeps, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        spec.option.iterations, spec.option.ls_iterations, spec.option.tolerance = (
            (100, 50, 1e-8) if is_stiff else (8, 8, 1e-4)
        )
        spec.option.disableflags = mujoco.mjtDisableBit.mjDSBL_ISLAND | mujoco.mjtDisableBit.mjDSBL_MIDPHASE
        if self.num_envs > 1 and self.robot.is_mobile:
            spec.fuse_static()
        return spec.compile()


TOUCHES = 100


def _as_slice(indices: Array) -> Any:
    """If they are successive, which makes reading them free."""
    return slice(int(indices[0]), int(indices[-1]) + 1) if (np.diff(indices) == 1).all() else indices

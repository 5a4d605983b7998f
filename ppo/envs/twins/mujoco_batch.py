"""Many simulations of one of Gymnasium's walkers, on `mujoco.batch`.

Gymnasium's own environment is the reference. The model is the reference's own, so the physics is the same to the bit.
A test holds the observations, rewards, endings and `info` to the reference's.

A twin is ppo's own batched version of someone else's environment, and each of its rows is one simulation. MuJoCo keeps
the joints' positions in `qpos`, their speeds in `qvel`, the motors' controls in `ctrl`, and the outer forces on each
body in `cfrc_ext`. The floor axes are those that a walker can move along: x, or x and y.
"""

import inspect
from collections.abc import Iterable
from typing import Any, NamedTuple

import mujoco
import numpy as np
from mujoco.batch import Batch as MujocoBatch

from ppo.base import Array
from ppo.base.blow_ups import keep_mujoco_log_off_disk
from ppo.base.machine import physics_threads
from ppo.envs.adapting.columns import Columns
from ppo.envs.adapting.layers import time_limit_of
from ppo.envs.blaming import RowError
from ppo.envs.making.in_process import make_here
from ppo.envs.source import EnvSource
from ppo.envs.stepping.batch import ALL, Batch, Step
from ppo.envs.twins.mujoco_walkers import Walker
from ppo.spaces import Spaces

_FREE_JOINT_SPEEDS = 6
"""`qfrc_actuator` starts with this many entries for the floating base, which has no motors."""
_MAIN_BODY = 1
"""The torso's index. Body 0 is the world."""
_FORCE_AND_TORQUE = 6
"""The numbers that `cfrc_ext` has for each body."""


class _Bounds(NamedTuple):
    """What each number of `qpos`, and then of `qvel`, must lie strictly between. Both are [nq + nv]."""

    low: Array
    high: Array


class BatchedWalkers(Batch):
    """The twin of a `Walker`. Its arrays `qpos`, `qvel` and `ctrl` are live views of the B simulations' own."""

    def __init__(self, source: EnvSource, count: int, spaces: Spaces, walker: Walker) -> None:
        """Make one real environment from the recipe `source`, for its model, and `count` simulations of that model."""
        super().__init__(spaces, count)
        keep_mujoco_log_off_disk()
        with make_here(source) as reference:
            self._task: Any = reference.unwrapped
            self._time_limit = time_limit_of(reference) or np.inf
        self._walker = walker
        self._model = self._task.model
        self._dt = self._task.dt
        self._arguments = _all_arguments(type(self._task), source)
        self._has_contact_forces = "cfrc_ext" in walker.fields

        # The contact forces are worked out from a simulation's whole data, so that must persist after a step.
        self.batch = MujocoBatch(self._model, count, physics_threads(count), persistent=self._has_contact_forces)
        self._qpos = self.batch.bind("qpos")
        self._qvel = self.batch.bind("qvel")
        self._ctrl = self.batch.bind("ctrl")
        self._body_positions: Any = None
        """[B, bodies, 3] positions, if the tracked point is worked out from those."""
        if walker.tracked_point != "qpos":
            # `xpos` is the origin of each body, and `xipos` its centre of mass.
            self._body_positions = self.batch.bind("xpos" if walker.tracked_point == "main body" else "xipos")
        self._contact_forces = np.zeros((count, self._model.nbody, _FORCE_AND_TORQUE))
        self._scratch_data = mujoco.MjData(self._model)

        self._row_numbers = np.arange(count)
        self._lengths = np.zeros(count, int)
        """[B] steps that each row's episode has taken."""
        self._last_positions = np.zeros((count, walker.floor_axes))
        """[B, floor axes]: where each tracked point was after the last step."""
        self._healthy_bounds = self._find_healthy_bounds() if "healthy_z_range" in self._arguments else None

        hides_position = self._arguments["exclude_current_positions_from_observation"]
        first_observed = walker.floor_axes if hides_position else 0
        self._observed = [self._qpos[:, first_observed:], self._qvel, *self._observed_fields()]
        """The [B, n] live views that an observation is joined from."""
        first_speed = self._model.nq - first_observed
        self._speed_columns = slice(first_speed, first_speed + self._model.nv)

    def reset(self, rows: Array, seeds: Iterable[int]) -> Array:
        """Start these rows with the noise that the reference draws from each seed, and return their observations."""
        noise = self._arguments["reset_noise_scale"]
        # This stage computes nothing yet. `forward` does, once the positions and speeds are set.
        self.batch.reset(rows, stage=mujoco.mjtStage.mjSTAGE_NONE)
        for row, seed in zip(rows.tolist(), seeds, strict=True):
            rng = np.random.default_rng(seed)
            self._qpos[row] = self._task.init_qpos + rng.uniform(-noise, noise, self._model.nq)
            if self._walker.has_normal_start:
                self._qvel[row] = noise * rng.standard_normal(self._model.nv)
            else:
                self._qvel[row] = rng.uniform(-noise, noise, self._model.nv)
        self.batch.forward(rows)
        self._contact_forces[rows] = 0
        self._lengths[rows] = 0
        self._last_positions[rows] = self._tracked_positions(rows)
        return self._frames(rows)

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        """Step the simulations, and work out what the reference would return. The terms add up in its order."""
        arguments = self._arguments
        self._simulate(actions, rows)
        lengths = self._lengths[rows]  # A view.
        lengths += 1
        positions = self._tracked_positions(rows)
        velocities = (positions - self._last_positions[rows]) / self._dt
        self._last_positions[rows] = positions

        qpos = self._qpos[rows]
        rewards = arguments["forward_reward_weight"] * velocities[:, 0]
        info = {"x_position": qpos[:, 0], "x_velocity": velocities[:, 0], "reward_forward": rewards}
        terminated = np.zeros(len(qpos), bool)
        if self._healthy_bounds:  # HalfCheetah and Swimmer have none, since they cannot fail.
            low, high = self._healthy_bounds
            qpos_and_qvel = np.concatenate([qpos, self._qvel[rows]], axis=1)
            is_healthy = np.logical_and.reduce((low < qpos_and_qvel) & (qpos_and_qvel < high), axis=1)
            info["reward_survive"] = is_healthy * float(arguments["healthy_reward"])
            rewards = rewards + info["reward_survive"]
            if arguments["terminate_when_unhealthy"]:
                terminated = ~is_healthy

        controls = self._ctrl[rows] if self._walker.has_float64_effort else actions
        penalties = -arguments["ctrl_cost_weight"] * np.add.reduce(controls * controls, axis=1)
        info["reward_ctrl"] = penalties
        if self._has_contact_forces:
            info["reward_contact"] = -self._contact_costs(self._update_contact_forces(rows))
            penalties = penalties + info["reward_contact"]

        if self._walker.reports_height:
            info["z_distance_from_origin"] = qpos[:, 1] - self._task.init_qpos[1]
        if self._walker.floor_axes == 2:
            info["y_position"] = qpos[:, 1]
            info["y_velocity"] = velocities[:, 1]
            info["distance_from_origin"] = np.hypot(qpos[:, 0], qpos[:, 1])
        truncated = lengths >= self._time_limit
        return Step(self._frames(rows), rewards + penalties, terminated, truncated, Columns([(info, None)]))

    def _simulate(self, actions: Array, rows: slice) -> None:
        """Run these rows' physics for one step of the task, with these [rows, motors] controls."""
        self._ctrl[rows] = actions
        simulations = None if rows == ALL else self._row_numbers[rows]
        try:
            self.batch.step(simulations, self._task.frame_skip)
        except mujoco.batch.SimulationError as error:
            first_row = rows.start or 0
            raise RowError(int(error.ids[0]) - first_row) from error

    def _observed_fields(self) -> list[Array]:
        """A flat [B, n] live view of each field of `MjData` that is observed after the positions and speeds."""
        views = []
        for name in self._walker.fields:
            field = self._contact_forces if name == "cfrc_ext" else self.batch.bind(name)
            if self._arguments[f"include_{name}_in_observation"]:
                # The other fields have an entry for each body, and the world's is left out.
                first_entry = _FREE_JOINT_SPEEDS if name == "qfrc_actuator" else _MAIN_BODY
                views.append(field[:, first_entry:].reshape(self.size, -1))
        return views

    def _find_healthy_bounds(self) -> _Bounds:
        """Merge the task's healthy ranges, for its height, its angle and all the rest, into one pair of bounds."""
        size = self._model.nq + self._model.nv
        low = np.full(size, -np.inf)
        high = np.full(size, np.inf)
        height = self._walker.floor_axes  # In `qpos`, the height follows the floor axes, and any angle follows it.
        columns_of_range = {
            "healthy_z_range": slice(height, height + 1),
            "healthy_angle_range": slice(height + 1, height + 2),
            "healthy_state_range": slice(height + 1, None),
        }
        for name, columns in columns_of_range.items():
            least, most = map(float, self._arguments.get(name, (-np.inf, np.inf)))
            if self._walker.includes_ends:  # `step` compares strictly, so the range grows by the last bit.
                least = np.nextafter(least, -np.inf)
                most = np.nextafter(most, np.inf)
            low[columns] = np.maximum(low[columns], least)
            high[columns] = np.minimum(high[columns], most)
        return _Bounds(low, high)

    def _tracked_positions(self, rows: Array | slice) -> Array:
        """[rows, floor axes]: where on the floor the point is whose forward speed is rewarded."""
        if self._walker.tracked_point == "qpos":
            return self._qpos[rows, : self._walker.floor_axes]
        if self._walker.tracked_point == "main body":
            return self._body_positions[rows, _MAIN_BODY, :2]
        masses = self._model.body_mass
        weighted_positions = self._body_positions[rows, :, :2] * masses[:, None]
        return np.add.reduce(weighted_positions, axis=1) / masses.sum()

    def _update_contact_forces(self, rows: slice) -> Array:
        """Work out the outer forces on each body after a step, and return them as [rows, bodies, 6].

        The reference takes them from the contacts of the integrator's last stage. A sensor would give those of the
        first, and the batch cannot make the reference's call, so each simulation's data is copied out for it.
        """
        scratch_forces = self._scratch_data.cfrc_ext
        for row in self._row_numbers[rows].tolist():
            data = self.batch.get_data(row, self._scratch_data)
            mujoco.mj_rnePostConstraint(self._model, data)
            self._contact_forces[row] = scratch_forces
        forces = self._contact_forces[rows]
        if "contact_force_range" in self._arguments:
            least, most = self._arguments["contact_force_range"]
            forces.clip(least, most, out=forces)
        return forces

    def _contact_costs(self, forces: Array) -> Array:
        """The [rows] costs of these [rows, bodies, 6] contact forces."""
        sums_of_squares = np.square(forces).reshape(len(forces), -1).sum(axis=1)
        costs = self._arguments["contact_cost_weight"] * sums_of_squares
        if "contact_cost_range" in self._arguments:
            least, most = self._arguments["contact_cost_range"]
            return costs.clip(least, most)
        return costs

    def _frames(self, rows: Array | slice) -> Array:
        """The [rows, width] observations of these rows as they are now."""
        frames = np.concatenate([view[rows] for view in self._observed], axis=1, dtype=np.float32)
        limit = self._walker.speed_limit
        if limit:
            speeds = frames[:, self._speed_columns]
            np.minimum(np.maximum(speeds, -limit), limit, out=speeds)  # Faster than np.clip.
        return frames


def _all_arguments(task_class: type, source: EnvSource) -> dict[str, Any]:
    """Every argument of the reference's class, as the source gives it or else at its default."""
    parameters = inspect.signature(task_class).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    return defaults | source.all_kwargs

"""Many simulations of one walker on `mujoco.batch`.

The model is the reference's own, so the physics is the same to the bit. A test holds the observations, rewards, endings
and `info` to the reference's.
"""

import inspect
from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch as MujocoBatch

from ppo.base import Array
from ppo.base.blow_ups import keep_mujoco_log_off_disk
from ppo.base.machine import physics_threads
from ppo.envs.adapting.adapter import time_limit_of
from ppo.envs.adapting.columns import Columns
from ppo.envs.blaming import RowError
from ppo.envs.making.in_process import make_here
from ppo.envs.source import EnvSource
from ppo.envs.stepping.batch import ALL, Batch, Step
from ppo.envs.twins.mujoco_walkers import Walker
from ppo.spaces import Spaces

_UNOBSERVED_ROWS = {"qfrc_actuator": 6}
"""At the start of a field. Of the others it is one, the world's body."""


class BatchedWalkers(Batch):
    def __init__(self, source: EnvSource, count: int, spaces: Spaces, walker: Walker) -> None:
        super().__init__(spaces, count)
        keep_mujoco_log_off_disk()
        with make_here(source) as reference:
            task: Any = reference.unwrapped
            self._time_limit = time_limit_of(reference) or np.inf
        defaults = {name: one.default for name, one in inspect.signature(type(task)).parameters.items()}
        self._given = given = defaults | getattr(source.maker, "kwargs", {}) | source.kwargs
        self._walker, self._task, self._model, self._dt = walker, task, task.model, task.dt
        self._has_forces = "cfrc_ext" in walker.fields
        self.batch = batch = MujocoBatch(task.model, count, physics_threads(count), persistent=self._has_forces)
        self._qpos, self._qvel, self._ctrl = map(batch.bind, ("qpos", "qvel", "ctrl"))
        self._forces, self._scratch = np.zeros((count, task.model.nbody, 6)), mujoco.MjData(task.model)
        self._ids, self._lengths, self._places = np.arange(count), np.zeros(count, int), np.zeros((count, walker.plane))
        self._bodies: Any = None if walker.place == "qpos" else batch.bind("xpos" if "main_body" in given else "xipos")

        hidden = walker.plane * bool(given["exclude_current_positions_from_observation"])
        self._observed = [self._qpos[:, hidden:], self._qvel]  # Live views.
        self._speeds = slice(task.model.nq - hidden, task.model.nq - hidden + task.model.nv)
        for name in walker.fields:
            field = self._forces if name == "cfrc_ext" else batch.bind(name)
            if given[f"include_{name}_in_observation"]:
                self._observed.append(field[:, _UNOBSERVED_ROWS.get(name, 1) :].reshape(count, -1))
        self._bounds = self._healthy_bounds() if "healthy_z_range" in given else None

    def reset(self, rows: Array, seeds: Iterable[int]) -> Array:
        task, noise = self._task, self._given["reset_noise_scale"]
        self.batch.reset(rows, stage=mujoco.mjtStage.mjSTAGE_NONE)
        for row, rng in zip(rows.tolist(), map(np.random.default_rng, seeds), strict=True):
            self._qpos[row] = task.init_qpos + rng.uniform(-noise, noise, self._model.nq)
            size, is_normal = self._model.nv, self._walker.has_normal_start
            self._qvel[row] = noise * rng.standard_normal(size) if is_normal else rng.uniform(-noise, noise, size)
        self.batch.forward(rows)
        self._forces[rows], self._lengths[rows], self._places[rows] = 0, 0, self._place(rows)
        return self._frames(rows)

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        given, qpos, lengths = self._given, self._qpos[rows], self._lengths[rows]
        self._ctrl[rows] = actions
        try:
            self.batch.step(None if rows == ALL else self._ids[rows], self._task.frame_skip)
        except mujoco.batch.SimulationError as error:
            raise RowError(int(error.ids[0]) - (rows.start or 0)) from error
        lengths += 1
        place = self._place(rows)
        velocity = (place - self._places[rows]) / self._dt
        self._places[rows] = place

        info = {"x_position": qpos[:, 0], "x_velocity": velocity[:, 0]}
        rewards = info["reward_forward"] = given["forward_reward_weight"] * velocity[:, 0]
        terminated = np.zeros(len(qpos), bool)
        if self._bounds:
            state = np.concatenate([qpos, self._qvel[rows]], axis=1)
            is_healthy = np.logical_and.reduce((self._bounds[0] < state) & (state < self._bounds[1]), axis=1)
            info["reward_survive"] = is_healthy * float(given["healthy_reward"])
            rewards = rewards + info["reward_survive"]
            terminated = ~is_healthy if given["terminate_when_unhealthy"] else terminated
        # The reference adds up its squares in the actions' own float32, but for Humanoid.
        effort = self._ctrl[rows] if self._walker.place == "mass centre" else actions
        costs = info["reward_ctrl"] = -given["ctrl_cost_weight"] * np.add.reduce(effort * effort, axis=1)
        if self._has_forces:
            info["reward_contact"] = -self._contact_costs(rows)
            costs = costs + info["reward_contact"]
        if self._walker.reports_height:
            info["z_distance_from_origin"] = qpos[:, 1] - self._task.init_qpos[1]
        if self._walker.plane == 2:
            info |= {"y_position": qpos[:, 1], "y_velocity": velocity[:, 1]}
            info["distance_from_origin"] = np.hypot(qpos[:, 0], qpos[:, 1])
        truncated = lengths >= self._time_limit
        return Step(self._frames(rows), rewards + costs, terminated, truncated, Columns([(info, None)]))

    def _healthy_bounds(self) -> tuple[Array, Array]:
        """What each number of `qpos` and then `qvel` must lie strictly between."""
        low, high = np.full((2, self._model.nq + self._model.nv), [[-np.inf], [np.inf]])
        height = self._walker.plane
        for name, at in (("z", height), ("angle", height + 1), ("state", slice(height + 1, None))):
            least, most = map(float, self._given.get(f"healthy_{name}_range", (-np.inf, np.inf)))
            if self._walker.includes_ends:
                least, most = np.nextafter(least, -np.inf), np.nextafter(most, np.inf)
            low[at], high[at] = np.maximum(low[at], least), np.minimum(high[at], most)
        return low, high

    def _place(self, rows: Any) -> Array:
        if self._walker.place == "mass centre":
            masses = self._model.body_mass
            return np.add.reduce(self._bodies[rows, :, :2] * masses[:, None], axis=1) / masses.sum()
        return self._qpos[rows, : self._walker.plane] if self._bodies is None else self._bodies[rows, 1, :2]

    def _contact_costs(self, rows: slice) -> Array:
        """Also brings the observed forces up to date.

        The reference works them out after its step, from the contacts of the integrator's last stage. A sensor would
        give those of the first, and the batch cannot make that call, so each simulation's data is copied out for it.
        """
        scratch, given = self._scratch, self._given
        get_data, model, own = self.batch.get_data, self._model, scratch.cfrc_ext
        for row in self._ids[rows].tolist():
            mujoco.mj_rnePostConstraint(model, get_data(row, scratch))
            self._forces[row] = own
        forces = self._forces[rows]
        if "contact_force_range" in given:
            forces.clip(*given["contact_force_range"], out=forces)
        costs = given["contact_cost_weight"] * np.square(forces).reshape(len(forces), -1).sum(axis=1)
        return costs.clip(*given["contact_cost_range"]) if "contact_cost_range" in given else costs

    def _frames(self, rows: Any) -> Array:
        frames = np.concatenate([part[rows] for part in self._observed], axis=1, dtype=np.float32)
        if limit := self._walker.speed_limit:
            speeds = frames[:, self._speeds]
            np.minimum(np.maximum(speeds, -limit), limit, out=speeds)
        return frames

"""Simulations on `mujoco.batch`. A single one is a plain `MjData`, which its user may read and write.

A scene is the compiled model of a robot and its ground. A substep is one step of the physics, and several make one step
of the task. `_batch` is None when there is only one simulation.
"""

import copy
from typing import TypedDict

import mujoco
import numpy as np
from mujoco.batch import Batch

from ppo.base import Array
from ppo.base.blow_ups import keep_mujoco_log_off_disk
from ppo.base.machine import physics_threads
from ppo.robots.scenes import Scene

MOST_TURN = 1.0
"""The most radians that a joint may turn in a substep. At 150 substeps a second, that is 1,400 turns a minute.

No integrator follows a faster joint. MuJoCo itself notices only accelerations of 1e10, several steps later or never.
"""

_WHOLE_STATE = mujoco.mjtState.mjSTATE_INTEGRATION

keep_mujoco_log_off_disk()  # On import, since reading a robot's file may already warn.


class EngineState(TypedDict):
    """All that an engine needs to go on exactly as it would have."""

    state: Array
    """MuJoCo's state of each simulation, [simulations, numbers]."""
    fields: dict[str, Array]
    """The fields of the model in which the simulations differ."""


class Engine:
    """Simulations of a scene. Its arrays are live, and have MuJoCo's layout with a row for each simulation first.

    After a step, `links` and `sites` are one substep old. `rows` are always the numbers of some simulations.
    """

    def __init__(self, scene: Scene, count: int) -> None:
        self.model = copy.copy(scene.model)
        self.data = mujoco.MjData(scene.model)
        """The simulation itself if there is only one, and otherwise unused."""
        self._nominal_model = scene.model
        self._substeps = scene.substeps
        self._targets = scene.robot.targets
        self._collision_weights = scene.collision_weights
        self._speed_limit = MOST_TURN / scene.model.opt.timestep
        self._batch = Batch(self.model, count, physics_threads(count)) if count > 1 else None
        self._scratch = mujoco.MjData(scene.model)
        """Data for `mj_setConst` to overwrite, in place of the simulation's."""
        self._fields: dict[str, Array] = {}
        """The model's fields that `field` has handed out, which are the only ones that can have changed."""

        self.qpos = self.bind("qpos")
        self.qvel = self.bind("qvel")
        self.ctrl = self.bind("ctrl")
        self.links = self.bind("xpos")
        """Where each body is, [simulations, bodies, 3]."""
        self.sites = self.bind("site_xpos")
        """Where each site is, [simulations, sites, 3]."""
        self._sensors = self.bind("sensordata")

    def bind(self, name: str) -> Array:
        """A field of `MjData` in every simulation, as a live array."""
        if self._batch is None:
            return getattr(self.data, name)[None]
        return self._batch.bind(name)

    def field(self, name: str) -> Array:
        """A field of `MjModel` in every simulation, as a live array. Each may then have its own value of it."""
        if name not in self._fields:
            if self._batch is None:
                self._fields[name] = getattr(self.model, name)[None]
            else:
                self._fields[name] = self._batch.expand(name)
        return self._fields[name]

    def values_of(self, name: str) -> Array:
        """A field of `MjModel` to read, with a row for each simulation whether or not they differ in it."""
        if name in self._fields:
            return self._fields[name]
        shared = getattr(self.model, name)
        return np.broadcast_to(shared, (len(self.qpos), *shared.shape))

    def collisions(self) -> Array:
        """Whether each robot touched anything in its last substep, but for its feet on the ground."""
        return self._sensors @ self._collision_weights > 0

    def overlaps(self, rows: Array) -> Array:
        """The same as `collisions` for these robots, as `qpos` now places them. This also does what `locate` does."""
        if self._batch is None:
            mujoco.mj_forward(self.model, self.data)
        else:
            self._batch.forward(rows)
        return self._sensors[rows] @ self._collision_weights > 0

    def clear(self, rows: Array) -> None:
        """Put these simulations' state, and their fields too, back as the scene has them."""
        for name, values in self._fields.items():
            values[rows] = getattr(self._nominal_model, name)
        if self._batch is None:
            mujoco.mj_resetData(self.model, self.data)
        else:
            self._batch.reset(rows, stage=mujoco.mjtStage.mjSTAGE_NONE)

    def locate(self, rows: Array) -> None:
        """Bring these simulations' `links` and `sites` up to date with `qpos`."""
        if self._batch is None:
            mujoco.mj_forward(self.model, self.data)
        else:
            self._batch.forward(rows, mujoco.mjtStage.mjSTAGE_POS)

    def refit(self, rows: Array) -> None:
        """Work out again the constants that follow from these simulations' fields, after those have been written."""
        if not self._fields:
            return
        if self._batch is None:
            mujoco.mj_setConst(self.model, self._scratch)
        else:
            self._batch.set_const(rows)

    def step(self, targets: Array, late_substeps: Array) -> Array:
        """Advance by one step of the task. Returns whether each simulation blew up, which leaves its state useless.

        The moved joints' motors get the [simulations, joints] `targets` after each simulation's number of
        `late_substeps`, which is fewer than make a step. Until then they keep their old ones.
        """
        nearly_a_step = (self._substeps - 0.5) * self.model.opt.timestep  # Half a substep allows for rounding.
        due = self._times() + nearly_a_step
        for late in np.unique(late_substeps).tolist():
            rows = np.flatnonzero(late_substeps == late)
            self.advance(rows, late)
            self.ctrl[rows, self._targets] = targets[rows]
            self.advance(rows, self._substeps - late)

        was_restarted = self._times() < due  # When MuJoCo notices a blow-up, it starts again from time 0.
        is_slow_enough = np.abs(self.qvel).max(axis=1) < self._speed_limit  # NaN is not.
        return was_restarted | ~is_slow_enough

    def advance(self, rows: Array, substeps: int) -> None:
        """Let some substeps go by in these simulations alone, on MuJoCo, with their motors' targets as they are."""
        if substeps == 0:
            return
        if self._batch is None:
            mujoco.mj_step(self.model, self.data, substeps)
        else:
            self._batch.step(rows, substeps)

    def snapshot(self) -> EngineState:
        """A copy of every simulation's state, for `restore`."""
        if self._batch is None:
            state = np.zeros((1, mujoco.mj_stateSize(self.model, _WHOLE_STATE)))
            mujoco.mj_getState(self.model, self.data, state[0], _WHOLE_STATE)
        else:
            state = self._batch.state.copy()
        return EngineState(state=state, fields={name: values.copy() for name, values in self._fields.items()})

    def restore(self, snapshot: EngineState) -> None:
        """Put every simulation back as it was at a snapshot."""
        for name, values in snapshot["fields"].items():
            self.field(name)[:] = values
        self.refit(np.arange(len(self.qpos)))
        if self._batch is None:
            mujoco.mj_setState(self.model, self.data, snapshot["state"][0], _WHOLE_STATE)
        else:
            self._batch.state[:] = snapshot["state"]

    def close(self) -> None:
        """Free what garbage collection would not. MuJoCo has nothing of that kind."""

    def _times(self) -> Array:
        """Each simulation's clock, in seconds."""
        if self._batch is None:
            return np.array([self.data.time])
        return self._batch.bind("time")

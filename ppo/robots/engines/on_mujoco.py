"""Simulations on `mujoco.batch`. A single one is a plain `MjData`, which its user may read and write."""

import copy
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from ppo.base import Array
from ppo.base.blow_ups import keep_mujoco_log_off_disk
from ppo.base.machine import physics_threads

_STATE, _STAGE = mujoco.mjtState.mjSTATE_INTEGRATION, mujoco.mjtStage
MOST_TURN = 1.0
"""In radians a substep. No integrator follows a faster joint: at 150 substeps a second, it is 1,400 turns a minute.
MuJoCo itself notices only accelerations of 1e10, which may come several steps later, or never."""

keep_mujoco_log_off_disk()  # On import, since reading a robot's file may already warn.


class Engine:
    """Its arrays are live, and have MuJoCo's layout. After a step, `links` and `sites` are one substep old."""

    def __init__(self, model: Any, count: int, substeps: int) -> None:
        self.model, self._substeps, self._fields = copy.copy(model), substeps, dict[str, Array]()
        self._batch: Any = Batch(self.model, count, physics_threads(count)) if count > 1 else None
        self._nominal = model
        self._speed_limit = MOST_TURN / model.opt.timestep
        self.data, self._scratch = mujoco.MjData(model), mujoco.MjData(model)
        self.qpos, self.qvel, self.ctrl = map(self.bind, ("qpos", "qvel", "ctrl"))
        self.links, self.sites = self.bind("xpos"), self.bind("site_xpos")

    def bind(self, name: str) -> Array:
        """A field of `MjData`."""
        return self._batch.bind(name) if self._batch else getattr(self.data, name)[None]

    def field(self, name: str) -> Array:
        """A field of `MjModel`, which each simulation may then have its own value of."""
        if name not in self._fields:
            self._fields[name] = self._batch.expand(name) if self._batch else getattr(self.model, name)[None]
        return self._fields[name]

    def clear(self, rows: Array) -> None:
        """Their state, and their fields too."""
        for name, values in self._fields.items():
            values[rows] = getattr(self._nominal, name)
        if self._batch:
            self._batch.reset(rows, stage=_STAGE.mjSTAGE_NONE)
        else:
            mujoco.mj_resetData(self.model, self.data)

    def locate(self, rows: Array) -> None:
        """Bring `links` and `sites` up to date with `qpos`."""
        if self._batch:
            self._batch.forward(rows, _STAGE.mjSTAGE_POS)
        else:
            mujoco.mj_forward(self.model, self.data)

    def refit(self, rows: Array) -> None:
        """After their fields have been written."""
        if self._fields and self._batch:
            self._batch.set_const(rows)
        elif self._fields:
            mujoco.mj_setConst(self.model, self._scratch)

    def step(self) -> Array:
        """Returns which simulations blew up. Their state is then of no use."""
        least_seconds = (self._substeps - 0.5) * self.model.opt.timestep
        times = self._batch.bind("time") if self._batch else np.array([self.data.time])
        due = times + least_seconds
        if self._batch:
            self._batch.step(None, self._substeps)
        else:
            mujoco.mj_step(self.model, self.data, self._substeps)
            times[0] = self.data.time
        was_noticed = times < due  # MuJoCo starts those again, from time 0.
        is_too_fast = ~(np.abs(self.qvel).max(axis=1) < self._speed_limit)  # NaN is too.
        return was_noticed | is_too_fast

    def saved(self) -> dict[str, Any]:
        state = self._batch.state.copy() if self._batch else np.zeros((1, mujoco.mj_stateSize(self.model, _STATE)))
        if not self._batch:
            mujoco.mj_getState(self.model, self.data, state[0], _STATE)
        return {"state": state, "fields": {name: values.copy() for name, values in self._fields.items()}}

    def load(self, saved: dict[str, Any]) -> None:
        for name, values in saved["fields"].items():
            self.field(name)[:] = values
        self.refit(np.arange(len(self.qpos)))
        if self._batch:
            self._batch.state[:] = saved["state"]
        else:
            mujoco.mj_setState(self.model, self.data, saved["state"][0], _STATE)

    def close(self) -> None: ...

"""The same simulations with PyBullet's dynamics and contacts. MuJoCo only holds the arrays, and places the links.

All the robots share one world, in which they touch only the ground: a world for each would take 30 MB.
"""

import math
import tempfile
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from ppo.base import Array, InputError, check_bullet, silenced
from ppo.robots import ground
from ppo.robots.engines.on_mujoco import Engine
from ppo.robots.engines.urdf_writer import principal_axes, write_urdf

check_bullet()
with silenced():
    import pybullet as p

LONGEST_SUBSTEP = 0.0025
FIELDS = ("geom_friction", "body_mass", "body_inertia", "actuator_gainprm", "actuator_biasprm")
"""Those that may differ between simulations."""
SPACING = 100.0
"""Each robot is simulated this far from the next, on flat ground, so that no pairs of them need be tested."""


class BulletEngine(Engine):
    def __init__(self, model: Any, count: int, substeps: int) -> None:
        super().__init__(model, count, substeps)
        self._is_mobile, self._rows = bool(model.jnt_type[0] == mujoco.mjtJoint.mjJNT_FREE), np.arange(count)
        self._angles, self._speeds = slice(7 * self._is_mobile, None), slice(6 * self._is_mobile, None)
        self._motors = model.actuator_trnid[:, 0] - self._is_mobile
        self._dampers = model.dof_damping[self._speeds]
        # The motors are worked out here at each substep, which is stable only if that is short beside their damping.
        damping = self._dampers[self._motors] - model.actuator_biasprm[:, 2]
        stable = 0.4 * np.min(model.dof_armature[self._speeds][self._motors] / np.maximum(damping, 1e-9))
        seconds = substeps * model.opt.timestep
        self._substeps = math.ceil(seconds / np.clip(stable, LONGEST_SUBSTEP / 8, LONGEST_SUBSTEP))
        self._folder = tempfile.TemporaryDirectory()
        self._urdf = write_urdf(model, Path(self._folder.name))
        with silenced():
            self._client = p.connect(p.DIRECT)
        self._here = {"physicsClientId": self._client}
        self._timestep = seconds / self._substeps
        self._offsets = np.zeros((count, 3))
        self._offsets[:, 0] = self._rows * SPACING * (not model.nhfield)
        self._known: tuple[Array, Array]
        """The `qpos` and `qvel` that PyBullet has."""
        self._build()

    def field(self, name: str) -> Array:
        if name not in FIELDS:
            raise InputError(f"engine: pybullet cannot vary {name}. It can vary: {', '.join(FIELDS)}.")
        return super().field(name)

    def refit(self, rows: Array) -> None:
        for row in rows.tolist():
            masses, moments, frictions = (
                self._own(name)[row] for name in ("body_mass", "body_inertia", "geom_friction")
            )
            for body, link in self._links.items():
                inertia = (
                    principal_axes(self.model, body)[0] * moments[body].sum() / self.model.body_inertia[body].sum()
                )
                mass = masses[body] if self._is_mobile or link >= 0 else 0
                friction = max(frictions[self.model.geom_bodyid == body, 0], default=1)
                changes = {"mass": mass, "localInertiaDiagonal": inertia.tolist(), "lateralFriction": friction}
                p.changeDynamics(self._robots[row], link, **changes, **self._here)

    def step(self) -> Array:
        self._write(
            np.flatnonzero((self.qpos != self._known[0]).any(axis=1) | (self.qvel != self._known[1]).any(axis=1))
        )
        stiffness, damping = self._own("actuator_gainprm")[..., 0], -self._own("actuator_biasprm")[..., 2]
        angles, speeds, limits = (
            self.qpos[:, self._angles],
            self.qvel[:, self._speeds],
            self.model.actuator_forcerange.T,
        )
        rest, here = self.model.qpos0[self._angles], self._here
        for _ in range(self._substeps):
            torques = -self._dampers * speeds
            pull = stiffness * (self.ctrl - angles[:, self._motors]) - damping * speeds[:, self._motors]
            torques[:, self._motors] += pull.clip(*limits)
            for robot, forces in zip(self._robots, torques.tolist(), strict=True):
                p.setJointMotorControlArray(robot, self._joints, p.TORQUE_CONTROL, forces=forces, **here)
            p.stepSimulation(**here)
            states = np.array(
                [[one[:2] for one in p.getJointStates(robot, self._joints, **here)] for robot in self._robots]
            )
            angles[:], speeds[:] = states[..., 0] + rest, states[..., 1]
        for row in self._rows.tolist() if self._is_mobile else ():
            self._read_base(row)
        is_broken = ~(np.abs(self.qvel).max(axis=1) < 1000)
        self.qpos[is_broken], self.qvel[is_broken] = self.model.qpos0, 0
        self._known = self.qpos.copy(), self.qvel.copy()
        self._known[0][is_broken] = np.nan
        self.locate(self._rows)
        return is_broken

    def saved(self) -> dict[str, Any]:
        """PyBullet remembers contacts, and cannot hand them over. So a run drops them here, as a resume must."""
        self._forget()
        return super().saved()

    def load(self, saved: dict[str, Any]) -> None:
        super().load(saved)
        self._forget()

    def close(self) -> None:
        if self._client >= 0:
            p.disconnect(self._client)
            self._folder.cleanup()
        self._client = -1

    def _forget(self) -> None:
        p.restoreState(self._fresh, **self._here)
        self._known = self.qpos * np.nan, self.qvel * np.nan

    def _own(self, name: str) -> Array:
        shared = getattr(self.model, name)
        return self._fields.get(name, np.broadcast_to(shared, (len(self._rows), *shared.shape)))

    def _build(self) -> None:
        model, here = self.model, self._here
        p.setGravity(*model.opt.gravity, **here)
        p.setPhysicsEngineParameter(fixedTimeStep=self._timestep, deterministicOverlappingPairs=1, **here)
        floor = self._floor()
        p.changeDynamics(floor, -1, lateralFriction=1, **here)  # PyBullet multiplies the two frictions.
        p.setCollisionFilterGroupMask(floor, -1, 1, 2, **here)
        options = {"useFixedBase": not self._is_mobile, "flags": p.URDF_USE_INERTIA_FROM_FILE}
        with silenced():
            self._robots = [
                p.loadURDF(
                    str(self._urdf),
                    (at + model.body_pos[1]).tolist(),
                    model.body_quat[1, [1, 2, 3, 0]].tolist(),
                    **options,
                    **here,
                )
                for at in self._offsets
            ]
        infos = [p.getJointInfo(self._robots[0], at, **here) for at in range(p.getNumJoints(self._robots[0], **here))]
        by_joint, by_link = ({info[at].decode(): info[0] for info in infos} for at in (1, 12))
        self._joints = [by_joint[f"joint{joint}"] for joint in range(self._is_mobile, model.njnt)]
        self._links = {body: by_link.get(f"body{body}", -1) for body in range(1, model.nbody)}
        frictions = model.dof_frictionloss[
            self._speeds
        ].tolist()  # A motor that wants to stand still is a dry friction.
        for robot in self._robots:
            p.setJointMotorControlArray(robot, self._joints, p.VELOCITY_CONTROL, forces=frictions, **here)
            p.changeDynamics(robot, -1, linearDamping=0, angularDamping=0, **here)
            for link in range(-1, len(infos)):
                p.setCollisionFilterGroupMask(robot, link, 2, 1, **here)
        self.refit(self._rows)
        self._fresh = p.saveState(**here)
        self._forget()

    def _floor(self) -> int:
        if not self.model.nhfield:
            return p.createMultiBody(0, p.createCollisionShape(p.GEOM_PLANE, **self._here), **self._here)
        roughness, side = self.model.hfield_size[0, 2], ground.CELLS + 1
        heights = {
            "heightfieldData": (roughness * ground.bumps()).ravel().tolist(),
            "meshScale": [ground.CELL, ground.CELL, 1],
        }
        shape = p.createCollisionShape(
            p.GEOM_HEIGHTFIELD, numHeightfieldRows=side, numHeightfieldColumns=side, **heights, **self._here
        )
        return p.createMultiBody(0, shape, basePosition=[0, 0, roughness / 2], **self._here)  # It is centred.

    def _write(self, rows: Array) -> None:
        """Those that have been reset or pushed. PyBullet's base is the frame of its inertia."""
        for row in rows.tolist():
            robot, qpos, qvel = self._robots[row], self.qpos[row], self.qvel[row]
            angles = (qpos - self.model.qpos0)[self._angles, None].tolist()
            p.resetJointStatesMultiDof(robot, self._joints, angles, qvel[self._speeds, None].tolist(), **self._here)
            if self._is_mobile:
                arm, spin, turn = (
                    _turned(qpos[3:7], self.model.body_ipos[1]),
                    _turned(qpos[3:7], qvel[3:6]),
                    np.zeros(4),
                )
                mujoco.mju_mulQuat(turn, qpos[3:7], self.model.body_iquat[1])
                p.resetBasePositionAndOrientation(
                    robot, qpos[:3] + arm + self._offsets[row], np.roll(turn, -1), **self._here
                )
                p.resetBaseVelocity(robot, (qvel[:3] + np.cross(spin, arm)).tolist(), spin.tolist(), **self._here)

    def _read_base(self, row: int) -> None:
        qpos, qvel, flip = self.qpos[row], self.qvel[row], np.array([1, -1, -1, -1])
        centre, (x, y, z, w) = p.getBasePositionAndOrientation(self._robots[row], **self._here)
        velocity, spin = map(np.array, p.getBaseVelocity(self._robots[row], **self._here))
        mujoco.mju_mulQuat(qpos[3:7], np.array([w, x, y, z]), self.model.body_iquat[1] * flip)
        mujoco.mju_cross(swing := np.zeros(3), spin, arm := _turned(qpos[3:7], self.model.body_ipos[1]))
        qpos[:3], qvel[:3], qvel[3:6] = (
            centre - arm - self._offsets[row],
            velocity - swing,
            _turned(qpos[3:7] * flip, spin),
        )


def _turned(quat: Array, vector: Array) -> Array:
    mujoco.mju_rotVecQuat(result := np.zeros(3), vector, quat)
    return result

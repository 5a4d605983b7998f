"""A scene's simulations with PyBullet's dynamics and contacts. MuJoCo only holds the arrays, and places the links.

All the robots share one world, in which they touch only the ground: a world for each would take 30 MB.
The scene must hold nothing but the robot and the ground.

A row is one simulation's number. A substep is one step of the physics, and several make one step of the task. `_base`
has the columns of a floating base in `qpos` and `qvel`, and is None if the base is fixed, as an arm's is. MuJoCo keeps
a motor's stiffness in column 0 of `actuator_gainprm`, and minus its damping in column 2 of `actuator_biasprm`.
"""

import math
import tempfile
from pathlib import Path

import mujoco
import numpy as np

from ppo.base import Array, InputError, check_bullet, silenced
from ppo.robots.engines.on_mujoco import Engine, EngineState
from ppo.robots.engines.urdf_writer import joint_name, link_name, principal_axes, write_urdf
from ppo.robots.geometry.rotations import conjugate, product, rotated
from ppo.robots.geometry.vectors import X
from ppo.robots.scenes import FreeBody, Scene, ground

check_bullet()
with silenced():
    import pybullet

# A substep's seconds are between these two. Shorter ones would be too slow to be of use.
LONGEST_SUBSTEP = 0.0025
SHORTEST_SUBSTEP = LONGEST_SUBSTEP / 8

STABLE_SHARE = 0.4
"""A substep is this share of the quickest motor's armature over its damping. At 1, the damping would overshoot."""
SPEED_LIMIT = 1000
"""A simulation with a greater speed than this, in m/s or rad/s, has blown up."""
SPACING = 100.0
"""On flat ground each robot is simulated this many metres from the next, so that no pairs of them need be tested."""
FIELDS = ("geom_friction", "body_mass", "body_inertia", "actuator_gainprm", "actuator_biasprm")
"""The fields of the model that may differ between simulations."""

_BASE_LINK = -1
"""PyBullet's number for a base."""

# PyBullet's collision groups. Each collides only with the other.
_GROUND_GROUP = 1
_ROBOT_GROUP = 2

_JOINT_NAME = 1
_CHILD_NAME = 12
"""The places of two names in what `getJointInfo` returns."""


class BulletEngine(Engine):
    """An `Engine` that PyBullet steps. What was written into `qpos` and `qvel` is handed over before each step."""

    def __init__(self, scene: Scene, count: int) -> None:
        super().__init__(scene, count)
        model = scene.model
        self._rows = np.arange(count)
        self._base_body = model.body(scene.robot.base).id
        is_mobile = model.jnt_type[0] == mujoco.mjtJoint.mjJNT_FREE
        self._base = scene.free_body(scene.robot.base) if is_mobile else None

        # The joints that turn or slide come after the base's.
        self._first_joint = int(is_mobile)
        self._angles = slice(model.jnt_qposadr[self._first_joint], None)
        self._speeds = slice(model.jnt_dofadr[self._first_joint], None)
        self._powered = model.actuator_trnid[:, 0] - self._first_joint
        """Each motor's place among those joints."""
        self._joint_damping = model.dof_damping[self._speeds]

        seconds = scene.substeps * model.opt.timestep
        self._substeps = math.ceil(seconds / self._stable_substep())
        self._offsets = np.zeros((count, 3))
        """Where each robot's origin is in PyBullet's world."""
        if not ground.roughness_of(model):
            self._offsets[:, X] = self._rows * SPACING

        self._folder = tempfile.TemporaryDirectory()
        urdf = write_urdf(model, Path(self._folder.name))
        with silenced():
            self._client = pybullet.connect(pybullet.DIRECT)
        self._build_world(urdf, timestep=seconds / self._substeps)
        self._untouched_world = pybullet.saveState(physicsClientId=self._client)
        # The `qpos` and `qvel` that PyBullet has.
        self._known_qpos: Array
        self._known_qvel: Array
        self._forget()

    def field(self, name: str) -> Array:
        """A field of `MjModel` in every simulation, if it is one that PyBullet can follow."""
        if name not in FIELDS:
            raise InputError(f"engine: pybullet cannot vary {name}. It can vary: {', '.join(FIELDS)}.")
        return super().field(name)

    def refit(self, rows: Array) -> None:
        """Hand these simulations' masses, inertias and frictions to PyBullet."""
        model = self.model
        for row in rows.tolist():
            masses = self._values_of("body_mass")[row]
            inertias = self._values_of("body_inertia")[row]
            frictions = self._values_of("geom_friction")[row, :, 0]
            for body, link in self._links.items():
                # The moments as the URDF has them, times the factor by which this simulation's were randomised.
                moments = principal_axes(model, body).moments * inertias[body].sum() / model.body_inertia[body].sum()
                is_fixed = link == _BASE_LINK and self._base is None
                pybullet.changeDynamics(
                    self._robots[row],
                    link,
                    mass=0 if is_fixed else masses[body],  # PyBullet holds still what has no mass.
                    localInertiaDiagonal=moments.tolist(),
                    lateralFriction=max(frictions[model.geom_bodyid == body], default=1),
                    physicsClientId=self._client,
                )

    def step(self) -> Array:
        """Advance by one step of the task. Returns whether each simulation blew up."""
        was_moved = (self.qpos != self._known_qpos).any(axis=1)
        was_pushed = (self.qvel != self._known_qvel).any(axis=1)
        for row in np.flatnonzero(was_moved | was_pushed).tolist():
            self._write_state(row)

        self._simulate()
        if self._base is not None:
            for row in self._rows.tolist():
                self._read_base(row, self._base)

        is_slow_enough = np.abs(self.qvel).max(axis=1) < SPEED_LIMIT  # NaN is not.
        is_broken = ~is_slow_enough
        self.qpos[is_broken] = self.model.qpos0
        self.qvel[is_broken] = 0
        self._known_qpos = self.qpos.copy()
        self._known_qvel = self.qvel.copy()
        self._known_qpos[is_broken] = np.nan  # So that the next step hands PyBullet their fresh state.
        self.locate(self._rows)
        return is_broken

    def snapshot(self) -> EngineState:
        """A copy of every simulation's state.

        PyBullet remembers contacts, and cannot hand them over. So a run drops them here, as a resume must.
        """
        self._forget()
        return super().snapshot()

    def restore(self, snapshot: EngineState) -> None:
        """Put every simulation back as it was at a snapshot."""
        super().restore(snapshot)
        self._forget()

    def close(self) -> None:
        """Disconnect from PyBullet, and delete the robot's URDF."""
        if self._client >= 0:
            pybullet.disconnect(self._client)
            self._folder.cleanup()
        self._client = -1

    def _stable_substep(self) -> float:
        """A substep's longest seconds. The motors' torques are worked out here, which is stable only at short ones."""
        motor_damping = -self.model.actuator_biasprm[:, 2]
        damping = np.maximum(self._joint_damping[self._powered] + motor_damping, 1e-9)
        armatures = self.model.dof_armature[self._speeds][self._powered]
        return np.clip(STABLE_SHARE * np.min(armatures / damping), SHORTEST_SUBSTEP, LONGEST_SUBSTEP)

    def _forget(self) -> None:
        """Drop PyBullet's contacts, and have the next step hand it every simulation's state."""
        pybullet.restoreState(self._untouched_world, physicsClientId=self._client)
        self._known_qpos = np.full_like(self.qpos, np.nan)  # NaN equals nothing.
        self._known_qvel = np.full_like(self.qvel, np.nan)

    def _values_of(self, name: str) -> Array:
        """A field of the model with a row for each simulation, whether or not they differ in it."""
        if name in self._fields:
            return self._fields[name]
        shared = getattr(self.model, name)
        return np.broadcast_to(shared, (len(self._rows), *shared.shape))

    def _build_world(self, urdf: Path, timestep: float) -> None:
        """Fill PyBullet's world with the ground, and a robot for each simulation."""
        client = self._client
        pybullet.setGravity(*self.model.opt.gravity, physicsClientId=client)
        # Contacts are taken in a sorted order, so that a run repeats bit for bit.
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=timestep, deterministicOverlappingPairs=1, physicsClientId=client
        )
        _add_ground(client, ground.roughness_of(self.model))
        with silenced():
            self._robots = [self._load_robot(urdf, offset) for offset in self._offsets]

        joint_count = pybullet.getNumJoints(self._robots[0], physicsClientId=client)
        self._number_parts(joint_count)
        dry_frictions = self.model.dof_frictionloss[self._speeds].tolist()
        for robot in self._robots:
            # Dry friction is modelled as a motor with the target speed 0, whose force is limited to that friction.
            pybullet.setJointMotorControlArray(
                robot, self._joints, pybullet.VELOCITY_CONTROL, forces=dry_frictions, physicsClientId=client
            )
            # PyBullet adds drag by default, and the model has none.
            pybullet.changeDynamics(robot, _BASE_LINK, linearDamping=0, angularDamping=0, physicsClientId=client)
            for link in range(_BASE_LINK, joint_count):
                pybullet.setCollisionFilterGroupMask(robot, link, _ROBOT_GROUP, _GROUND_GROUP, physicsClientId=client)
        self.refit(self._rows)

    def _load_robot(self, urdf: Path, offset: Array) -> int:
        """Add one robot, and return PyBullet's number for it."""
        return pybullet.loadURDF(
            str(urdf),
            (offset + self.model.body_pos[self._base_body]).tolist(),
            _scalar_last(self.model.body_quat[self._base_body]).tolist(),
            useFixedBase=self._base is None,
            flags=pybullet.URDF_USE_INERTIA_FROM_FILE,
            physicsClientId=self._client,
        )

    def _number_parts(self, joint_count: int) -> None:
        """Find PyBullet's numbers for the model's joints and bodies. There, a link has the number of its joint."""
        joints = {}
        links = {}
        for number in range(joint_count):
            info = pybullet.getJointInfo(self._robots[0], number, physicsClientId=self._client)
            joints[info[_JOINT_NAME].decode()] = number
            links[info[_CHILD_NAME].decode()] = number
        self._joints = [joints[joint_name(joint)] for joint in range(self._first_joint, self.model.njnt)]
        # Body 0 is the world. The base is no joint's child, so it is the one body that `links` lacks.
        self._links = {body: links.get(link_name(body), _BASE_LINK) for body in range(1, self.model.nbody)}

    def _simulate(self) -> None:
        """Take the substeps of one step. After each, read the joints into `qpos` and `qvel`."""
        client = self._client
        powered = self._powered
        stiffness = self._values_of("actuator_gainprm")[..., 0]
        damping = -self._values_of("actuator_biasprm")[..., 2]
        least_torque, most_torque = self.model.actuator_forcerange.T
        zero_angles = self.model.qpos0[self._angles]  # PyBullet measures angles from these.
        angles = self.qpos[:, self._angles]
        speeds = self.qvel[:, self._speeds]

        for _ in range(self._substeps):
            pull = stiffness * (self.ctrl - angles[:, powered]) - damping * speeds[:, powered]
            torques = -self._joint_damping * speeds
            torques[:, powered] += pull.clip(least_torque, most_torque)
            for robot, forces in zip(self._robots, torques.tolist(), strict=True):
                pybullet.setJointMotorControlArray(
                    robot, self._joints, pybullet.TORQUE_CONTROL, forces=forces, physicsClientId=client
                )
            pybullet.stepSimulation(physicsClientId=client)

            states = np.array([self._joint_states(robot) for robot in self._robots])
            angles[:] = states[..., 0] + zero_angles
            speeds[:] = states[..., 1]

    def _joint_states(self, robot: int) -> list[tuple[float, float]]:
        """The angle and the speed of each of a robot's joints."""
        return [state[:2] for state in pybullet.getJointStates(robot, self._joints, physicsClientId=self._client)]

    def _write_state(self, row: int) -> None:
        """Hand PyBullet one simulation's `qpos` and `qvel`."""
        angles = (self.qpos[row] - self.model.qpos0)[self._angles, None].tolist()
        speeds = self.qvel[row, self._speeds, None].tolist()
        pybullet.resetJointStatesMultiDof(self._robots[row], self._joints, angles, speeds, physicsClientId=self._client)
        if self._base is not None:
            self._write_base(row, self._base)

    def _write_base(self, row: int, base: FreeBody) -> None:
        """Hand PyBullet one base's place and motion. It takes those of the inertia's frame, in the world's axes."""
        orientation = self.qpos[row, base.orientation]
        to_centre = rotated(self.model.body_ipos[self._base_body], orientation)
        centre = self.qpos[row, base.position] + to_centre + self._offsets[row]
        inertia_orientation = product(orientation, self.model.body_iquat[self._base_body])
        spin = rotated(self.qvel[row, base.spin], orientation)
        velocity = self.qvel[row, base.velocity] + np.cross(spin, to_centre)

        robot = self._robots[row]
        pybullet.resetBasePositionAndOrientation(
            robot, centre, _scalar_last(inertia_orientation), physicsClientId=self._client
        )
        pybullet.resetBaseVelocity(robot, velocity.tolist(), spin.tolist(), physicsClientId=self._client)

    def _read_base(self, row: int, base: FreeBody) -> None:
        """Take one base's place and motion from PyBullet. This undoes `_write_base`."""
        robot = self._robots[row]
        centre, (x, y, z, w) = pybullet.getBasePositionAndOrientation(robot, physicsClientId=self._client)
        velocity, spin = np.array(pybullet.getBaseVelocity(robot, physicsClientId=self._client))

        orientation = product(np.array([w, x, y, z]), conjugate(self.model.body_iquat[self._base_body]))
        to_centre = rotated(self.model.body_ipos[self._base_body], orientation)
        velocity_from_spin = np.zeros(3)
        mujoco.mju_cross(velocity_from_spin, spin, to_centre)  # It is far quicker than NumPy's.

        self.qpos[row, base.position] = centre - to_centre - self._offsets[row]
        self.qpos[row, base.orientation] = orientation
        self.qvel[row, base.velocity] = velocity - velocity_from_spin
        self.qvel[row, base.spin] = rotated(spin, conjugate(orientation))


def _add_ground(client: int, roughness: float) -> None:
    """Add the scene's ground to PyBullet's world."""
    if roughness:
        shape = pybullet.createCollisionShape(
            pybullet.GEOM_HEIGHTFIELD,
            numHeightfieldRows=ground.POINTS,
            numHeightfieldColumns=ground.POINTS,
            heightfieldData=(roughness * ground.bumps()).ravel().tolist(),
            meshScale=[ground.CELL, ground.CELL, 1],
            physicsClientId=client,
        )
    else:
        shape = pybullet.createCollisionShape(pybullet.GEOM_PLANE, physicsClientId=client)
    middle = [0, 0, roughness / 2]  # PyBullet centres a height field between its lowest and highest points.
    body = pybullet.createMultiBody(0, shape, basePosition=middle, physicsClientId=client)
    # PyBullet multiplies the two frictions of a contact.
    pybullet.changeDynamics(body, _BASE_LINK, lateralFriction=1, physicsClientId=client)
    pybullet.setCollisionFilterGroupMask(body, _BASE_LINK, _GROUND_GROUP, _ROBOT_GROUP, physicsClientId=client)


def _scalar_last(quat: Array) -> Array:
    """MuJoCo's (w, x, y, z) as PyBullet's (x, y, z, w)."""
    return np.roll(quat, -1)

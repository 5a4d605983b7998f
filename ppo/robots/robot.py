"""A robot in its resting pose, and the motors that a task gives it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.files import read_robot
from ppo.robots.settings import Settings, by_joint


class Motors(NamedTuple):
    """Each pulls with stiffness * (target - angle) - damping * speed, up to its torque."""

    stiffness: Array
    damping: Array
    torque: Array
    armature: Array
    """The inertia of the motor's rotor, as the joint feels it."""


class Robot:
    """`model` and `data` are for measuring it. A task adds to `spec`, and simulates what that then compiles to."""

    def __init__(self, settings: Settings, is_mobile: bool, is_drawn: bool) -> None:
        self.settings, self.file = settings, read_robot(settings.model, is_mobile, is_drawn)
        self.spec, self.joints, self.is_mobile = self.file.spec, self.file.joints, is_mobile
        self.model = model = self.spec.compile()
        self.data, self.mass = mujoco.MjData(model), float(model.body_mass.sum())
        self.links = [model.body(body).name for body in range(1, model.nbody)]
        self.data.qpos[: 7 * is_mobile] = (0, 0, 0, 1, 0, 0, 0)[: 7 * is_mobile]
        self.pose_origin = "as given" if settings.stand is not None else "the keyframe" if self.file.keyframe else ""
        """Empty if neither the settings nor the file have a pose."""
        for name, values in (self.file.keyframe or {}).items():
            if self.spec.joint(name):
                self.data.joint(name).qpos = values
        if settings.stand is not None:
            self.pose(self.joints, self._given_pose(settings.stand))
        self.pose(self.joints, self.angles(self.joints).clip(*self.limits(self.joints)))

    def pose(self, joints: list[str], angles: Any) -> None:
        self.data.qpos[self.addresses(joints)[0]] = angles
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)

    def addresses(self, joints: list[str]) -> tuple[Array, Array]:
        """In `qpos` and in `qvel`."""
        ids = [self.model.joint(name).id for name in joints]
        return self.model.jnt_qposadr[ids], self.model.jnt_dofadr[ids]

    def angles(self, joints: list[str]) -> Array:
        return self.data.qpos[self.addresses(joints)[0]]

    def limits(self, joints: list[str]) -> Array:
        """[2, joints], infinite where there are none."""
        ids = [self.model.joint(name).id for name in joints]
        return np.where(self.model.jnt_limited[ids], self.model.jnt_range[ids].T, [[-np.inf], [np.inf]])

    def radians(self, joints: list[str]) -> Array:
        """What stands for one radian: on a joint that slides, a third of its travel, and at most of a metre."""
        is_slide = [self.model.joint(name).type[0] == mujoco.mjtJoint.mjJNT_SLIDE for name in joints]
        return np.where(is_slide, np.minimum(np.ptp(self.limits(joints), axis=0), 1) / 3, 1)

    def chain(self, body: int) -> list[int]:
        """The bodies from the base to this one."""
        bodies = [body]
        while parent := int(self.model.body_parentid[bodies[0]]):
            bodies.insert(0, parent)
        return bodies

    def joints_of(self, bodies: Iterable[int]) -> list[str]:
        """In the order of the bodies."""
        return [name for body in bodies for name in self.joints if self.model.joint(name).bodyid[0] == body]

    def choose_motors(self, bodies: Iterable[int]) -> None:
        """The policy moves these bodies' joints, unless the file shows them to be passive. Other joints are held."""
        ties = [tie for tie in self.spec.equalities if tie.type == mujoco.mjtEq.mjEQ_JOINT]
        own = set(self.joints_of(bodies))
        for tie in [tie for tie in ties if not own & {tie.name1, tie.name2}]:  # As between a gripper's fingers.
            ties.remove(tie)
            self.spec.delete(tie)
        moved = own & set(self.file.driven) or own - {tie.name1 for tie in ties}
        self.acted = self._in_given_order([name for name in self.joints if name in moved])
        passive = own | {name for tie in ties for name in (tie.name1, tie.name2)}
        self.powered = self.acted + [name for name in self.joints if name not in passive]

    def add_motors(self, usual: Motors) -> None:
        """One for each of `powered`. The file's own values go over the `usual` ones, and the settings over both."""
        joints, dofs, given = self.powered, self.addresses(self.powered)[1], self.settings
        limits = np.array([self.file.torques.get(name, 0) for name in joints])
        own = usual._replace(
            damping=np.maximum(usual.damping - self.model.dof_damping[dofs], 0),
            torque=np.where(limits > 0, limits, usual.torque),
            armature=np.where(self.model.dof_armature[dofs] > 0, self.model.dof_armature[dofs], usual.armature),
        )
        self.motors = Motors(*(by_joint(getattr(given, key), one, joints, key) for key, one in own._asdict().items()))
        for name, stiffness, damping, torque, armature in zip(joints, *self.motors, strict=True):
            if not (stiffness and torque) and name in self.acted:
                raise InputError(f'ENV_KWARGS leaves the joint "{name}" no stiffness or torque. Give it some.')
            motor = self.spec.add_actuator(default=None, name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            motor.set_to_position(kp=stiffness, kv=damping)
            motor.gear[0], motor.ctrllimited, motor.forcelimited = 1, False, True
            motor.forcerange = -max(torque, 1e-9), max(torque, 1e-9)
            self.spec.joint(name).armature, self.spec.joint(name).actfrclimited = armature, False

    def action_scale(self, usual: Any) -> Array:
        scales = by_joint(self.settings.action_scale, usual, self.acted, "action_scale")
        if not scales.any():
            raise InputError("ENV_KWARGS.action_scale is 0 for every joint, so actions would do nothing. Raise it.")
        return scales

    def _in_given_order(self, moved: list[str]) -> list[str]:
        given = self.settings.joints
        if given is None:
            return moved
        faults = [f'has no joint "{name}" to move' for name in given if name not in moved]
        faults += [f'also moves "{name}"' for name in moved if name not in given]
        if faults or len(given) != len(moved):
            raise InputError(
                f"the policy's joints, or ENV_KWARGS.joints, are {', '.join(given)}, but this robot "
                f"{' and '.join(faults[:4]) or 'has each only once'}. Give the joints their old names."
            )
        return list(given)

    def _given_pose(self, stand: dict[str, float] | list[float]) -> Array:
        joints = self.joints
        if isinstance(stand, list) and len(stand) != len(joints):
            raise InputError(f"ENV_KWARGS.stand has {len(stand)} angles, for {len(joints)}: {', '.join(joints)}.")
        angles = np.array(stand) if isinstance(stand, list) else by_joint(stand, 0, joints, "stand")
        for name, angle, low, high in zip(joints, angles, *self.limits(joints), strict=True):
            if not max(low, -7) - 0.1 <= angle <= min(high, 7) + 0.1:
                raise InputError(
                    f'ENV_KWARGS.stand puts the joint "{name}" at {angle:g}, outside {max(low, -7):.3g} to '
                    f"{min(high, 7):.3g}. Give it an angle there, in radians."
                )
        return angles

"""Choose each motor's values, and add the motors to a robot's spec.

The powered joints are those that the policy moves, and then those that are held still. "Usual" values are the task's
defaults for this robot. The spec is MuJoCo's editable model.
"""

from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy import JointRoles, Robot
from ppo.robots.motors.servo import Motors
from ppo.robots.motors.settings import MotorSettings
from ppo.robots.settings import by_joint

LEAST_TORQUE = 1e-9
"""The limit of a motor that is to have no torque, since MuJoCo refuses a range of no width."""


class Actuation(NamedTuple):
    """How a policy moves a robot."""

    joints: JointRoles
    motors: Motors
    """A motor for each of `joints.powered`, whose actuator has its joint's name."""
    action_scale: Array
    """What an action of 1 does to the target of each of `joints.moved`."""

    @property
    def moved_motors(self) -> Motors:
        """The motors of the joints that the policy moves."""
        return self.motors.first(len(self.joints.moved))


def fit_motors(
    robot: Robot, joints: JointRoles, settings: MotorSettings, *, usual_motors: Motors, usual_action_scale: Array
) -> Actuation:
    """Give each powered joint a motor. The file's values go over the usual ones, and the settings over both."""
    motors = _with_files_values(usual_motors, robot, joints.powered)
    motors = _with_settings(motors, settings, joints.powered)
    for number, joint in enumerate(joints.powered):
        is_limp = motors.stiffness[number] == 0 or motors.torque[number] == 0
        if is_limp and joint in joints.moved:
            raise InputError(f'ENV_KWARGS leaves the joint "{joint}" no stiffness or torque. Give it some.')
        _add_actuator(robot.spec, joint, motors, number)

    scale = by_joint(settings.action_scale, defaults=usual_action_scale, joints=joints.moved, setting="action_scale")
    if not scale.any():
        raise InputError("ENV_KWARGS.action_scale is 0 for every joint, so actions would do nothing. Raise it.")
    return Actuation(joints=joints, motors=motors, action_scale=scale)


def _with_files_values(usual: Motors, robot: Robot, joints: list[str]) -> Motors:
    """The usual motors, with the file's torques and armatures, and less the damping that its joints have already."""
    dofs = robot.dofs(joints)
    # A torque or an armature of 0 means that the file gives none.
    torques = np.array([robot.file.torques.get(joint, 0) for joint in joints])
    armatures = robot.model.dof_armature[dofs]
    return Motors(
        stiffness=usual.stiffness,
        damping=np.maximum(usual.damping - robot.model.dof_damping[dofs], 0),
        torque=np.where(torques > 0, torques, usual.torque),
        armature=np.where(armatures > 0, armatures, usual.armature),
    )


def _with_settings(motors: Motors, settings: MotorSettings, joints: list[str]) -> Motors:
    """The motors, with each value that the user gave in place of their own."""
    return Motors(
        stiffness=by_joint(settings.stiffness, defaults=motors.stiffness, joints=joints, setting="stiffness"),
        damping=by_joint(settings.damping, defaults=motors.damping, joints=joints, setting="damping"),
        torque=by_joint(settings.torque, defaults=motors.torque, joints=joints, setting="torque"),
        armature=by_joint(settings.armature, defaults=motors.armature, joints=joints, setting="armature"),
    )


def _add_actuator(spec: mujoco.MjSpec, joint: str, motors: Motors, number: int) -> None:
    """Put the motor of this number on a joint. None of an MJCF's defaults or limits for actuators apply to it."""
    actuator = spec.add_actuator(default=None, name=joint, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    actuator.set_to_position(kp=motors.stiffness[number], kv=motors.damping[number])
    actuator.gear[0] = 1
    actuator.ctrllimited = False
    actuator.forcelimited = True
    torque = max(motors.torque[number], LEAST_TORQUE)
    actuator.forcerange = (-torque, torque)

    spec.joint(joint).armature = motors.armature[number]
    spec.joint(joint).actfrclimited = False  # The joint's own limit on torque would cap the motor's.

"""Take away all of a file that is not the robot, after noting what its actuators and keyframe say.

A blueprint holds the file's spec, which is MuJoCo's editable model, and those notes. A mobile robot's base floats.
"""

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.files.blueprint import Blueprint

_FREE = mujoco.mjtJoint.mjJNT_FREE
_NAMES_OF_THE_WORLD = {"", "world"}


def keep_the_robot_alone(blueprint: Blueprint, is_mobile: bool) -> None:
    """Take away the file's scene, motors and sensors, and give the base a free joint or none."""
    if not blueprint.joints:
        raise InputError("it has no joint that turns or slides. Give the robot's own file.")
    spec = blueprint.spec
    model = spec.compile()
    _note_actuators(blueprint, model)
    blueprint.keyframe = _first_keyframe(model)

    for element in [*spec.keys, *spec.actuators, *spec.sensors, *spec.pairs, *spec.lights]:
        spec.delete(element)

    # The robot is the tree of bodies that has the most joints.
    base = max(spec.worldbody.bodies, key=lambda body: len(body.find_all("joint")))
    other_bodies = [body for body in spec.worldbody.bodies if body.name != base.name]
    for element in [*spec.worldbody.geoms, *other_bodies]:
        spec.delete(element)

    if is_mobile:
        _remove_test_stand(spec)
    _mount_base(spec, base, is_mobile)
    # The joints of the other bodies have gone with them.
    blueprint.joints = [name for name in blueprint.joints if spec.joint(name)]


def _note_actuators(blueprint: Blueprint, model: mujoco.MjModel) -> None:
    """Record which joints the file's actuators move, and the tightest limit on each joint's torque."""
    for name in blueprint.joints:
        joint = model.joint(name).id
        if model.jnt_actfrclimited[joint]:
            blueprint.torques[name] = float(np.abs(model.jnt_actfrcrange[joint]).max())

    for actuator in range(model.nu):
        if model.actuator_trntype[actuator] != mujoco.mjtTrn.mjTRN_JOINT:
            continue
        name = model.joint(int(model.actuator_trnid[actuator, 0])).name
        blueprint.driven.append(name)
        torque = _torque_limit(model, actuator)
        if torque is not None:
            blueprint.torques[name] = min(torque, blueprint.torques.get(name, np.inf))


def _torque_limit(model: mujoco.MjModel, actuator: int) -> float | None:
    """The most torque that an actuator can put on its joint, or None if it has no limit."""
    motor = model.actuator(actuator)
    forces = []
    if motor.forcelimited[0]:
        forces.append(np.abs(motor.forcerange).max())
    # With no bias, the force is the gain times the control, so a limit on the control limits it too.
    control_is_force = motor.biastype[0] == mujoco.mjtBias.mjBIAS_NONE
    if motor.ctrllimited[0] and control_is_force:
        forces.append(np.abs(motor.ctrlrange).max() * abs(motor.gainprm[0]))
    if not forces:
        return None
    return float(min(forces) * abs(motor.gear[0]))


def _first_keyframe(model: mujoco.MjModel) -> dict[str, Array] | None:
    """Each joint's `qpos` in the first keyframe. One with no name and no pose of its own is only a placeholder."""
    if not model.nkey:
        return None
    qpos = model.key_qpos[0]
    if not model.key(0).name and (qpos == model.qpos0).all():
        return None

    keyframe = {}
    for number in range(model.njnt):
        joint = model.joint(number)
        if joint.type[0] != _FREE:
            start = joint.qposadr[0]
            keyframe[joint.name] = qpos[start : start + len(joint.qpos0)].copy()
    return keyframe


def _remove_test_stand(spec: mujoco.MjSpec) -> None:
    """Delete the constraints that hold a link to the world."""
    for tie in list(spec.equalities):
        holds_bodies = tie.type in (mujoco.mjtEq.mjEQ_WELD, mujoco.mjtEq.mjEQ_CONNECT)
        if holds_bodies and {tie.name1, tie.name2} & _NAMES_OF_THE_WORLD:
            spec.delete(tie)


def _mount_base(spec: mujoco.MjSpec, base: mujoco.MjsBody, is_mobile: bool) -> None:
    """Give a mobile base one free joint, and any other base none."""
    for joint in list(base.joints):
        if joint.type == _FREE:
            spec.delete(joint)
        elif is_mobile:
            raise InputError(f'the joint "{joint.name}" ties the base to the world. Give the base a free joint.')
    if is_mobile:
        base.add_freejoint()

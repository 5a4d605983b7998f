"""A robot as its file has it."""

from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np

from ppo.base import Array, InputError

FREE, BALL = mujoco.mjtJoint.mjJNT_FREE, mujoco.mjtJoint.mjJNT_BALL
VISUAL_GROUP, COLLISION_GROUP = 2, 3


@dataclass
class Blueprint:
    spec: Any
    joints: list[str]
    """Those that turn or slide, in the file's order."""
    speeds: dict[str, float] = field(default_factory=dict)
    torques: dict[str, float] = field(default_factory=dict)
    """The limits of the joints for which the file gives them."""
    driven: list[str] = field(default_factory=list)
    """The joints that the file's own actuators move."""
    keyframe: dict[str, Array] | None = None
    """Each joint's part of the first one."""
    mended: dict[str, list[str]] = field(default_factory=dict)
    """What was done to make the file work, and to which links."""

    def note(self, what: str, link: str) -> None:
        if link not in (links := self.mended.setdefault(what, [])):
            links.append(link)

    def keep_the_robot_alone(self, is_mobile: bool) -> None:
        """Take away the file's scene, motors and sensors, and give the base a free joint or none."""
        spec = self.spec
        if not self.joints:
            raise InputError("it has no joint that turns or slides. Give the robot's own file.")
        self._read_motors_and_pose(spec.compile())
        for kind in ("keys", "actuators", "sensors", "pairs", "lights"):
            for element in list(getattr(spec, kind)):
                spec.delete(element)
        base = max(spec.worldbody.bodies, key=lambda body: len(body.find_all("joint")))
        for element in [*spec.worldbody.geoms, *(body for body in spec.worldbody.bodies if body.name != base.name)]:
            spec.delete(element)
        for tie in list(spec.equalities) if is_mobile else ():  # As of a test stand.
            if tie.type in (mujoco.mjtEq.mjEQ_WELD, mujoco.mjtEq.mjEQ_CONNECT) and {tie.name1, tie.name2} & {
                "",
                "world",
            }:
                spec.delete(tie)
        for joint in list(base.joints):
            if joint.type == FREE:
                spec.delete(joint)
            elif is_mobile:
                raise InputError(f'the joint "{joint.name}" ties the base to the world. Give the base a free joint.')
        if is_mobile:
            base.add_freejoint()
        self.joints = [name for name in self.joints if spec.joint(name)]

    def _read_motors_and_pose(self, model: Any) -> None:
        for name in self.joints:
            if model.jnt_actfrclimited[at := model.joint(name).id]:
                self.torques[name] = float(np.abs(model.jnt_actfrcrange[at]).max())
        for motor in map(model.actuator, range(model.nu)):
            if motor.trntype[0] == mujoco.mjtTrn.mjTRN_JOINT:
                self.driven.append(name := model.joint(int(motor.trnid[0])).name)
                limits = [np.abs(motor.forcerange).max()] if motor.forcelimited[0] else []
                if motor.ctrllimited[0] and motor.biastype[0] == mujoco.mjtBias.mjBIAS_NONE:
                    limits.append(np.abs(motor.ctrlrange).max() * abs(motor.gainprm[0]))
                if limits:
                    self.torques[name] = min(float(min(limits) * abs(motor.gear[0])), self.torques.get(name, np.inf))
        if model.nkey and (model.key(0).name or (model.key_qpos[0] != model.qpos0).any()):
            joints = [joint for joint in map(model.joint, range(model.njnt)) if joint.type[0] != FREE]
            self.keyframe = {one.name: model.key_qpos[0, one.qposadr[0] :][: len(one.qpos0)].copy() for one in joints}


def collides(geom: Any) -> bool:
    return bool(geom.contype or geom.conaffinity)

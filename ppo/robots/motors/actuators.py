"""A motor as one of MuJoCo's actuators.

An actuator pulls with gain[0] * target + bias[1] * angle + bias[2] * speed, within its `forcerange`. Beside that, and
outside that range, its `damping` brakes the joint. We make that damping the motor's back EMF, and take as much out of
the bias. The sum is the servo's own pull, within limits that fall with the speed.

A wheel's target is a speed. Its gain is its damping, and its bias[1] is 0.
"""

from collections.abc import Collection
from typing import Protocol

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.motors.servo import Motors

LEAST_TORQUE = 1e-9
"""The limit of a motor that is to have no torque, since MuJoCo refuses a range of no width."""

_SET_BY_DEFAULTS = (
    *("dyntype", "dynprm", "actdim", "actlimited", "actearly", "ctrlspec", "gainprm", "biasprm"),
    *("delay", "nsample", "interp", "damping", "armature", "inheritrange", "group"),
)
"""The fields of a new actuator that an MJCF's <default> may have set, and that making it a servo does not reset."""


def add_motors(spec: mujoco.MjSpec, joints: list[str], motors: Motors, wheels: Collection[str] = ()) -> None:
    """Put a motor on each of these joints, as an actuator with the joint's name."""
    blank_spec = mujoco.MjSpec()
    back_emf = motors.back_emf
    for number, name in enumerate(joints):
        actuator = spec.add_actuator(default=None, name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        for field in _SET_BY_DEFAULTS:
            setattr(actuator, field, getattr(blank_spec.default.actuator, field))
        actuator.set_to_position(kp=motors.stiffness[number])
        actuator.biasprm[2] = back_emf[number] - motors.damping[number]
        if name in wheels:
            actuator.gainprm[0] = motors.damping[number]
        elif actuator.biasprm[2] > 0:
            # MuJoCo would compile that as a damping ratio, unless the gain and the bias differ, if only by one bit.
            actuator.biasprm[1] = np.nextafter(actuator.biasprm[1], 0)
        actuator.damping[0] = back_emf[number]
        actuator.gear[0] = 1
        actuator.ctrllimited = False
        actuator.forcelimited = True
        torque = max(motors.torque[number], LEAST_TORQUE)
        actuator.forcerange = (-torque, torque)

        joint = spec.joint(name)
        joint.armature = motors.armature[number]
        joint.damping[0] = motors.drag[number]
        joint.frictionloss = motors.friction[number]
        joint.actfrclimited = False  # The joint's own limit on torque would cap the motor's.


class Fields(Protocol):
    """The fields of a MuJoCo model in many simulations, each with a row for each simulation."""

    def field(self, name: str) -> Array:
        """A field to write, in which the simulations may then differ."""

    def values_of(self, name: str) -> Array:
        """A field to read."""


class Actuators:
    """A robot's motors in many simulations. `columns` are theirs among the actuators. Factors are [rows, motors]."""

    def __init__(self, fields: Fields, columns: slice) -> None:
        self._fields = fields
        self._columns = columns

    def torques(self, *, targets: Array, angles: Array, speeds: Array) -> Array:
        """What each motor gives its joint. The arguments and the result are [simulations, motors]."""
        limit = self._read("actuator_forcerange")[..., 1]
        pull = self._unlimited_pull(targets=targets, angles=angles, speeds=speeds)
        # On small arrays, `clip` is slower.
        return np.minimum(np.maximum(pull, -limit), limit) - self._read("actuator_damping") * speeds

    def loads(self, *, targets: Array, angles: Array, speeds: Array) -> Array:
        """How much of what each motor can give at its speed is asked of it. From 1 on, it is saturated."""
        pull = self._unlimited_pull(targets=targets, angles=angles, speeds=speeds)
        return np.abs(pull) / self._read("actuator_forcerange")[..., 1]

    def scale_gains(self, rows: Array, *, stiffness: Array, damping: Array) -> None:
        """Multiply these simulations' stiffness and damping by factors."""
        columns = self._columns
        gain = self._fields.field("actuator_gainprm")
        bias = self._fields.field("actuator_biasprm")
        back_emf = self._read("actuator_damping")[rows]
        is_wheel = bias[rows, columns, 1] == 0
        gain[rows, columns, 0] *= np.where(is_wheel, damping, stiffness)
        bias[rows, columns, 1] *= stiffness
        bias[rows, columns, 2] = back_emf - damping * (back_emf - bias[rows, columns, 2])

    def scale_torques(self, rows: Array, factors: Array) -> None:
        """Multiply these simulations' torques by factors. Their speeds with no load stay as they are."""
        self._fields.field("actuator_forcerange")[rows, self._columns] *= factors[..., None]
        self.scale_speeds(rows, 1 / factors)

    def scale_speeds(self, rows: Array, factors: Array) -> None:
        """Multiply these simulations' speeds with no load by factors. Their damping stays as it is."""
        back_emf = self._fields.field("actuator_damping")
        change = back_emf[rows, self._columns] * (1 / factors - 1)
        back_emf[rows, self._columns] += change
        self._fields.field("actuator_biasprm")[rows, self._columns, 2] += change

    def _unlimited_pull(self, *, targets: Array, angles: Array, speeds: Array) -> Array:
        bias = self._read("actuator_biasprm")
        return self._read("actuator_gainprm")[..., 0] * targets + bias[..., 1] * angles + bias[..., 2] * speeds

    def _read(self, name: str) -> Array:
        return self._fields.values_of(name)[:, self._columns]

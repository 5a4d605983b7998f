"""Choose each motor's values: the user's, or else the named servo's, or else the file's, or else a guess.

The powered joints are those that the policy moves, and then those that are held still. Arrays are [powered joints],
with NaN for a value that is not known.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy import JointRoles, Robot
from ppo.robots.motors.catalogue import Servo, servos_of
from ppo.robots.motors.servo import MOTOR_SETTINGS, Motors
from ppo.robots.motors.settings import MotorSettings
from ppo.robots.settings import Origin, by_joint

# A motor within both of these, in N m and rad/s, is a geared hobby servo. Its gains are built in.
STRONGEST_HOBBY_SERVO = 10
FASTEST_HOBBY_SERVO = 18
HOBBY_SERVOS_BAND = 0.2
"""The radians of error at which such a servo gives its whole torque. The STS3215 does at 0.18."""
SPIN_UP_SECONDS = 0.01
"""A rotor is guessed to be so heavy that its whole torque takes at least this long to bring it to its speed."""
FASTEST_MOTOR = 200
"""A file's speed of more rad/s than this, which is 1,900 turns a minute, is a placeholder."""


class Guesses(NamedTuple):
    """The motors that would suit a robot, as its task works them out from its size."""

    stiffness: Array
    damping: Array
    """With the joint's own."""
    torque: Array
    speed: Array
    armature: Array
    least_band: float = 0.0
    """A guessed stiffness is so low that a motor reaches its torque at no less an error, in radians."""


class Actuation(NamedTuple):
    """How a policy moves a robot."""

    joints: JointRoles
    motors: Motors
    """A motor for each of `joints.powered`."""
    origins: dict[str, list[Origin]]
    """Where each motor's value came from, by the name of its setting."""
    action_scale: Array
    """What an action of 1 does to the target of each of `joints.moved`."""
    target_limits: Array
    """The lowest and the highest target of each of `joints.moved`, [2, joints]."""
    reports_angles: bool
    """Whether all those joints' motors report their angles."""

    @property
    def moved_motors(self) -> Motors:
        """The motors of the joints that the policy moves."""
        return self.motors.first(len(self.joints.moved))

    def guessed(self, setting: str) -> list[str]:
        """The powered joints whose value of a setting is a guess."""
        origins = zip(self.joints.powered, self.origins[setting], strict=True)
        return [joint for joint, origin in origins if origin is Origin.GUESS]


def fit_motors(
    robot: Robot,
    joints: JointRoles,
    settings: MotorSettings,
    *,
    guesses: Guesses,
    usual_action_scale: Callable[[Motors], Array],
) -> Actuation:
    """Choose a motor for each powered joint. `usual_action_scale` is given those of the joints that are moved."""
    powered = joints.powered
    servos = servos_of(settings.motor, powered)
    known, origins = _known_values(robot, powered, settings, servos)
    motors = _with_guesses(known, guesses, are_hinges=robot.radians(powered) == 1)
    motors = _with_wheels(motors, known, guesses, is_wheel=np.isin(powered, joints.wheels))
    for number, joint in enumerate(joints.moved):
        gain = "damping" if joint in joints.wheels else "stiffness"
        if getattr(motors, gain)[number] == 0 or motors.torque[number] == 0:
            raise InputError(f'ENV_KWARGS leaves the joint "{joint}" no {gain} or torque. Give it some.')

    usual_scale = usual_action_scale(motors.first(len(joints.moved)))
    scale = by_joint(settings.action_scale, defaults=usual_scale, joints=joints.moved, setting="action_scale")
    if not scale.any():
        raise InputError("ENV_KWARGS.action_scale is 0 for every joint, so actions would do nothing. Raise it.")
    top_speeds = motors.top_speed[: len(joints.moved)]
    target_limits = np.where(
        joints.are_wheels, [-top_speeds, top_speeds], _target_limits(robot, joints.moved, settings)
    )
    return Actuation(
        joints=joints,
        motors=motors,
        origins=origins,
        action_scale=scale,
        target_limits=target_limits,
        reports_angles=all(servos[joint].reports_angle for joint in joints.moved if joint in servos),
    )


def _known_values(
    robot: Robot, joints: list[str], settings: MotorSettings, servos: dict[str, Servo]
) -> tuple[Motors, dict[str, list[Origin]]]:
    """All that is known of the motors, and the origin of each value by its setting."""
    in_file = _values_in_file(robot, joints)
    has_servo = np.array([joint in servos for joint in joints])
    values = {}
    origins: dict[str, list[Origin]] = {}
    for setting in MOTOR_SETTINGS:
        of_servo = _for_each(joints, {joint: getattr(servo, setting) for joint, servo in servos.items()})
        of_user = _given_values(settings, setting, joints)
        # A named servo replaces the file's motor whole, so what is not known of it is guessed.
        unless_given = np.where(has_servo, of_servo, getattr(in_file, setting))
        values[setting] = np.where(np.isnan(of_user), unless_given, of_user)

        doubted = settings.guessed_among(setting, joints)
        origins[setting] = []
        for joint, value, given in zip(joints, values[setting], of_user, strict=True):
            if np.isnan(value) or joint in doubted:
                origins[setting].append(Origin.GUESS)
            elif joint in servos or not np.isnan(given):
                origins[setting].append(Origin.USER)
            else:
                origins[setting].append(Origin.FILE)

    of_servos = _for_each(joints, {joint: servo.friction for joint, servo in servos.items()})
    friction = np.where(has_servo, of_servos, in_file.friction)
    return Motors(**values, drag=np.where(has_servo, 0, in_file.drag), friction=friction), origins


def _values_in_file(robot: Robot, joints: list[str]) -> Motors:
    """What the file says of each joint's motor."""
    file = robot.file
    dofs = robot.dofs(joints)
    armatures = robot.model.dof_armature[dofs]
    # An MJCF's actuator has no limit on its speed unless it says so. A URDF's joint has one that we are not told.
    speeds = dict.fromkeys(file.driven, np.inf)
    speeds |= {joint: speed for joint, speed in file.speeds.items() if speed <= FASTEST_MOTOR}
    return Motors(
        stiffness=_for_each(joints, file.stiffnesses),
        damping=_for_each(joints, file.dampings),
        torque=_for_each(joints, {joint: torque for joint, torque in file.torques.items() if torque > 0}),
        speed=_for_each(joints, speeds),
        armature=np.where(armatures > 0, armatures, np.nan),
        backlash=_for_each(joints, {}),
        drag=robot.model.dof_damping[dofs],
        friction=robot.model.dof_frictionloss[dofs],
    )


def _given_values(settings: MotorSettings, setting: str, joints: list[str]) -> Array:
    """The user's value of a setting for each joint. A speed of False is infinite."""
    given = getattr(settings, setting)
    if given is False:
        given = np.inf
    elif isinstance(given, dict):
        given = {pattern: np.inf if value is False else value for pattern, value in given.items()}
    return by_joint(given, defaults=np.nan, joints=joints, setting=setting)


def _with_guesses(known: Motors, guesses: Guesses, are_hinges: Array) -> Motors:
    """The motors, with a guess in place of each value that is not known."""
    torque = _or_else(known.torque, guesses.torque)
    speed = _or_else(known.speed, guesses.speed)
    torque_lost = torque / speed

    usual_stiffness = guesses.stiffness
    if guesses.least_band:
        usual_stiffness = np.minimum(usual_stiffness, torque / guesses.least_band)
    # A comparison with NaN is false, so this takes only the motors whose torque and speed are both known.
    is_hobby_servo = are_hinges & (known.torque <= STRONGEST_HOBBY_SERVO) & (known.speed <= FASTEST_HOBBY_SERVO)
    stiffness = _or_else(known.stiffness, np.where(is_hobby_servo, torque / HOBBY_SERVOS_BAND, usual_stiffness))

    # This keeps the ratio to critical damping that the task's guess has. A hobby servo has only its motor's own.
    usual_damping = guesses.damping * np.sqrt(stiffness / guesses.stiffness)
    whole_damping = np.where(is_hobby_servo, torque_lost, usual_damping)
    return known._replace(
        stiffness=stiffness,
        damping=_or_else(known.damping, np.maximum(whole_damping - known.drag, 0)),
        torque=torque,
        speed=speed,
        armature=_or_else(known.armature, np.maximum(guesses.armature, SPIN_UP_SECONDS * torque_lost)),
        backlash=_or_else(known.backlash, 0.0),
    )


def _with_wheels(motors: Motors, known: Motors, guesses: Guesses, is_wheel: Array) -> Motors:
    """The motors, with each wheel's made to follow a speed. Its damping is its gain, and its angle means nothing."""
    return motors._replace(
        stiffness=np.where(is_wheel, 0, motors.stiffness),
        damping=np.where(is_wheel, _or_else(known.damping, guesses.damping), motors.damping),
        backlash=np.where(is_wheel, 0, motors.backlash),
    )


def _target_limits(robot: Robot, joints: list[str], settings: MotorSettings) -> Array:
    """The lowest and highest target of each joint, [2, joints]. The pose is always between them."""
    if settings.margin is False:
        return np.repeat([[-np.inf], [np.inf]], len(joints), axis=1)
    low, high = robot.limits(joints)
    margin = settings.margin * robot.radians(joints)
    pose = robot.angles(joints)
    return np.array([np.minimum(low + margin, pose), np.maximum(high - margin, pose)])


def _for_each(joints: list[str], values: Mapping[str, float | None]) -> Array:
    """Each joint's value. NumPy makes NaN of a None."""
    return np.array([values.get(joint) for joint in joints], float)


def _or_else(known: Array, guess: Array | float) -> Array:
    return np.where(np.isnan(known), guess, known)

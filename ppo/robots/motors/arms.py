"""The motors that would suit an arm. They follow from the inertia and the weight that each joint moves.

They stand in for what the file and the user do not say.
"""

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy import Robot
from ppo.robots.anatomy.arm import Arm, in_random_poses
from ppo.robots.motors.fitting import Actuation, Guesses, fit_motors
from ppo.robots.motors.servo import Motors
from ppo.robots.motors.settings import MotorSettings

TOP_SPEED = 2.0
"""The rad/s at which an action of 1 moves a target, unless its motor is slower. Industrial arms move so fast."""
SPEED_IN_USE = 0.7
"""The most of a motor's speed with no load that an action asks for. Beyond it too little torque is left."""
IDLE_LEVER = 0.06
IDLE_SPEED = 0.15
"""A joint that moves the hand under that share of what the best one does gets this share of its speed.

Such a joint, as a wrist's roll is, hardly changes the reward, and would spin while the hand is still.
"""
GUESSED_SPEED = 6.0
"""A motor's rad/s with no load, which is about that of a hobby servo."""
BANDWIDTH = 20.0
"""A motor's natural frequency in rad/s, with the arm stretched out. It then follows a target within a few steps."""
DAMPING_RATIO = 0.8
"""A little under critical damping, at which a joint settles soonest."""
SAG = 0.05
"""The most radians by which the arm's own weight may bend a joint."""
ROTOR_SHARE = 0.1
"""A rotor's inertia as a share of its load's. It keeps the motor stable when the arm is folded."""
WIDEST_INERTIA_RATIO = 100
"""No motor is more than this many times weaker than the strongest, since a wrist's own inertia is next to nothing."""


def fit_arm_motors(robot: Robot, arm: Arm, settings: MotorSettings, levers: Array) -> Actuation:
    """Choose an arm's motors. A guessed one reaches its torque at one radian's error.

    `levers` are the metres that the hand moves for a unit of each moved joint's motion.
    """

    def usual_action_scale(motors: Motors) -> Array:
        top_speeds = usual_speeds(robot, arm, motors)
        metres_a_radian = levers * robot.radians(arm.joints.moved)
        is_idle = metres_a_radian < IDLE_LEVER * metres_a_radian.max()
        return np.where(is_idle, IDLE_SPEED * top_speeds, top_speeds)

    guesses = arm_guesses(robot, arm)
    actuation = fit_motors(robot, arm.joints, settings, guesses=guesses, usual_action_scale=usual_action_scale)
    check_angles_are_reported(actuation)
    return actuation


def arm_guesses(robot: Robot, arm: Arm) -> Guesses:
    """Motors that each follow a target within a few steps, and hardly sag."""
    inertias = _greatest_inertias(robot, arm)
    inertias = np.maximum(inertias, inertias.max() / WIDEST_INERTIA_RATIO)
    stiffness = BANDWIDTH**2 * inertias
    return Guesses(
        stiffness=stiffness,
        damping=2 * DAMPING_RATIO * BANDWIDTH * inertias,
        torque=stiffness,
        speed=GUESSED_SPEED * robot.radians(arm.joints.powered),
        armature=ROTOR_SHARE * inertias,
    )


def usual_speeds(robot: Robot, arm: Arm, motors: Motors) -> Array:
    """How fast an action of 1 may move the target of each of the moved joints, which have these motors."""
    return np.minimum(SPEED_IN_USE * motors.top_speed, TOP_SPEED * robot.radians(arm.joints.moved))


def check_angles_are_reported(actuation: Actuation) -> None:
    """Refuse servos that do not tell an arm where it is."""
    if not actuation.reports_angles:
        raise InputError(
            "ENV_KWARGS.motor names a servo that reports no angle, and an arm finds its hand by its angles. "
            "If yours have sensors of their own, give torque and speed in place of motor."
        )


def _greatest_inertias(robot: Robot, arm: Arm) -> Array:
    """The inertia that each motor is sized for, [motors]: the most that it meets, or more if it would then sag."""
    model = robot.model
    data = robot.data
    dofs = robot.dofs(arm.joints.powered)
    mass_matrix = np.zeros((model.nv, model.nv))
    gravity_torques = np.zeros(model.nv)

    inertias = []
    for _ in in_random_poses(robot, arm.joints.moved, arm.ranges):
        # The first two calls fill the mass matrix. The last two give the torques that hold the arm still against
        # gravity: its speeds are 0, and the 0 leaves out accelerations.
        mujoco.mj_makeM(model, data)
        mujoco.mj_fullM(model, data, mass_matrix)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 0, gravity_torques)
        stiffness_against_sag = np.abs(gravity_torques[dofs]) / SAG
        inertias.append(np.maximum(mass_matrix[dofs, dofs], stiffness_against_sag / BANDWIDTH**2))
    return np.max(inertias, axis=0)

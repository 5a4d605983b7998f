"""The motors that would suit a legged robot. They follow from its weight, and from the time that a leg takes to swing.

They stand in for what the file and the user do not say. A swing time is sqrt(hips' height / gravity), in seconds.
"""

import numpy as np

from ppo.base import Array
from ppo.robots.anatomy import JointRoles, Robot
from ppo.robots.anatomy.stance import GRAVITY, Stance
from ppo.robots.motors.fitting import Actuation, Guesses, fit_motors
from ppo.robots.motors.settings import MotorSettings

STIFFNESS = 1.6
"""In units of the robot's weight times its hips' height, for each radian. Softer bent legs sag until the feet drag."""
BIPED_STIFFNESS = 1.0
"""The same on two legs, which stand nearly straight."""
DAMPING_TIME = 0.1
"""Damping over stiffness, in swing times. A motor's lag is then short beside a stride."""
ROTOR_INERTIA = 0.004
"""Armature over stiffness, in swing times squared. It keeps a light link stable at a long substep."""
RADIANS_A_SWING_TIME = 4
"""A motor's speed with no load. The A1's knees make 4.7, and the Berkeley Humanoid's 3.2."""
FASTEST_GUESS = 25
"""The most rad/s that are guessed, since small motors are geared down."""
LEAST_BAND = 0.25
"""The radians of error that a weak motor, such as an ankle's, is given before it saturates."""
ACTION_SCALE = 0.4
"""The radians by which an action of 1 moves a target. The guide makes the stride, so an action only corrects it."""


def fit_leg_motors(
    robot: Robot,
    joints: JointRoles,
    stance: Stance,
    settings: MotorSettings,
    usual_action_scale: Array | None = None,
    softening: float = 1.0,
) -> Actuation:
    """Choose a legged robot's motors. A guessed stiffness is multiplied by `softening`."""
    action_scale = ACTION_SCALE * robot.radians(joints.moved) if usual_action_scale is None else usual_action_scale
    guesses = leg_guesses(robot, joints, stance)
    guesses = guesses._replace(stiffness=softening * guesses.stiffness)
    return fit_motors(robot, joints, settings, guesses=guesses, usual_action_scale=lambda _: action_scale)


def leg_guesses(robot: Robot, joints: JointRoles, stance: Stance) -> Guesses:
    """Motors that can each bear the robot's weight at a leg's length."""
    torque = np.full(len(joints.powered), robot.mass * GRAVITY * stance.hip_height)
    stiffness = (BIPED_STIFFNESS if stance.is_biped else STIFFNESS) * torque
    return Guesses(
        stiffness=stiffness,
        damping=DAMPING_TIME * stance.swing_time * stiffness,
        torque=torque,
        speed=min(RADIANS_A_SWING_TIME / stance.swing_time, FASTEST_GUESS) * robot.radians(joints.powered),
        armature=ROTOR_INERTIA * stance.swing_time**2 * stiffness,
        least_band=LEAST_BAND,
    )

"""The usual motors of a legged robot. They follow from its weight, and from the time that its leg takes to swing.

"Usual" values are the defaults, which the robot's file and the user's settings override. A swing time is sqrt(hips'
height / gravity), in seconds.
"""

import numpy as np

from ppo.robots.anatomy import JointRoles, Robot
from ppo.robots.anatomy.stance import GRAVITY, Stance
from ppo.robots.motors.fitting import Actuation, fit_motors
from ppo.robots.motors.servo import Motors
from ppo.robots.motors.settings import MotorSettings

DAMPING_TIME = 0.12
"""Damping over stiffness, in swing times. A motor's lag is then short beside a stride."""
ROTOR_INERTIA = 0.006
"""Armature over stiffness, in swing times squared. It keeps a light link stable at a long substep."""
ACTION_SCALE = 0.6
"""The radians by which an action of 1 moves a target from the pose, which is enough for a full stride."""
BIPED_ACTION_SCALE = 0.45
"""The same radians on two legs, where a large random action ends in a fall."""


def fit_leg_motors(robot: Robot, joints: JointRoles, stance: Stance, settings: MotorSettings) -> Actuation:
    """Give a legged robot its motors. A usual one bears the robot's weight at a leg's length, at one radian's error."""
    stiffness = np.full(len(joints.powered), robot.mass * GRAVITY * stance.hip_height)
    usual = Motors(
        stiffness=stiffness,
        damping=DAMPING_TIME * stance.swing_time * stiffness,
        torque=stiffness,
        armature=ROTOR_INERTIA * stance.swing_time**2 * stiffness,
    )
    radians = BIPED_ACTION_SCALE if stance.is_biped else ACTION_SCALE
    action_scale = radians * robot.radians(joints.moved)
    return fit_motors(robot, joints, settings, usual_motors=usual, usual_action_scale=action_scale)

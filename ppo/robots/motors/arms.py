"""The usual motors of an arm. They follow from the inertia and the weight that each joint moves.

"Usual" values are the defaults, which the robot's file and the user's settings override. A motor is a position servo.
"""

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.anatomy import Robot
from ppo.robots.anatomy.arm import Arm, in_random_poses
from ppo.robots.motors.fitting import Actuation, fit_motors
from ppo.robots.motors.servo import Motors
from ppo.robots.motors.settings import MotorSettings

TOP_SPEED = 2.0
"""The rad/s at which an action of 1 moves a target, unless the file allows less. Industrial arms move about so fast."""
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


def fit_arm_motors(robot: Robot, arm: Arm, settings: MotorSettings) -> Actuation:
    """Give an arm its motors. A usual one reaches its torque at one radian's error."""
    inertias = _greatest_inertias(robot, arm)
    inertias = np.maximum(inertias, inertias.max() / WIDEST_INERTIA_RATIO)
    stiffness = BANDWIDTH**2 * inertias
    usual = Motors(
        stiffness=stiffness,
        damping=2 * DAMPING_RATIO * BANDWIDTH * inertias,
        torque=stiffness,
        armature=ROTOR_SHARE * inertias,
    )
    speed_limits = [robot.file.speeds.get(joint, np.inf) for joint in arm.joints.moved]
    top_speeds = np.minimum(speed_limits, TOP_SPEED * robot.radians(arm.joints.moved))
    return fit_motors(robot, arm.joints, settings, usual_motors=usual, usual_action_scale=top_speeds)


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

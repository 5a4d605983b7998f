"""The motors that would suit an arm with a gripper. They stand in for what the file and the user do not say."""

import numpy as np

from ppo.base import Array
from ppo.robots.anatomy import Robot
from ppo.robots.anatomy.arm import Arm
from ppo.robots.anatomy.gripper import Gripper
from ppo.robots.motors.arms import DAMPING_RATIO, arm_guesses, check_angles_are_reported, usual_speeds
from ppo.robots.motors.fitting import Actuation, fit_motors
from ppo.robots.motors.servo import Motors
from ppo.robots.motors.settings import MotorSettings

SQUEEZING_TRAVEL = 0.15
"""The share of its travel by which a finger's target is ahead when it gives its whole torque."""
BANDWIDTH = 40.0
"""A finger's natural frequency in rad/s. Nearly all its inertia is that of its motor, through the gears."""
CLOSING_SECONDS = 0.4
"""An action of 1 takes a finger from wide to shut in this time, unless its motor is slower."""
SPEED_IN_USE = 0.7
OVER_FRICTION = 10
"""A finger is guessed to have at least this many times the torque that its joint's friction takes."""


def fit_gripper_motors(robot: Robot, arm: Arm, gripper: Gripper, settings: MotorSettings, strength: Array) -> Actuation:
    """Choose the motors. `strength` is the torque that each finger is guessed to have, [fingers]."""
    columns = [arm.joints.powered.index(finger) for finger in gripper.fingers]
    travel = np.abs(gripper.wide - gripper.shut)
    torque = np.array([robot.file.torques.get(finger) or np.nan for finger in gripper.fingers])
    torque = np.fmin(
        torque, np.maximum(strength, OVER_FRICTION * robot.model.dof_frictionloss[robot.dofs(gripper.fingers)])
    )
    stiffness = torque / (SQUEEZING_TRAVEL * travel)
    inertia = stiffness / BANDWIDTH**2

    def with_fingers(of_arm: Array, of_fingers: Array) -> Array:
        values = of_arm.copy()
        values[columns] = of_fingers
        return values

    of_arm = arm_guesses(robot, arm)
    guesses = of_arm._replace(
        stiffness=with_fingers(of_arm.stiffness, stiffness),
        damping=with_fingers(of_arm.damping, 2 * DAMPING_RATIO * BANDWIDTH * inertia),
        torque=with_fingers(of_arm.torque, torque),
        speed=with_fingers(of_arm.speed, 2 * travel / CLOSING_SECONDS),
        armature=with_fingers(of_arm.armature, inertia),
    )

    def usual_action_scale(motors: Motors) -> Array:
        closing = np.minimum(travel / CLOSING_SECONDS, SPEED_IN_USE * motors.top_speed[columns])
        return with_fingers(usual_speeds(robot, arm, motors), closing)

    actuation = fit_motors(robot, arm.joints, settings, guesses=guesses, usual_action_scale=usual_action_scale)
    check_angles_are_reported(actuation)
    return actuation

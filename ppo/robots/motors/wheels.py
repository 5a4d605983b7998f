"""The motors that would suit a robot on wheels. Those of any legs above the wheels are a legged robot's.

They stand in for what the file and the user do not say. A swing time is sqrt(hips' height / gravity), in seconds.
"""

import numpy as np

from ppo.robots.anatomy import JointRoles, Robot
from ppo.robots.anatomy.stance import GRAVITY, Stance
from ppo.robots.motors.fitting import Actuation, fit_motors
from ppo.robots.motors.legs import leg_guesses
from ppo.robots.motors.settings import MotorSettings

FOLLOWING_TIME = 0.08
"""The swing times in which the wheels bring the whole robot to their speed."""
ROTOR_SHARE = 0.15
"""A rotor's inertia as a share of its load's. It keeps a wheel stable while it is off the ground."""
TOP_SPEED = 2.0
"""A wheel's rim with no load, in hips' heights a swing time."""
CORRECTING_SPEED = 0.1
"""What an action of 1 adds to a rim's speed, in the same unit."""
BALANCERS_BRACING = 3
"""Legs on two wheels are guessed to be this many times stiffer than a biped's, or they would fold as it speeds up."""
LEGS_ACTION_SCALE = 0.08
"""The radians by which an action of 1 moves the target of a leg, which has only to lean and to give."""


def fit_wheel_motors(robot: Robot, joints: JointRoles, stance: Stance, settings: MotorSettings) -> Actuation:
    """Choose a wheeled robot's motors. A guessed wheel can just be made to slip."""
    radius_of = {wheel: foot.radius for wheel, foot in zip(stance.wheels, stance.feet, strict=True)}
    radii = np.array([radius_of.get(joint, np.nan) for joint in joints.powered])
    is_wheel = ~np.isnan(radii)
    mass_on_each = robot.mass / len(stance.wheels)
    inertias = mass_on_each * radii**2
    unit_speeds = stance.hip_height / stance.swing_time / radii

    legs = leg_guesses(robot, joints, stance)
    bracing = BALANCERS_BRACING if stance.is_biped else 1
    guesses = legs._replace(
        stiffness=bracing * legs.stiffness,
        damping=np.where(is_wheel, inertias / (FOLLOWING_TIME * stance.swing_time), bracing * legs.damping),
        torque=np.where(is_wheel, mass_on_each * GRAVITY * radii, legs.torque),
        speed=np.where(is_wheel, TOP_SPEED * unit_speeds, legs.speed),
        armature=np.where(is_wheel, ROTOR_SHARE * inertias, bracing * legs.armature),
    )

    action_scale = np.where(is_wheel, CORRECTING_SPEED * unit_speeds, LEGS_ACTION_SCALE * robot.radians(joints.powered))
    of_moved = action_scale[: len(joints.moved)]
    return fit_motors(robot, joints, settings, guesses=guesses, usual_action_scale=lambda _: of_moved)

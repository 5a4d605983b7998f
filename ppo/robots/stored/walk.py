"""The defaults of `Walk-v0` in ppo 0.1. They followed from the robot's weight and the height of its hips.

A swing time is sqrt(hips' height / gravity), in seconds.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ppo.robots.anatomy import assign_joints
from ppo.robots.anatomy.stance import Stance, leg_links
from ppo.robots.stored import walk_rewards
from ppo.robots.stored.explicit import Explicit, UsualMotors
from ppo.robots.stored.legs import hip_height, stand_up, step_phases
from ppo.robots.stored.robot import OldRobot
from ppo.robots.stored.terms import OldTerm, OldTerms, old_rewards, with_old_terms
from ppo.robots.walk import Walk
from ppo.robots.walk.settings import WalkSettings

GRAVITY = 9.81

# These three are shares of the hips' height.
HEIGHT = 0.95
LIFT = 0.22
BIPED_LIFT = 0.14

STRIDES_A_SWING_TIME = 0.36
FASTEST_COMMANDS = (1, 0.5, 1)
FULL_SPEED_HIPS = 0.2
"""A robot whose hips were lower than this many metres got slower commands."""
ACTION_SCALE = 0.6
BIPED_ACTION_SCALE = 0.45
DAMPING_TIME = 0.12
"""Damping over stiffness, in swing times."""
ROTOR_INERTIA = 0.006
"""Armature over stiffness, in swing times squared."""


def upgrade_walk(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that make the walker which these made in ppo 0.1. Any of today's among them stay in force."""
    settings = WalkSettings.read(kwargs)
    robot = OldRobot(settings, is_mobile=True)
    robot.has_guessed_feet = bool(settings.guessed.get("feet"))
    feet = stand_up(robot, settings.feet)
    is_biped = len(feet) == 2
    hips = hip_height(robot, feet)
    foot_names = [robot.link_name(foot.link) for foot in feet]

    explicit = Explicit(kwargs, settings)
    explicit.fill(guide=0, smoothing=0, command_smoothing=0, margin=False, all_terrain=False)
    explicit.guess(forward="x", feet=foot_names, **robot.pose_settings())
    if hips <= 0:  # It is not on its feet, and the task says so.
        return explicit.as_kwargs()

    swing_time = float(np.sqrt(hips / GRAVITY))
    explicit.guess(
        phases=dict(zip(foot_names, step_phases(feet).tolist(), strict=True)),
        height=HEIGHT * hips,
        lift=(BIPED_LIFT if is_biped else LIFT) * hips,
        frequency=round(STRIDES_A_SWING_TIME / swing_time, 2),
        commands=(np.array(FASTEST_COMMANDS) * min(1.0, np.sqrt(hips / FULL_SPEED_HIPS))).tolist(),
    )

    joints = assign_joints(robot, leg_links(robot, Stance(feet, hips)), order=settings.joints)
    stiffness = np.full(len(joints.powered), robot.mass * GRAVITY * hips)
    motors = UsualMotors(
        stiffness=stiffness,
        damping=DAMPING_TIME * swing_time * stiffness,
        torque=stiffness,
        armature=ROTOR_INERTIA * swing_time**2 * stiffness,
    )
    action_scale = (BIPED_ACTION_SCALE if is_biped else ACTION_SCALE) * robot.radians(joints.moved)
    explicit.fill_motors(robot, joints, motors, action_scale)
    return with_old_terms(explicit.as_kwargs(), _terms(is_biped), Walk)


def _terms(is_biped: bool) -> OldTerms:
    return {
        "observations": {
            "turning": OldTerm(0.15),
            "up": OldTerm(0.03),
            "command": OldTerm(0.0),
            "clock": OldTerm(0.0),
            "joint_angles": OldTerm(0.01),
            "joint_speeds": OldTerm(0.5),
            "last_action": OldTerm(0.0),
        },
        "critic_observations": {"velocity": OldTerm(0.0), "base_height": OldTerm(0.0), "foot_heights": OldTerm(0.0)},
        "rewards": old_rewards(
            walk_rewards.__name__,
            speed=2.0,
            turn=1.5,
            gait=1.0,
            stride=1.5 if is_biped else 0.0,
            tilt=-5.0,
            height=-3.0,
            bounce=-0.5,
            wobble=-0.03,
            slip=-0.3,
            pose=-1.0,
            effort=-0.5,
            action_rate=-0.5,
            fidget=-0.1,
        ),
        "endings": {"tipped": OldTerm(1.0), "sunk": OldTerm(0.5), "knelt": OldTerm(True)},
        "randomise": {
            "friction": OldTerm([0.5, 1.25]),
            "masses": OldTerm([0.85, 1.15]),
            "gains": OldTerm([0.85, 1.15]),
            "delay": OldTerm([0.0, 0.015]),
            "pushes": OldTerm(0.4),
            "noise": OldTerm(1.0),
            "start": OldTerm(0.1),
        },
    }

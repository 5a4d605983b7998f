"""Work out how a robot is to get about, on legs or on wheels: its motors, its gait, its guide and its terms."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy import Robot, assign_joints
from ppo.robots.anatomy.stance import Stance, leg_links
from ppo.robots.geometry.vectors import Y
from ppo.robots.motors import Actuation
from ppo.robots.motors.legs import fit_leg_motors
from ppo.robots.motors.wheels import fit_wheel_motors
from ppo.robots.task import Terms
from ppo.robots.walk.commands import TURN
from ppo.robots.walk.gait import Gait, plan_gait, plan_rolling
from ppo.robots.walk.guide import Guide, plan_guide
from ppo.robots.walk.legs import Legs
from ppo.robots.walk.settings import WalkSettings
from ppo.robots.walk.terms import walkers_terms
from ppo.robots.walk.wheel_terms import on_wheels

if TYPE_CHECKING:
    from ppo.robots.walk.task import Walk

TERRAIN_ACTION_SCALE = 0.7
"""The radians by which an action of 1 moves a leg's target on terrain, where it has to do more than correct."""
TERRAIN_STIFFNESS = 0.55
"""The share of the usual guess at a leg's stiffness. A stiff leg that meets a step early kicks the robot over."""
TERRAIN_WIDENING = 0.12
"""The hips' heights by which each foot of a robot with more than two is put farther out on terrain."""


class Plan(NamedTuple):
    """All that differs between a robot on legs and one on wheels."""

    actuation: Actuation
    gait: Gait
    guide: Guide
    terms: "Terms[Walk]"


def plan_for_legs(robot: Robot, stance: Stance, settings: WalkSettings, *, dt: float, step_height: float) -> Plan:
    """The plan for a robot that steps, over ground whose steps are up to `step_height`, which is 0 on a floor."""
    joints = assign_joints(robot, leg_links(robot, stance), order=settings.joints)
    if step_height:
        action_scale = TERRAIN_ACTION_SCALE * robot.radians(joints.moved)
        softening = 1 if stance.is_biped else TERRAIN_STIFFNESS
        actuation = fit_leg_motors(robot, joints, stance, settings, action_scale, softening=softening)
    else:
        actuation = fit_leg_motors(robot, joints, stance, settings)
    motors = actuation.moved_motors
    legs = Legs(robot, stance, joints.moved)
    foot_names = [robot.link_name(foot.link) for foot in stance.feet]
    gait = plan_gait(
        stance, legs, settings, foot_names=foot_names, top_speeds=motors.top_speed, dt=dt, step_height=step_height
    )
    if isinstance(settings.guide, dict):
        guide = Guide.from_rows(settings.guide, joints.moved)
    else:
        guide = plan_guide(
            stance, legs, gait, motors, mass=robot.mass, smoothing=settings.smoothing, share=settings.guide
        )
        if step_height and legs.are_chains and not stance.is_biped:
            guide = guide._replace(shift=guide.shift + settings.guide * _widening(stance, legs))
    skids = legs.are_chains and bool(legs.striding.skids[TURN])
    return Plan(
        actuation,
        gait,
        guide,
        walkers_terms(actuation, is_biped=stance.is_biped, skids=skids, is_on_terrain=bool(step_height)),
    )


def _widening(stance: Stance, legs: Legs) -> Array:
    """How far each joint is from the pose when the feet are farther apart, [joints]."""
    moves = np.zeros_like(stance.soles)
    moves[:, Y] = np.sign(stance.soles[:, Y] - stance.soles[:, Y].mean()) * TERRAIN_WIDENING * stance.hip_height
    return legs.moving(moves)


def plan_for_wheels(robot: Robot, stance: Stance, settings: WalkSettings, *, dt: float) -> Plan:
    """The plan for a robot that rolls. Its guide turns each wheel as a command would on paper."""
    if settings.engine != "mujoco":
        raise InputError("wheels are driven only in MuJoCo. Leave out ENV_KWARGS.engine.")
    joints = assign_joints(robot, leg_links(robot, stance), order=settings.joints)
    for wheel in sorted(set(stance.wheels) - set(joints.moved)):
        raise InputError(f'the wheel "{wheel}" has no motor in the file. Give it one, or set ENV_KWARGS.wheels.')
    joints = joints._replace(wheels=stance.wheels)
    actuation = fit_wheel_motors(robot, joints, stance, settings)
    if stance.is_biped and not actuation.reports_angles:
        raise InputError("a robot on two wheels needs their speeds, and ENV_KWARGS.motor reports none. Leave it out.")
    rolling = _wheel_speeds(robot, stance, joints.moved)
    gait = plan_rolling(stance, settings, wheel_speeds=rolling, top_speeds=actuation.moved_motors.top_speed, dt=dt)
    none = np.zeros(len(joints.moved))
    guide = Guide(phases=none, shift=none, lift=none, bear=none, stride=rolling)
    if isinstance(settings.guide, dict):
        guide = Guide.from_rows(settings.guide, joints.moved)
        if not guide.stride[0].any():
            raise InputError("ENV_KWARGS.guide turns no wheel to go forwards. Leave it out.")
    elif settings.guide != 1:
        raise InputError("ENV_KWARGS.guide is a factor on a stride, and wheels have none. Leave it out.")
    terms = on_wheels(walkers_terms(actuation, is_biped=stance.is_biped, skids=False), balances=stance.is_biped)
    return Plan(actuation, gait, guide, terms)


def _wheel_speeds(robot: Robot, stance: Stance, joints: list[str]) -> Array:
    """The speed of each wheel for each part of a command of 1, and 0 for any other joint. [3, joints]."""
    speeds = np.zeros((3, len(joints)))
    middle = stance.soles.mean(axis=0)
    for wheel, foot in zip(stance.wheels, stance.feet, strict=True):
        # A wheel whose axle points to the left rolls forwards. In a turn to the left, those on the left go back.
        per_metre = np.sign(robot.data.joint(wheel).xaxis[Y]) / foot.radius
        speeds[:, joints.index(wheel)] = per_metre * np.array([1, 0, middle[Y] - foot.sole[Y]])
    return speeds

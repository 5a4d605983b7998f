"""Stand a robot on its wheels. x is forwards, y is to the left and z is up."""

import numpy as np

from ppo.base import InputError
from ppo.robots.anatomy.crouch import crouch, hind_legs_are_mirrored
from ppo.robots.anatomy.facing import LEAST_ALIGNMENT
from ppo.robots.anatomy.feet import Foot, shape_spans
from ppo.robots.anatomy.robot import Robot
from ppo.robots.anatomy.stance import Stance, check_feet_are_level, hip_height_of
from ppo.robots.anatomy.wheels import wheels_as_feet
from ppo.robots.geometry.vectors import X, Y, Z
from ppo.robots.settings import Origin

SKID_GAP = 0.15
"""A shape within this share of a wheel's radius of the ground, and on no wheel's leg, is a caster or a skid."""
ENDLESS = 1e5
"""A wheel whose limits are this many radians apart never meets them."""
ONE_AXLE = 0.2
"""Two wheels are side by side if one is ahead by less than this share of their track."""
UNDER_THE_WEIGHT = 0.1
"""Two wheels are under the weight if it is ahead of them, or behind, by less than this share of its height."""


def stand_on_wheels(robot: Robot) -> Stance:
    """The stance of a robot that has wheels. Any legs above them are bent, if it has no pose yet."""
    wheels = robot.wheels
    for joint in wheels:
        if abs(robot.data.joint(joint).xaxis[Y]) < LEAST_ALIGNMENT:
            raise InputError(
                f'the wheel "{joint}" does not roll forwards, and ppo drives only wheels that do. '
                "Check ENV_KWARGS.forward and ENV_KWARGS.wheels."
            )
        if np.ptp(robot.limits([joint])) < ENDLESS:
            raise InputError(f'the wheel "{joint}" has limits, against which it would jam. Remove them in the file.')
    if not robot.pose_origin:
        _bend_legs(robot, wheels_as_feet(robot, wheels))
        robot.pose_origin = Origin.GUESS
    robot.set_angles(wheels, np.zeros(len(wheels)))  # A wheel's pose is its speed at rest.

    feet = wheels_as_feet(robot, wheels)
    ground = min(foot.sole[Z] for foot in feet)
    # A robot with no legs is as large as its weight is high.
    hip_height = max(hip_height_of(robot, feet), float(robot.centre_of_mass[Z] - ground))
    stance = Stance(feet, hip_height, wheels=wheels, skids=_skids(robot, feet, ground))
    check_feet_are_level(robot, stance)
    apart = np.ptp(stance.soles, axis=0)
    if stance.is_biped and apart[X] > ONE_AXLE * apart[Y]:
        raise InputError("the robot's two wheels are not side by side, and ppo balances only on one axle.")
    return stance


def _bend_legs(robot: Robot, feet: list[Foot]) -> None:
    """Crouch, with two wheels under the weight, or more under their hips.

    Two that are there already stay. Bent shins would bring their brackets near the ground, with little room to lean.
    """
    weight = robot.centre_of_mass.copy()
    to_weight = weight - feet[0].sole
    if len(feet) == 2 and abs(to_weight[X]) < UNDER_THE_WEIGHT * to_weight[Z]:
        return
    on_legs = [foot._replace(leg=foot.leg[:-1]) for foot in feet if robot.joints_of(foot.leg[:-1])]
    knees_inwards = hind_legs_are_mirrored(robot, on_legs)
    for foot in on_legs:
        crouch(robot, foot, is_biped=len(feet) == 2, knees_inwards=knees_inwards, weight_x=weight[X])


def _skids(robot: Robot, feet: list[Foot], ground: float) -> list[int]:
    """The other shapes that the robot rests on. One that would lift the wheels off the ground is refused."""
    gap = SKID_GAP * min(foot.radius for foot in feet)
    on_wheels = {geom for foot in feet for geom in foot.geoms}
    skids = []
    for geom, span in shape_spans(robot).items():
        if geom in on_wheels or span.bottom > ground + gap:
            continue
        if span.bottom < ground - gap:
            link = robot.link_name(robot.model.geom_bodyid[geom])
            raise InputError(
                f'in its pose the robot would rest on the link "{link}", and not on its wheels. '
                "Give a pose in ENV_KWARGS.stand, or name the joints in ENV_KWARGS.wheels. Check that z is up."
            )
        link = robot.model.body_weldid[robot.model.geom_bodyid[geom]]
        if not any(link in foot.leg for foot in feet):  # Or it is only a wheel's bracket.
            skids.append(geom)
    return skids

"""Stand a legged robot on its feet, and refuse a pose in which it could not stand.

The pose is the joints' angles at rest. x is forwards, y is to the left and z is up.
"""

from dataclasses import dataclass

import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy.crouch import crouch
from ppo.robots.anatomy.feet import POSE_REMEDY, Foot, find_feet, resting_on, shape_spans
from ppo.robots.anatomy.robot import BASE, Robot
from ppo.robots.geometry.vectors import X, Y, Z

GRAVITY = 9.81

# Each of these is a share of the hips' height.
DEEPEST_OVERHANG = 0.02
"""How far another shape may reach below the soles, as a shin's end may beside a foot."""
MOST_UNEVENNESS = 0.25
"""How far a foot may be off the ground. Legs make up for that much as the robot settles."""
FARTHEST_LEAN = 0.5
"""How far the centre of mass may be outside the feet. Beyond that, the robot is lying down or its feet are wrong."""
HIGHEST_WEIGHT = 1.8
"""How high the centre of mass may be. A humanoid's is a little above its hips."""


@dataclass(frozen=True)
class Stance:
    """How a robot stands in its pose, with its base at the origin."""

    feet: list[Foot]
    hip_height: float
    """The hips' mean height above the soles. It measures the robot wherever its file has put the base's origin."""

    @property
    def is_biped(self) -> bool:
        """Whether it has two feet."""
        return len(self.feet) == 2

    @property
    def soles(self) -> Array:
        """The middle of each foot's underside, [feet, 3]."""
        return np.array([foot.sole for foot in self.feet])

    @property
    def base_above_ground(self) -> float:
        """The height of the base's origin above the lowest sole."""
        return -self.soles[:, Z].min()

    @property
    def swing_time(self) -> float:
        """The seconds in which a pendulum as long as a leg swings through a radian of its cycle."""
        return np.sqrt(self.hip_height / GRAVITY)


def stand_up(robot: Robot, named_feet: list[str] | None) -> Stance:
    """Find a robot's feet, and bend its legs if it has no pose yet. `named_feet` is `ENV_KWARGS.feet`."""
    feet = find_feet(robot, named_feet)
    if not robot.pose_origin:
        for foot in feet:
            crouch(robot, foot, is_biped=len(feet) == 2)
        robot.pose_origin = "worked out"
        feet = find_feet(robot, named_feet)  # They have moved, so they are measured again.

    stance = Stance(feet, hip_height=_hip_height(robot, feet))
    _check_feet_are_lowest(robot, stance)
    _check_feet_are_level(robot, stance)
    _check_weight_is_over_feet(robot, stance)
    return stance


def leg_links(robot: Robot, stance: Stance) -> set[int]:
    """The links that walking moves: those between the base and a foot, and all that hang from a hip."""
    links = set()
    for foot in stance.feet:
        hip = foot.leg[0]
        links.update(robot.chain(foot.link))
        links.update(link for link in range(BASE, robot.model.nbody) if robot.carries(hip, link))
    return links


def step_phases(stance: Stance) -> Array:
    """Where in the stride each foot lifts, 0 or 0.5, [feet].

    Each foot steps against its neighbours: two alternate, four trot, and six make two tripods.
    """
    soles = stance.soles
    is_left = soles[:, Y] > np.mean(soles[:, Y])
    phases = []
    for sole, side in zip(soles, is_left, strict=True):
        ahead_on_its_side = np.sum((is_left == side) & (soles[:, X] > sole[X]))
        # `side` is 1 on the left, which puts that side half a stride from the right.
        is_odd = (ahead_on_its_side + side) % 2
        phases.append(is_odd / 2)
    return np.array(phases)


def _hip_height(robot: Robot, feet: list[Foot]) -> float:
    """The mean height of each leg's highest joint above the soles."""
    hips = []
    for foot in feet:
        hips.append(max(robot.anchor(joint)[Z] for joint in robot.joints_of(foot.leg)))
    soles = [foot.sole[Z] for foot in feet]
    return float(np.mean(hips) - np.mean(soles))


def _check_feet_are_lowest(robot: Robot, stance: Stance) -> None:
    """Refuse a pose in which another shape reaches below the soles, or the hips are not above them."""
    spans = shape_spans(robot)
    lowest = min(spans, key=lambda geom: spans[geom].bottom)
    lowest_allowed = stance.soles[:, Z].min() - DEEPEST_OVERHANG * stance.hip_height
    if stance.hip_height <= 0 or spans[lowest].bottom < lowest_allowed:
        raise resting_on(robot.link_name(robot.model.geom_bodyid[lowest]))


def _check_feet_are_level(robot: Robot, stance: Stance) -> None:
    heights = stance.soles[:, Z]
    unevenness = np.ptp(heights)
    if unevenness > MOST_UNEVENNESS * stance.hip_height:
        highest = robot.link_name(stance.feet[heights.argmax()].link)
        raise InputError(f'in its pose the foot "{highest}" is {unevenness:.2f} m off the ground. {POSE_REMEDY}')


def _check_weight_is_over_feet(robot: Robot, stance: Stance) -> None:
    """Refuse a pose whose centre of mass is far outside the box around the soles, or far above the hips."""
    soles = stance.soles
    centre = robot.centre_of_mass
    outside_feet = np.maximum(soles.min(axis=0) - centre, centre - soles.max(axis=0))
    leans_out = max(outside_feet[X], outside_feet[Y]) > FARTHEST_LEAN * stance.hip_height
    is_top_heavy = centre[Z] - soles[:, Z].min() > HIGHEST_WEIGHT * stance.hip_height
    if leans_out or is_top_heavy:
        names = ", ".join(f'"{robot.link_name(foot.link)}"' for foot in stance.feet)
        raise InputError(f"in its pose the robot's weight is far from the feet {names}. {POSE_REMEDY}")

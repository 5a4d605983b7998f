"""Stand a legged robot on its feet, and refuse a pose in which it could not stand.

The pose is the joints' angles at rest. x is forwards, y is to the left and z is up.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy.crouch import crouch, hind_legs_are_mirrored, level_sole, lower_sprawling_foot
from ppo.robots.anatomy.facing import sprawls
from ppo.robots.anatomy.feet import POSE_REMEDY, Foot, find_feet, resting_on, shape_spans
from ppo.robots.anatomy.robot import BASE, Robot
from ppo.robots.geometry.vectors import X, Y, Z
from ppo.robots.settings import Origin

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
SAME_SPOT = 0.1
"""On more than two legs, feet that are this near each other are the two sides of one leg's linkage."""

TWINS_TOLERANCE = 0.01
"""Two limbs with as many joints, whose masses differ by less than this share, are built alike."""


@dataclass(frozen=True)
class Stance:
    """How a robot stands in its pose, with its base at the origin."""

    feet: list[Foot]
    hip_height: float
    """The hips' mean height above the soles. It measures the robot wherever its file has put the base's origin."""
    wheels: Sequence[str] = ()
    """Each foot's joint, if the feet are wheels."""
    skids: Sequence[int] = ()
    """The other shapes that a robot on wheels rests on, such as casters."""

    @property
    def is_biped(self) -> bool:
        """Whether it has to balance, on two feet or two wheels."""
        return len(self.feet) == 2 and not self.skids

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
        _bend_legs(robot, feet, named_feet)
        robot.pose_origin = Origin.GUESS
        feet = find_feet(robot, named_feet)

    stance = Stance(feet, hip_height=hip_height_of(robot, feet))
    _check_feet_are_lowest(robot, stance)
    check_feet_are_level(robot, stance)
    _check_weight_is_over_feet(robot, stance)
    if not named_feet:
        _check_no_leg_is_left_out(robot, stance)
        _check_linkages_are_closed(robot, stance)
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
    """Where in the stride each foot lifts, from 0 to 1, [feet].

    Each foot steps against its neighbours around the body: two alternate, four trot, and six make two tripods. An odd
    number step in turn, with neighbours as far apart in time as they can be.
    """
    # The two sides of a linkage are one leg.
    first_feet, legs = np.unique(_first_on_each_spot(stance), return_inverse=True)
    soles = stance.soles[first_feet]
    from_middle = soles - soles.mean(axis=0)
    clockwise_from_ahead = np.arctan2(-from_middle[:, Y], from_middle[:, X]) % (2 * np.pi)
    places_in_ring = clockwise_from_ahead.argsort().argsort()
    count = len(soles)
    # In steps of 1 / count of a stride, each foot lifts this long after the one before it.
    lag = count // 2
    return (places_in_ring[legs] * lag % count) / count


def _first_on_each_spot(stance: Stance) -> Array:
    """For each foot, the number of the first foot that stands on the same spot, which is usually its own. [feet]."""
    if stance.is_biped:
        return np.arange(2)
    soles = stance.soles
    distances = np.linalg.norm(soles[:, None] - soles, axis=2)
    return (distances < SAME_SPOT * stance.hip_height).argmax(axis=1)


def _bend_legs(robot: Robot, feet: list[Foot], named_feet: list[str] | None) -> None:
    """Guess a pose to stand in."""
    if sprawls(robot, feet):
        for foot in feet:
            lower_sprawling_foot(robot, foot)
    elif len(feet) == 2:
        for foot in feet:
            level_sole(robot, foot)
        # Bending one leg moves the weight, and both are to stand under the same place.
        weight_x = float(robot.centre_of_mass[X])
        for foot in find_feet(robot, named_feet):
            crouch(robot, foot, is_biped=True, weight_x=weight_x)
    else:
        knees_inwards = hind_legs_are_mirrored(robot, feet)
        for foot in feet:
            crouch(robot, foot, is_biped=False, knees_inwards=knees_inwards)


def hip_height_of(robot: Robot, feet: list[Foot]) -> float:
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


def _check_no_leg_is_left_out(robot: Robot, stance: Stance) -> None:
    """Refuse a limb in the air that is built like a leg, as when a file with y up stands a dog on its tail."""
    masses = robot.model.body_subtreemass
    first_joint = robot.joints_of(stance.feet[0].leg)[0]
    hip = int(robot.model.joint(first_joint).bodyid[0])
    walking = leg_links(robot, stance)
    for link in sorted(set(robot.model.jnt_bodyid.tolist()) - walking):
        weighs_the_same = np.isclose(masses[link], masses[hip], rtol=TWINS_TOLERANCE, atol=0)
        if weighs_the_same and _joints_from(robot, link) == _joints_from(robot, hip):
            raise InputError(
                f'the limb from "{robot.link_name(link)}" is built like a leg, but is off the ground. {POSE_REMEDY}'
            )


def _check_linkages_are_closed(robot: Robot, stance: Stance) -> None:
    """Refuse two feet on one spot if the file joins nothing, as when a URDF has the halves of a five-bar linkage."""
    if robot.model.neq:
        return
    for number, first in enumerate(_first_on_each_spot(stance).tolist()):
        if first != number:
            names = " and ".join(f'"{robot.link_name(stance.feet[foot].link)}"' for foot in (first, number))
            raise InputError(
                f"the feet {names} stand on one spot, so they are probably a linkage that the file leaves open. "
                "Close it with an MJCF's <connect>, or name the links in ENV_KWARGS.feet if they are separate feet."
            )


def _joints_from(robot: Robot, link: int) -> int:
    """The number of joints in the limb that begins with a link."""
    return sum(link in robot.chain(other) for other in robot.model.jnt_bodyid.tolist())


def check_feet_are_level(robot: Robot, stance: Stance) -> None:
    """Refuse a pose in which a foot is far off the ground."""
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

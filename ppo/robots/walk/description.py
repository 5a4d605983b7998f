"""What `Walk-v0` tells its user: the feet and gait that it worked out, and whether the robot stands."""

from pathlib import Path

import numpy as np

from ppo.robots.anatomy.description import listed
from ppo.robots.geometry.vectors import Z
from ppo.robots.motors.description import range_of
from ppo.robots.task.description import HOLDING_REMEDY, Finding, Lines, PoseCheck, hold_still
from ppo.robots.walk.task import Walk

STEEPEST_STANDING_TILT = 30
"""A robot that has tilted by this many degrees is on its way down, though it has met no ending yet."""


def describe_gait(walk: Walk) -> Lines:
    """The summary's lines on the way that the robot faces, its feet or wheels, its gait and its ground."""
    settings = walk.settings
    forwards, sideways, turn = walk.commands
    height = f"height {walk.height:.3g} m ({settings.origin_of('height')})"
    commands = (
        f"commands up to {forwards:.2g} m/s forwards, {sideways:.2g} m/s sideways and {turn:.2g} rad/s "
        f"({settings.origin_of('commands')})"
    )
    lines = {"Forward": describe_facing(walk)}
    if walk.stance.wheels:
        lines |= {"Wheels": describe_wheels(walk), "Gait": f"{height}, {commands}"}
    else:
        phases = ", ".join(f"{name} {phase:.2g}" for name, phase in zip(walk.foot_names, walk.phases, strict=True))
        stride = (
            f"frequency {walk.frequency:.3g} Hz ({settings.origin_of('frequency')}), "
            f"lift {walk.lift:.2g} m ({settings.origin_of('lift')})"
        )
        lines["Feet"] = f"{', '.join(walk.foot_names)} ({settings.origin_of('feet')})"
        lines["Phases"] = f"{phases} ({settings.origin_of('phases')})"
        lines["Gait"] = f"{height}, {stride}, {commands}"
    return lines | {"Terrain": _describe_terrain(walk)}


def describe_wheels(walk: Walk) -> str:
    """The wheels' joints and sizes, and what else keeps the robot up."""
    stance = walk.stance
    text = f"{', '.join(stance.wheels)} ({walk.settings.origin_of('wheels')}), radius {range_of(walk.foot_radii)} m"
    if stance.skids:
        model = walk.robot.model
        links = dict.fromkeys(walk.robot.link_name(link) for link in model.geom_bodyid[list(stance.skids)])
        return f"{text}; it also glides on {listed(list(links))}"
    return f"{text}; it balances" if stance.is_biped else text


def _describe_terrain(walk: Walk) -> str:
    """The ground and what the robot sees of it. It is empty on a plain floor."""
    terrain = walk.land
    if terrain is None:
        return ""
    sight = f"it scans {len(walk.scan_points)} points" if walk.sees_scan else "it is blind to them"
    if not terrain.kinds:
        shapes = f"{len(terrain.ground.solids)} shapes and a floor, from {Path(walk.settings.terrain[0]).name}"
        overhead = f", without {terrain.left_out} overhead" if terrain.left_out else ""
        return f"{shapes}{overhead}; {sight}"
    steps = f"steps of up to {terrain.step_height:.2g} m ({walk.settings.origin_of('step_height')})"
    return f"{', '.join(terrain.kinds)}, with {steps}; {sight}"


def describe_facing(walk: Walk) -> str:
    """The axis of its file along which the robot faces, and how that is known."""
    facing = walk.robot.facing
    return f"{facing.direction} ({facing.origin})"


def check_standing(walk: Walk) -> PoseCheck:
    """Whether the one robot of a task that has just been reset stands on its motors alone. A biped need not."""
    holding = hold_still(walk)
    # `up` is the world's z axis in the base's frame, so its z is the tilt's cosine. Rounding may put that over 1.
    tilt = np.degrees(np.arccos(min(walk.up[0, Z], 1)))
    feet_down = walk.contacts.sum()
    if not holding.has_failed and tilt < STEEPEST_STANDING_TILT and feet_down > 1:
        line = f"yes, {walk.base_height[0]:.3g} m high at the hips, with a tilt of {tilt:.0f} degrees"
        return PoseCheck({"Stands": line}, findings=[])

    is_biped = walk.stance.is_biped
    stands_on = "wheels" if walk.stance.wheels else "feet"
    fall = f"it falls after {holding.seconds:.1f} seconds, and {holding.weakness}"
    remedy = f"That is usual on two {stands_on}: the policy must learn to balance." if is_biped else HOLDING_REMEDY
    finding = Finding(f"The robot does not stand: {fall}.", remedy, is_fault=not is_biped)
    return PoseCheck({"Stands": f"NO: {fall}. {remedy}"}, findings=[finding])

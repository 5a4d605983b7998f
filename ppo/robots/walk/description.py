"""What `Walk-v0` tells its user: the feet and gait that it worked out, and whether the robot stands."""

import numpy as np

from ppo.robots.geometry.vectors import Z
from ppo.robots.task.description import HOLDING_REMEDY, Finding, Lines, PoseCheck, hold_still
from ppo.robots.walk.task import Walk

STEEPEST_STANDING_TILT = 30
"""A robot that has tilted by this many degrees is on its way down, though it has met no ending yet."""


def describe_gait(walk: Walk) -> Lines:
    """The summary's lines on the feet and the gait."""
    forwards, sideways, turn = walk.commands
    stride = f"height {walk.height:.3g} m, frequency {walk.frequency:.3g} Hz, lift {walk.lift:.2g} m"
    commands = f"commands up to {forwards:.2g} m/s forwards, {sideways:.2g} m/s sideways and {turn:.2g} rad/s"
    return {"Feet": ", ".join(walk.foot_names), "Gait": f"{stride}, {commands}"}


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
    fall = f"it falls after {holding.seconds:.1f} seconds, and {holding.weakness}"
    remedy = "That is usual on two feet: the policy must learn to balance." if is_biped else HOLDING_REMEDY
    finding = Finding(f"The robot does not stand: {fall}.", remedy, is_fault=not is_biped)
    return PoseCheck({"Stands": f"NO: {fall}. {remedy}"}, findings=[finding])

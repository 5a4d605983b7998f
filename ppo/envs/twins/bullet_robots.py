"""What tells one of PyBullet's walking robots from another.

The twin, ppo's batched version of these tasks, reads joints, limits, feet and reward weights from the objects of the
reference, pybullet-envs-gymnasium. This table holds what the reference keeps in code.
"""

import math
from typing import NamedTuple


class Robot(NamedTuple):
    """The rules by which one robot is upright, and what follows from that."""

    min_height: float = -math.inf
    """It is upright only while its torso is higher than this, in metres."""
    max_pitch: float = math.inf
    """It is upright only while it leans forwards or backwards by less than this, in radians."""
    no_contact: tuple[str, ...] = ()
    """It is upright only while none of these parts touches the floor."""
    alive_bonus: float = 1.0
    """The reward for a step spent upright. Any other step gets -1."""
    ends_on_falling: bool = True
    """Whether an episode ends once it is not upright."""
    start_height: float | None = None
    """What its observed height is measured from. None means its height at the reset."""
    torque_dtype: str = "float64"
    """The precision in which the reference works out torques. The motion is chaotic, so the last bit counts."""


ROBOTS = {
    "HopperBulletEnv": Robot(min_height=0.8, max_pitch=1.0),
    "Walker2DBulletEnv": Robot(min_height=0.8, max_pitch=1.0),
    "HalfCheetahBulletEnv": Robot(
        max_pitch=1.0, no_contact=("fshin", "fthigh", "bshin", "bthigh"), ends_on_falling=False
    ),
    "AntBulletEnv": Robot(min_height=0.26),
    "HumanoidBulletEnv": Robot(min_height=0.78, alive_bonus=2.0, start_height=0.8, torque_dtype="float32"),
}
"""Each robot, under the name of the reference's class."""

"""What tells one walking robot's task from another's.

Joints, limits, feet and reward weights are read from the reference's own objects. This table holds
what the reference keeps in code.
"""

import math
from typing import NamedTuple


class Robot(NamedTuple):
    min_height: float = -math.inf
    max_pitch: float = math.inf
    no_contact: tuple[str, ...] = ()
    """It is upright above that height, within that pitch, and with none of these parts on the floor."""
    alive_bonus: float = 1.0
    """The reward for a step spent upright. Any other step gets -1."""
    ends_on_falling: bool = True
    start_height: float | None = None
    """What its height is measured from; by default, its height at the reset."""
    torque_dtype: str = "float64"
    """The precision in which the reference multiplies. The motion is chaotic, so the last bit counts."""


ROBOTS = {
    "HopperBulletEnv": Robot(min_height=0.8, max_pitch=1.0),
    "Walker2DBulletEnv": Robot(min_height=0.8, max_pitch=1.0),
    "HalfCheetahBulletEnv": Robot(
        max_pitch=1.0, no_contact=("fshin", "fthigh", "bshin", "bthigh"), ends_on_falling=False
    ),
    "AntBulletEnv": Robot(min_height=0.26),
    "HumanoidBulletEnv": Robot(min_height=0.78, alive_bonus=2.0, start_height=0.8, torque_dtype="float32"),
}

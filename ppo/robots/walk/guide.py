"""The guide: a plain stride, worked out from the robot's legs, that the policy's actions are added to.

With it a robot steps from its first episode, and the policy has only to balance it and to make it exact. In shapes,
`joints` are those that the policy moves. Each foot swings in the first half of its own cycle, and bears in the second.
"""

from typing import NamedTuple

import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy.stance import GRAVITY, Stance
from ppo.robots.geometry.vectors import Y, Z
from ppo.robots.motors import Motors
from ppo.robots.walk.gait import Gait
from ppo.robots.walk.legs import Legs

TYPICAL_DELAY = 0.02
"""The guide runs this many seconds ahead of the clock, and as many more as the smoothing and the motors lag."""
LONGEST_LEAD = 0.25
"""The most strides by which it runs ahead."""
OVERSTRIDE = 1.2
"""A stride is made this much longer than the command needs, since filters, motors and feet each lose a little."""
LARGEST_SAG = 0.4
"""The most radians by which it makes up for a joint's giving way."""
BIPED_HALF_TRACK = 0.18
"""How far from the middle a biped's feet land, as a share of its hips' height. On a wider track it sways more."""
JOINTS_OF_A_FREE_LEG = 6
"""With fewer joints, a leg cannot move its foot sideways and keep it level."""


class Guide(NamedTuple):
    """How far the guide moves each target from the pose."""

    phases: Array
    """The clock's reading, from 0 to 1, at which each joint's own cycle begins, [joints]."""
    shift: Array
    """All through a stride, [joints]."""
    lift: Array
    """With the foot at its highest, [joints]."""
    bear: Array
    """While the foot bears its share of the weight, so that the body stays level. In a swing it is the opposite."""
    stride: Array
    """With the foot at its farthest ahead, for each part of a command of 1, [3, joints]."""

    @classmethod
    def from_rows(cls, rows: dict[str, list[float]], joints: list[str]) -> "Guide":
        """The guide that `as_rows` gave."""
        for joint in sorted(set(rows) ^ set(joints)):
            fault = "has no row for" if joint in joints else "has a row for no joint that the policy moves:"
            raise InputError(f'ENV_KWARGS.guide {fault} "{joint}". Give a number, or a row for each joint.')
        table = np.array([rows[joint] for joint in joints]).T.copy()
        return cls(phases=table[0], shift=table[1], lift=table[2], bear=table[3], stride=table[4:])

    def rolling_speed(self, targets: Array) -> Array:
        """How fast these targets would roll each robot forwards. A wheel's `stride` is its speed for each command."""
        forwards = self.stride[0]
        return targets @ forwards / (forwards @ forwards)

    def as_rows(self, joints: list[str]) -> dict[str, list[float]]:
        """Each joint's numbers, as the setting `guide` takes them."""
        return dict(zip(joints, np.vstack(self).T.tolist(), strict=True))

    def offsets(self, cycle: Array, command: Array) -> Array:
        """Each target's distance from the pose, [robots, joints], from the clocks [robots] and commands [robots, 3]."""
        own_cycle = (cycle[:, None] - self.phases) % 1
        angle = 2 * np.pi * own_cycle
        wave = np.sin(angle)
        # From -1 to 1. A foot swings ahead smoothly, and goes back at the steady speed of the ground.
        ahead = np.where(own_cycle < 0.5, -np.cos(angle), 3 - 4 * own_cycle)
        bearing = np.minimum(np.maximum(-2 * wave, -1), 1)
        return self.shift + self.lift * np.maximum(wave, 0) + self.bear * bearing + (command @ self.stride) * ahead


def plan_guide(
    stance: Stance, legs: Legs, gait: Gait, motors: Motors, *, mass: float, smoothing: float, share: float
) -> Guide:
    """The guide to a gait for a robot of this mass, with all its motions times `share`."""
    if not legs.are_chains:
        share = 0
    phases = np.zeros(len(motors.stiffness))
    for phase, columns in zip(gait.phases, legs.columns, strict=True):
        phases[columns] = phase
    motors_lag = np.mean((motors.damping + motors.drag) / motors.stiffness)
    lead = min((TYPICAL_DELAY + smoothing + motors_lag) * gait.frequency, LONGEST_LEAD)

    # At rest each foot bears this much. In a stride it bears twice as much, and then nothing.
    weights = np.tile([0, 0, mass * GRAVITY / len(gait.phases)], (len(gait.phases), 1))
    sag = (legs.bearing(weights) / motors.stiffness).clip(-LARGEST_SAG, LARGEST_SAG)
    shift = np.zeros_like(sag)
    if stance.is_biped:
        # A lone foot also pushes the body towards the middle. At rest it does not, so the mean of that is a shift.
        inward_forces = weights[:, Z, None] * _to_middle(stance) / stance.hip_height
        sideways_sag = (legs.bearing(inward_forces) / motors.stiffness).clip(-LARGEST_SAG, LARGEST_SAG)
        sag += sideways_sag
        shift = sideways_sag + _narrowing(stance, legs)
    # A foot is on the ground for half a stride, and goes from that far ahead to as far behind.
    quarter_stride = 1 / (4 * gait.frequency)
    return Guide(
        phases=(phases - lead) % 1,
        shift=share * shift,
        lift=share * legs.lifting(gait.lift),
        bear=share * sag,
        stride=share * OVERSTRIDE * quarter_stride * legs.striding.joint_speeds,
    )


def _to_middle(stance: Stance) -> Array:
    """The way sideways from each sole to the middle of them all, [feet, 3]."""
    ways = np.zeros_like(stance.soles)
    ways[:, Y] = stance.soles[:, Y].mean() - stance.soles[:, Y]
    return ways


def _narrowing(stance: Stance, legs: Legs) -> Array:
    """How far each joint is from the pose when a biped's feet are on their track, [joints]."""
    to_middle = _to_middle(stance)
    half_track = BIPED_HALF_TRACK * stance.hip_height
    can_narrow = min(len(columns) for columns in legs.columns) >= JOINTS_OF_A_FREE_LEG
    return can_narrow * legs.moving(to_middle - to_middle.clip(-half_track, half_track))

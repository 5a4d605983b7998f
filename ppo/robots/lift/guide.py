"""The guide: a plain way to pick the object up, from what a controller can know. The policy's actions are added to it.

It brings the hand over the object and down, turned to suit it, closes the fingers, and takes the hand to the target.
Far from where it is going, the arm heads for a pose of its atlas. Near there, it moves the hand in a straight line.
Each array has a row for each arm. `grip` is 0 while the fingers are open, 1 as they close, and then counts the steps in
which they have pressed.
"""

from typing import NamedTuple

import numpy as np

from ppo.base import Array
from ppo.robots.geometry.vectors import Z, lengths
from ppo.robots.lift.kinematics import Hands, joint_moves
from ppo.robots.lift.workspace import Atlas

LEVEL = np.array([1.0, 1, 0])
UP = np.array([0, 0, 1.0])


class Habits(NamedTuple):
    """The guide's numbers that are the same for any arm and object. A policy records them."""

    gain: float = 3.5
    """The share of what is left of the way that the arm goes in a second."""
    fastest: float = 0.8
    """The most of its top speed at which a joint is guided."""
    say: float = 0.25
    """The share of it that an action of 1 adds. With more, the policy's small errors would undo the guide's aim."""
    near_way: float = 0.25
    far_way: float = 0.45
    """Between these many reaches from the atlas's pose, the arm changes from a straight line to heading for that."""
    lined_up: float = 0.15
    off_line: float = 0.4
    """Within that many of the object's widths of the line above it, the hand goes down. Beyond this, it is clear."""
    askew: float = 0.6
    """The widths that a `twist` of 1 counts for."""
    arch: float = 0.5
    highest_arch: float = 0.15
    """The hand also keeps up by that share of its distance from the object, to at most this many reaches."""
    close_within: float = 0.3
    """The fingers close once the hand is so many widths from where it belongs."""
    lost_beyond: float = 2.0
    trail: float = 0.6
    """The object has been dropped if it is seen that many widths off, and this many reaches more at top speed.

    A late tracker shows it trailing behind a hand that moves.
    """
    pressing_seconds: float = 0.16


class Guide(NamedTuple):
    """The guide for one arm and one object. Lengths are in metres."""

    habits: Habits
    atlas: Atlas
    levers: Array
    """How far a unit of each joint's motion moves the hand, on average, [chain]."""
    top_speeds: Array
    """[chain]."""
    reach: float
    width: float
    rest: float
    """The height of the object's middle on the table."""
    clearance: float
    """The hand passes over the object when it is this much higher."""
    fits: Array
    """Whether the object may be taken across each of its own axes, [3]."""
    pressing_steps: int

    def twist(self, hands: Hands, axes: Array) -> Array:
        """The sine of the turn about z that brings the fingers' line to the nearest of the object's `axes` that fits.

        Those are the columns of [arms, 3, 3] matrices.
        """
        level_axes = axes.swapaxes(1, 2) * LEVEL
        along = np.matvec(level_axes, hands.closing)
        across = np.cross(hands.closing[:, None], level_axes)[..., Z]
        # An axis that stands upright is no use, though it may be the nearest.
        best = np.where(self.fits, np.abs(along) + lengths(level_axes), -1).argmax(axis=1)
        rows = np.arange(len(axes))
        along, across = along[rows, best], across[rows, best]
        return np.copysign(1, along) * across / np.maximum(np.hypot(along, across), 1e-6)

    def next_grip(
        self, grip: Array, gap: Array, twist: Array, *, haste: Array, is_pressing: Array, is_empty: Array
    ) -> Array:
        """`grip` after a step. `gap` goes from the hand to the object, and `haste` is the last of `speeds`' largest."""
        habits = self.habits
        distance = lengths(gap)
        is_there = np.hypot(distance / self.width, habits.askew * twist) < habits.close_within
        is_lost = is_empty | (distance > habits.lost_beyond * self.width + habits.trail * haste * self.reach)
        counts = (grip > 0) & is_pressing & ~self.carries(grip)
        return np.where(is_lost, 0, np.maximum(grip + counts, is_there))

    def carries(self, grip: Array) -> Array:
        """Whether the fingers have pressed for long enough."""
        return grip > self.pressing_steps

    def aim(self, hands: Hands, grip: Array, *, gap: Array, twist: Array, target: Array) -> Array:
        """Where each hand is to go for now."""
        habits = self.habits
        distance = lengths(gap * LEVEL)
        off = np.hypot(distance / self.width, habits.askew * twist)
        above = self.clearance * _ramp(off, habits.lined_up, habits.off_line)
        above += np.minimum(habits.arch * distance, habits.highest_arch * self.reach)
        to_object = gap + (above * (grip == 0))[:, None] * UP
        return np.where(self.carries(grip)[:, None], target, hands.place + to_object)

    def speeds(self, hands: Hands, angles: Array, grip: Array, *, aim: Array, twist: Array) -> Array:
        """Each joint's speed as a share of its top one, [arms, chain], from their [arms, chain] angles."""
        habits = self.habits
        nearest = self.atlas.nearest(aim)
        way = self.atlas.poses[nearest] - angles
        remoteness = _ramp(lengths(way * self.levers) / self.reach, habits.near_way, habits.far_way)

        # An object is raised before it is taken anywhere, or it would be dragged.
        freedom = np.where(self.carries(grip), _ramp(hands.place[:, Z] - self.rest, 0, self.clearance / 2), 1)
        move = (aim - hands.place) * (freedom[:, None] * LEVEL + UP)
        turn = np.cross(hands.pointing, self.atlas.pointing[nearest]) + (twist * (grip == 0))[:, None] * UP
        straight = joint_moves(hands.motions, hands.spins, move=move, turn=turn, reach=self.reach)

        wanted = straight + (remoteness * freedom)[:, None] * (way - straight)
        shares = habits.gain * wanted / self.top_speeds
        return shares / np.maximum(np.abs(shares).max(axis=1, keepdims=True) / habits.fastest, 1)


def _ramp(values: Array, low: float, high: float) -> Array:
    """0 up to `low`, 1 from `high`, and a straight line between."""
    return np.minimum(np.maximum((values - low) / (high - low), 0), 1)

"""The rule of an arm that lifts. The guide is a plain way to pick the object up, which the actions are added to.

Its target is the place for the object, while `targets` are the angles that the motors pull towards. `c/lift.c` says
what each of the guide's numbers means.
"""

import math

import numpy as np

from ppo.base import Array
from ppo.tools.hardware.design import UP_LENGTHS, Design
from ppo.tools.hardware.kinematics import Hand, locate_hand
from ppo.tools.hardware.rules.reach import ArmsRule
from ppo.tools.hardware.rules.rule import Sensors, clip
from ppo.tools.hardware.tasks import Lifting

UP = np.array([0, 0, 1.0])


class LiftersRule(ArmsRule):
    """The goal is the place for the object."""

    def __init__(self, design: Design, lifting: Lifting) -> None:
        super().__init__(design, lifting.arm)
        self._lifting = lifting
        self._habits = lifting.habits
        self._chain = [joint.number for joint in lifting.arm.chain]
        self._grip = 0
        """0 while the fingers are open, 1 as they close, and then more for each step in which they have pressed."""
        self._guided = np.zeros(design.joints.moved)
        """The share of its top speed at which the guide moves each target."""

    def are_sound(self, sensors: Sensors, goal: Array) -> bool:
        """Whether the target and the object are anywhere near, and the object's turn is about a unit quaternion."""
        shortest, longest = UP_LENGTHS
        is_turn_sound = shortest <= math.hypot(*sensors.object_turn) <= longest
        return is_turn_sound and self.is_near_shoulder(goal) and self.is_near_shoulder(sensors.object_place)

    def take_goal(self, sensors: Sensors, targets: Array, goal: Array) -> None:
        """Work out what the guide would do."""
        self.target = goal
        self._hand = locate_hand(self.arm, sensors.angles[self.moved] - self.pose)
        self._gap = sensors.object_place - self._hand.place
        self._twist = _twist_of(self._hand, sensors.object_turn, self._lifting.fits)
        self._update_grip(sensors.angles, targets)
        self._guided[self._chain] = self._chains_speeds(sensors.angles[self._chain])
        fingers = self._lifting.fingers
        self._guided[fingers.numbers] = fingers.inwards if self._grip else -fingers.inwards

    def terms(self, sensors: Sensors, targets: Array) -> dict[str, Array]:
        """The ways to the object and to the target are each under 1 long."""
        width = self._lifting.width
        to_target = self.target - self._hand.place
        return {
            "to_object": self._gap / (math.hypot(*self._gap) + width),
            "to_target": to_target / (math.hypot(*to_target) + width),
            "twist": np.array([self._twist]),
            "grip": np.array([self._grip > 0, self._carries]),
            "guided": self._guided,
            "lag": targets - sensors.angles[self.moved],
        }

    def next_targets(self, sensors: Sensors, targets: Array, action: Array) -> Array:
        """At the guide's speed plus the action. A finger's target stays between open and its squeeze."""
        moved = super().next_targets(sensors, targets, clip(self._guided + self._habits.say * action, -1, 1))
        fingers = self._lifting.fingers
        inwards = fingers.inwards
        farthest = np.maximum(inwards * fingers.touching, inwards * sensors.angles[fingers.numbers]) + fingers.squeeze
        moved[fingers.numbers] = inwards * clip(inwards * moved[fingers.numbers], inwards * fingers.open, farthest)
        return moved

    @property
    def _carries(self) -> bool:
        return self._grip > self._lifting.pressing_steps

    def _update_grip(self, angles: Array, targets: Array) -> None:
        """Open the fingers if the object is lost, close them once the hand is there, and count the steps that press."""
        habits = self._habits
        fingers = self._lifting.fingers
        width = self._lifting.width
        past_object = (targets[fingers.numbers] - fingers.touching) * fingers.inwards
        closed = np.mean((angles[fingers.numbers] - fingers.open) / (fingers.empty - fingers.open))
        haste = np.abs(self._guided[self._chain]).max()
        distance = math.hypot(*self._gap)
        if closed > 1 or distance > habits.lost_beyond * width + habits.trail * haste * self.arm.reach:
            self._grip = 0
        elif self._grip == 0:
            self._grip = int(math.hypot(distance / width, habits.askew * self._twist) < habits.close_within)
        elif (past_object > habits.pressing * fingers.squeeze).all() and not self._carries:
            self._grip += 1

    def _aim(self) -> Array:
        """Where the hand is to go for now."""
        if self._carries:
            return self.target
        at_object = self._hand.place + self._gap
        if self._grip:
            return at_object
        habits = self._habits
        distance = math.hypot(*self._gap[:2])
        off = math.hypot(distance / self._lifting.width, habits.askew * self._twist)
        above = self._lifting.clearance * _ramp(off, habits.lined_up, habits.off_line)
        return at_object + UP * (above + min(habits.arch * distance, habits.highest_arch * self.arm.reach))

    def _chains_speeds(self, angles: Array) -> Array:
        """The speed of each joint from the shoulder to the palm, as a share of its top one."""
        habits = self._habits
        lifting = self._lifting
        hand = self._hand
        aim = self._aim()
        nearest = self.nearest_in_atlas(aim)
        way = self.arm.atlas_poses[nearest] - angles
        remoteness = _ramp(math.hypot(*way * lifting.levers) / self.arm.reach, habits.near_way, habits.far_way)

        # An object is raised before it is taken anywhere, or it would be dragged.
        freedom = _ramp(hand.place[2] - lifting.rest, 0, lifting.clearance / 2) if self._carries else 1.0
        move = (aim - hand.place) * (freedom, freedom, 1)
        turn = np.cross(hand.pointing, lifting.atlas_pointing[nearest]) + UP * self._twist * (self._grip == 0)
        slopes = np.hstack([hand.motions / self.arm.reach, habits.turn_weight * hand.spins])
        normal = slopes @ slopes.T + habits.reluctance**2 * np.eye(len(slopes))
        straight = np.linalg.solve(normal, slopes @ np.append(move / self.arm.reach, habits.turn_weight * turn))

        wanted = straight + remoteness * freedom * (way - straight)
        shares = habits.gain * wanted / self.action_scale[self._chain]
        return shares / max(np.abs(shares).max() / habits.fastest, 1)


def _twist_of(hand: Hand, quaternion: Array, fits: Array) -> float:
    """The sine of the turn about z that brings the fingers' line to the nearest of the object's axes that fits."""
    w, x, y, z = quaternion / math.hypot(*quaternion)
    xs = np.array([1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)])
    ys = np.array([2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)])
    along = hand.closing[0] * xs + hand.closing[1] * ys
    across = hand.closing[0] * ys - hand.closing[1] * xs
    best = np.where(fits, np.abs(along) + np.hypot(xs, ys), -1).argmax()  # An upright axis is no use.
    return math.copysign(1, along[best]) * across[best] / max(math.hypot(along[best], across[best]), 1e-6)


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0), 1)

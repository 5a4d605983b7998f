"""How the fingers' targets move. They squeeze no harder than the object needs, so that no motor stalls."""

from typing import NamedTuple

import numpy as np

from ppo.base import Array
from ppo.robots.anatomy.stance import GRAVITY
from ppo.robots.lift.grasp import Grasp
from ppo.robots.motors import Motors

GRIP_IN_WEIGHTS = 30
"""The fingers press with so many times the object's weight."""
MOST_OF_TORQUE = 0.4
"""Or with this share of their torque, if that is less."""
LEAST_SQUEEZE = 0.005
"""However stiff a finger is, its target goes this share of the object's width into it."""
STRENGTH_IN_WEIGHTS = 100
"""What a finger's motor is guessed to manage."""
PRESSING = 0.5
"""A finger presses once its target is this share of its squeeze past the object's side."""


class Fingers(NamedTuple):
    """Each array is [fingers]. Angles that are passed in are [arms, fingers]."""

    open: Array
    touching: Array
    """The angles at which they meet the object."""
    empty: Array
    """Those at which they have missed it."""
    squeeze: Array
    """How far past the object each target goes."""

    @classmethod
    def plan(cls, grasp: Grasp, motors: Motors) -> "Fingers":
        """For fingers with these motors."""
        torque = np.minimum(GRIP_IN_WEIGHTS * _weights_torque(grasp), MOST_OF_TORQUE * motors.torque)
        squeeze = (torque + motors.friction) / motors.stiffness + motors.backlash / 2
        least = LEAST_SQUEEZE * grasp.width / grasp.lever
        return cls(grasp.open, grasp.touching, grasp.empty, np.maximum(squeeze, least))

    @property
    def inwards(self) -> Array:
        """1 for a joint that closes as its angle rises, and otherwise -1."""
        return np.sign(self.empty - self.open)

    def are_pressing(self, targets: Array) -> Array:
        """Whether all of each arm's targets are well past the object's side."""
        return np.asarray(((targets - self.touching) * self.inwards > PRESSING * self.squeeze).all(axis=1))

    def are_empty(self, angles: Array) -> Array:
        """Whether each arm's fingers have closed on nothing. One alone goes far if the object is off centre."""
        return ((angles - self.open) / (self.empty - self.open)).mean(axis=1) > 1

    def limited(self, targets: Array, angles: Array) -> Array:
        """The targets, between open and the squeeze. Fingers that meet nothing go on closing, slowly."""
        inwards = self.inwards
        farthest = np.maximum(inwards * self.touching, inwards * angles) + self.squeeze
        return inwards * np.minimum(np.maximum(inwards * targets, inwards * self.open), farthest)


def guessed_strength(grasp: Grasp) -> Array:
    """The torque that each finger's motor is taken to have, unless something says."""
    return STRENGTH_IN_WEIGHTS * _weights_torque(grasp)


def _weights_torque(grasp: Grasp) -> Array:
    """The torque of each finger that presses on the object with its own weight."""
    return grasp.thing.mass * GRAVITY * grasp.lever

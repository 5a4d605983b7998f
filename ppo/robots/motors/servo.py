"""The model of a motor: a position servo with a limit on its torque."""

from typing import NamedTuple

import numpy as np

from ppo.base import Array


class Motors(NamedTuple):
    """Some motors, each of which pulls with stiffness * (target - angle) - damping * speed, up to its torque.

    Each field is [motors], and has the name of its setting.
    """

    stiffness: Array
    damping: Array
    torque: Array
    armature: Array
    """The inertia of the motor's rotor, as the joint feels it."""

    def first(self, count: int) -> "Motors":
        """The first `count` of the motors."""
        return Motors(self.stiffness[:count], self.damping[:count], self.torque[:count], self.armature[:count])

    def pull(self, *, targets: Array, angles: Array, speeds: Array) -> Array:
        """The torque that each motor gives. The arguments and the result are [robots, motors]."""
        unlimited = self.stiffness * (targets - angles) - self.damping * speeds
        return np.minimum(np.maximum(unlimited, -self.torque), self.torque)  # On small arrays, `clip` is slower.


def delayed(action: Array, *, last_action: Array, delay: Array) -> Array:
    """What late motors act on: a blend of the last two actions, [robots, joints].

    `delay` is [robots, 1], in steps, and at most 1.
    """
    return action + delay * (last_action - action)

"""Where an arm's hand is, from its joints' angles alone.

The pose is the arm's angles at rest. Each joint's `place` and `axis`, and the hand, are given as they are there.
"""

import math
from typing import NamedTuple

import numpy as np

from ppo.base import Array
from ppo.tools.hardware.tasks import Arm


class Hand(NamedTuple):
    """An arm's hand. The chain is its joints from the shoulder."""

    place: Array
    pointing: Array
    closing: Array
    """The way that a gripper's fingers point, and the line along which they close."""
    motions: Array
    spins: Array
    """The hand's velocity, and its spin, for a unit speed of each joint: each [chain, 3]."""


def locate_hand(arm: Arm, from_pose: Array) -> Hand:
    """The hand of an arm whose joints' angles, less those in the pose, are `from_pose`.

    The joints are moved one at a time from the wrist inwards, so that each is still where the pose has it when its
    turn comes.
    """
    place = arm.hand
    directions = np.array([arm.pointing, arm.closing])
    motions = np.zeros((len(arm.chain), 3))
    spins = np.zeros((len(arm.chain), 3))
    for link, joint in reversed(list(enumerate(arm.chain))):
        angle = from_pose[joint.number]
        if joint.slides:
            place = place + angle * joint.axis
            motions[link] = joint.axis
            continue

        x, y, z = joint.axis
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])  # `cross @ v` is the axis's cross product with v.
        rotation = np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross  # Rodrigues' formula.
        lever = rotation @ (place - joint.place)
        place = joint.place + lever
        # All that is beyond this joint turns with it.
        directions = directions @ rotation.T
        motions = motions @ rotation.T
        spins = spins @ rotation.T
        motions[link] = cross @ lever
        spins[link] = joint.axis
    return Hand(place, pointing=directions[0], closing=directions[1], motions=motions, spins=spins)

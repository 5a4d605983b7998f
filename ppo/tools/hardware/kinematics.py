"""Where an arm's hand is, from its joints' angles alone.

The pose is the arm's angles at rest. Each joint's `place` and `axis`, and `arm.hand`, are given as they are there.
"""

import math

import numpy as np

from ppo.base import Array
from ppo.tools.hardware.design import Reaching


def locate_hand(arm: Reaching, from_pose: Array) -> tuple[Array, Array]:
    """The hand's place, [3], and its velocity for a unit speed of each joint, [joints, 3].

    `from_pose` is each joint's angle less that in the pose. The joints are moved one at a time from the wrist inwards,
    so that each is still where the pose has it when its turn comes.
    """
    hand = arm.hand
    motions = np.zeros((len(arm.chain), 3))
    for joint in reversed(arm.chain):
        angle = from_pose[joint.number]
        if joint.slides:
            hand = hand + angle * joint.axis
            motions[joint.number] = joint.axis
            continue

        x, y, z = joint.axis
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])  # `cross @ v` is the axis's cross product with v.
        rotation = np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross  # Rodrigues' formula.
        lever = rotation @ (hand - joint.place)
        hand = joint.place + lever
        motions = motions @ rotation.T  # The joints beyond this one turn with it.
        motions[joint.number] = cross @ lever
    return hand, motions

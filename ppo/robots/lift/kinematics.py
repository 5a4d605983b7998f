"""Where many arms' grippers are, from their joints' angles alone, and how the joints must turn to move them.

In shapes, `chain` is the joints from the shoulder to the palm. The hand is the point where the object belongs.
"""

from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.anatomy.gripper import Gripper
from ppo.robots.geometry.vectors import X, Z

RELUCTANCE = 0.03
"""How much a radian of a joint's own motion counts, beside an error in the hand's place of the arm's reach."""
TURN_WEIGHT = 0.1
"""How much a radian of error in the way that the gripper is turned counts, beside the same."""


class Hands(NamedTuple):
    """Some arms' grippers."""

    place: Array
    pointing: Array
    """The way that the fingers point, [arms, 3]."""
    closing: Array
    """The line along which they close, [arms, 3]."""
    motions: Array
    spins: Array
    """The hand's velocity, and its spin, for a unit speed of each joint: each [arms, chain, 3]."""
    elbow: Array
    """The joints' mean height, [arms]."""


class Chain(NamedTuple):
    """An arm as it lies in one pose. The first five are [chain] or [chain, 3], and the rest [3]."""

    joints: list[str]
    pose: Array
    slides: Array
    places: Array
    axes: Array
    hand: Array
    pointing: Array
    closing: Array

    @classmethod
    def of(cls, gripper: Gripper, point: Array) -> "Chain":
        """The arm of a gripper as it now lies, with its hand at this point of the palm."""
        robot = gripper.robot
        joints = robot.joints_of(robot.chain(gripper.palm))
        frame = robot.data.xmat[gripper.palm].reshape(3, 3) @ gripper.axes
        return cls(
            joints=joints,
            pose=robot.angles(joints),
            slides=np.array([robot.model.joint(name).type[0] == mujoco.mjtJoint.mjJNT_SLIDE for name in joints]),
            places=np.array([robot.anchor(name) for name in joints]),
            axes=np.array([robot.data.joint(name).xaxis for name in joints]),
            hand=robot.point_in_world(gripper.palm, point),
            pointing=frame[:, Z],
            closing=frame[:, X],
        )

    def hands_at(self, angles: Array) -> Hands:
        """The grippers of arms with these [arms, chain] angles. Each joint carries all that comes after it."""
        count = len(angles)
        rotation = np.tile(np.eye(3), (count, 1, 1))
        shift = np.zeros((count, 3))
        places = np.zeros((count, len(self.joints), 3))
        axes = np.zeros((count, len(self.joints), 3))
        for number, turn in enumerate((angles - self.pose).T):
            places[:, number] = rotation @ self.places[number] + shift
            axes[:, number] = rotation @ self.axes[number]
            if self.slides[number]:
                shift = shift + turn[:, None] * axes[:, number]
            else:
                rotation = rotation @ _turns_about(self.axes[number], turn)
                shift = places[:, number] - rotation @ self.places[number]

        hand = rotation @ self.hand + shift
        slides = self.slides[:, None]
        motions = np.where(slides, axes, np.cross(axes, hand[:, None] - places))
        return Hands(
            hand,
            rotation @ self.pointing,
            rotation @ self.closing,
            motions,
            spins=axes * ~slides,
            elbow=places[..., Z].mean(axis=1),
        )


def _turns_about(axis: Array, angles: Array) -> Array:
    """The matrix of each turn about one unit axis, [angles, 3, 3]: Rodrigues' formula."""
    x, y, z = axis
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + np.sin(angles)[:, None, None] * cross + (1 - np.cos(angles))[:, None, None] * (cross @ cross)


def joint_moves(
    motions: Array, spins: Array, *, move: Array, turn: Array, reach: float, turn_weight: float = TURN_WEIGHT
) -> Array:
    """The joints' motion that comes nearest to each hand's [arms, 3] `move` and `turn`, by damped least squares."""
    slopes = np.concatenate([motions / reach, turn_weight * spins], axis=2)
    wanted = np.concatenate([move / reach, turn_weight * turn], axis=1)
    normal = slopes @ slopes.swapaxes(1, 2) + RELUCTANCE**2 * np.eye(slopes.shape[1])
    return np.linalg.solve(normal, slopes @ wanted[..., None])[..., 0]


def without_rolling(hands: Hands) -> Array:
    """The hands' `spins` without the part about the way that they point, for when that makes no difference."""
    pointing = hands.pointing[:, None]
    return hands.spins - np.vecdot(hands.spins, pointing)[..., None] * pointing

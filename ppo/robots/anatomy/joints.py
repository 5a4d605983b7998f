"""Decide which joints the policy moves, which are held still, and which swing freely.

A tie is a constraint by which one joint, MuJoCo's `name1`, follows the angle of another, `name2`.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy.robot import BASE, Robot

MOST_FAULTS_LISTED = 4
"""The most joints that an error about `ENV_KWARGS.joints` names."""


class JointRoles(NamedTuple):
    """The names of the joints that have motors. Any other joint is passive."""

    moved: list[str]
    """The joints that the policy moves, in the order of its actions."""
    held: list[str]
    """The joints that motors hold in the pose."""
    wheels: Sequence[str] = ()
    """Those of the moved joints whose targets are speeds."""

    @property
    def are_wheels(self) -> Array:
        """Whether each moved joint is a wheel's."""
        return np.isin(self.moved, self.wheels)

    @property
    def powered(self) -> list[str]:
        """Every joint with a motor, in the order of the motors."""
        return self.moved + self.held


def assign_joints(robot: Robot, limbs: Iterable[int], order: list[str] | None) -> JointRoles:
    """Let the policy move the joints of the links `limbs`, unless the file shows them to be passive. Hold the others.

    A tie between two joints outside the limbs, as between a gripper's fingers, is deleted, and both are held.
    `order` is `ENV_KWARGS.joints`, which may only reorder the moved joints. A trained policy gives its own there.
    """
    limbs = list(limbs)
    _refuse_unfit_actuators(robot, limbs)
    in_limbs = set(robot.joints_of(limbs))
    followers = set()
    tied = set()
    for tie in list(robot.spec.equalities):
        if tie.type != mujoco.mjtEq.mjEQ_JOINT:
            continue
        pair = {tie.name1, tie.name2}
        if pair & in_limbs:
            followers.add(tie.name1)
            tied |= pair
        else:
            robot.spec.delete(tie)

    # If the file has actuators in the limbs, they say which joints have motors. If not, all but the followers do.
    driven_in_file = in_limbs & set(robot.file.driven)
    active = driven_in_file or (in_limbs - followers)
    moved = [name for name in robot.joints if name in active]
    held = [name for name in robot.joints if name not in in_limbs and name not in tied]
    if order is not None:
        _check_same_joints(order, moved)
        moved = list(order)
    return JointRoles(moved=moved, held=held)


def _refuse_unfit_actuators(robot: Robot, limbs: list[int]) -> None:
    """Refuse a limb that the file moves with something for which no servo can stand."""
    for link in limbs:
        name = robot.link_name(link)
        is_floating_base = robot.is_mobile and link == BASE
        if name in robot.file.unfit and not is_floating_base:
            raise InputError(
                f'{robot.file.unfit[name]}, so a servo on a joint cannot stand for it. It moves the link "{name}". '
                "Put a <position> or a <motor> on each such joint in its place."
            )


def _check_same_joints(given: list[str], moved: list[str]) -> None:
    """Refuse a list that does not name each of the moved joints once."""
    faults = [f'has no joint "{name}" to move' for name in given if name not in moved]
    faults += [f'also moves "{name}"' for name in moved if name not in given]
    if faults or len(given) != len(moved):
        fault = " and ".join(faults[:MOST_FAULTS_LISTED]) or "has each only once"
        raise InputError(
            f"the policy's joints, or ENV_KWARGS.joints, are {', '.join(given)}, but this robot {fault}. "
            "Give the joints their old names."
        )

"""Work out a standing pose for a leg, where neither the settings nor the file give one.

x is forwards, y is to the left and z is up. A pitch joint turns about y, so it swings the leg back and forth.
"""

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.anatomy.feet import Foot
from ppo.robots.anatomy.robot import Robot
from ppo.robots.geometry.vectors import X, Y, Z

EXTENSION = 0.74
"""How far the foot is below the hip, as a share of the leg's length. The knee is then near a right angle."""
BIPED_EXTENSION = 0.94
"""The same share on two legs, which stand nearly straight to spare their knees."""
LEAST_PITCH_ALIGNMENT = 0.8
"""A joint swings the leg back and forth if the cosine between its axis and y is above this: within 37 degrees."""
AMPLE_ROOM = 2
"""A knee that can turn this many radians one way is as good as free that way."""
TELLING_ROOM = 0.5
"""A knee with this many radians more room on one side bends to that side."""
FIRST_BEND = 1
"""The radians by which the knee is bent before the search. From a straight leg, that could go either way."""
SEARCH_STEPS = 100
LARGEST_STEP = 0.1
"""The most radians that a joint turns in one step of the search, since the slopes hold only nearby."""
LEAST_SLOPE = 1e-3
"""The search ignores a direction in which the foot moves less than this share of the most, as on a straight leg."""

_KNEE = 1
"""The knee's place among a leg's pitch joints, after the hip."""
_SIDE_VIEW = [X, Z]


def crouch(robot: Robot, foot: Foot, is_biped: bool) -> None:
    """Bring a foot under its hip, or a biped's under its weight, with the knee bent and the sole level.

    A leg that sprawls stays as it is, as does any leg of a robot with loops or tied joints.
    """
    joints = [name for name in robot.joints_of(foot.leg) if abs(_along_y(robot, name)) > LEAST_PITCH_ALIGNMENT]
    # `neq` counts MuJoCo's equality constraints, which the search would not keep.
    if len(joints) < 2 or robot.model.neq:
        return

    corners = np.array([robot.anchor(name) for name in joints] + [foot.centre])[:, _SIDE_VIEW]
    length = np.linalg.norm(np.diff(corners, axis=0), axis=1).sum()
    hip_x, hip_z = corners[0]
    if is_biped:
        goal = np.array([robot.centre_of_mass[X], hip_z - length * BIPED_EXTENSION])
    else:
        goal = np.array([hip_x, hip_z - length * EXTENSION])

    points_backwards = not is_biped and hip_x > robot.centre_of_mass[X]
    start = robot.angles(joints)
    start[_KNEE] += FIRST_BEND * _bending_direction(robot, joints[_KNEE], points_backwards)
    _move_foot(robot, foot, joints, start=start, goal=goal, length=length)


def _along_y(robot: Robot, joint: str) -> float:
    """The cosine between a joint's axis and the robot's y."""
    return robot.data.joint(joint).xaxis[Y]


def _bending_direction(robot: Robot, knee: str, points_backwards: bool) -> float:
    """The sign, 1 or -1, of the turn that bends a knee: as its limits show, or else so that it points as asked.

    A biped's knees point forwards, and other robots' towards the middle of the body.
    """
    to_limits = np.abs(robot.limits([knee])[:, 0] - robot.angles([knee]))
    room_below, room_above = np.minimum(to_limits, AMPLE_ROOM)
    if abs(room_above - room_below) > TELLING_ROOM:
        return np.sign(room_above - room_below)
    forwards = np.sign(_along_y(robot, knee))
    return -forwards if points_backwards else forwards


def _move_foot(robot: Robot, foot: Foot, joints: list[str], *, start: Array, goal: Array, length: float) -> None:
    """Turn a leg's pitch joints until its foot is at the `goal`'s x and z, by Gauss-Newton steps from `start`.

    A leg with an ankle also keeps the pitch that its foot has now. Distances are divided by the leg's `length`.
    """
    in_link = robot.point_in_link(foot.link, foot.centre)
    pitch_signs = np.array([np.sign(_along_y(robot, name)) for name in joints])
    level_pitch = pitch_signs @ robot.angles(joints)
    low, high = robot.limits(joints)
    dofs = robot.dofs(joints)
    aims = min(len(joints), 3)  # Of x, z and the pitch, as many as the leg has joints for.
    jacobian = np.zeros((3, robot.model.nv))

    angles = start
    for _ in range(SEARCH_STEPS):
        angles = angles.clip(low, high)
        robot.set_angles(joints, angles)
        centre = robot.point_in_world(foot.link, in_link)
        mujoco.mj_jac(robot.model, robot.data, jacobian, None, centre, foot.link)

        slopes = np.vstack([jacobian[_SIDE_VIEW][:, dofs] / length, pitch_signs])
        x_error, z_error = (goal - centre[_SIDE_VIEW]) / length
        errors = [x_error, z_error, level_pitch - pitch_signs @ angles]
        step = np.linalg.lstsq(slopes[:aims], errors[:aims], rcond=LEAST_SLOPE)[0]
        angles = angles + step.clip(-LARGEST_STEP, LARGEST_STEP)

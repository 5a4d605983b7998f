"""The summary's lines on what was read from a robot's file, and worked out from it.

The summary is printed before training and by `ppo check`. The policy drives the moved joints, and motors keep the held
ones still.
"""

from ppo.robots.anatomy.joints import JointRoles
from ppo.robots.anatomy.robot import Robot

MOST_MENDED_NAMED = 3
"""The most links that the summary names for each thing that was mended."""


def describe_size(robot: Robot, joints: JointRoles) -> str:
    """The robot's mass and its number of joints."""
    text = f"{robot.mass:.3g} kg, {len(joints.moved)} joints"
    if joints.held:
        text += f"; {len(joints.held)} more are held still"
    return text


def describe_pose(robot: Robot, joints: JointRoles) -> str:
    """Where the pose came from, and the moved joints' angles in it."""
    angles = ", ".join(f"{angle:.2f}" for angle in robot.angles(joints.moved))
    return f"{robot.pose_origin}: {angles}"


def describe_mending(robot: Robot) -> str:
    """What was done to make the file work, and to which links. Empty if nothing was."""
    parts = []
    for what, names in robot.file.mended.items():
        listed = ", ".join(names[:MOST_MENDED_NAMED])
        if len(names) > MOST_MENDED_NAMED:
            listed += f" and {len(names) - MOST_MENDED_NAMED} more"
        parts.append(f"{what} ({listed})")
    return "; ".join(parts)

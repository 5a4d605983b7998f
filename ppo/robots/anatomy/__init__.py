"""Work out a robot's parts from its file: its pose, its feet or its hand, and the joints that a policy moves.

A legged robot is first turned to face along x, with z up.
"""

from ppo.robots.anatomy.joints import JointRoles, assign_joints
from ppo.robots.anatomy.pose import posed_robot
from ppo.robots.anatomy.robot import Robot
from ppo.robots.anatomy.settings import AnatomySettings, LegSettings, WheelSettings

"""Read a robot's URDF or MJCF file, as people really have them, into a MuJoCo spec."""

from ppo.robots.files.blueprint import Blueprint
from ppo.robots.files.reading import read_robot

"""Read a URDF file, link by link. MuJoCo's own reader stops at the first mesh or inertia that it dislikes."""

from ppo.robots.files.urdf.reader import read_urdf

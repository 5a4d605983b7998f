"""`Reach-v0`: an arm brings one of its links to a target."""

from ppo.robots.reach.envs import Arms, OneArm
from ppo.robots.reach.task import Reach

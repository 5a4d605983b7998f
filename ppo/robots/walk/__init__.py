"""`Walk-v0`: a legged robot follows commands for its forward speed, sideways speed and turning."""

from ppo.robots.walk.envs import OneWalker, Walkers
from ppo.robots.walk.task import Walk

"""`GetUp-v0`: a legged robot that has fallen gets back into its pose."""

from ppo.robots.get_up.envs import OneRiser, Risers
from ppo.robots.get_up.task import GetUp

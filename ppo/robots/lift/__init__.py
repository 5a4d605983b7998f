"""`Lift-v0`: an arm with a gripper picks an object up from its table, and holds it at a target."""

from ppo.robots.lift.envs import Lifters, OneLifter
from ppo.robots.lift.task import Lift

"""What every task stands on: the batch of robots, its kinds of terms, and the environment with one robot."""

from ppo.robots.task.base import Report, Task
from ppo.robots.task.settings import Settings
from ppo.robots.task.single import OneRobot
from ppo.robots.task.terms import Ending, Observation, Randomisation, Range, Reward, Terms, by_name

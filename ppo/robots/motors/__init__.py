"""A robot's motors: how they pull, what they are unless the user says, and how they go into its spec."""

from ppo.robots.motors.fitting import Actuation, fit_motors
from ppo.robots.motors.servo import Motors, delayed
from ppo.robots.motors.settings import MotorSettings

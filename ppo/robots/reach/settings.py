"""The `ENV_KWARGS` of `Reach-v0`."""

from ppo.robots.settings import Positive
from ppo.robots.task.arm import ArmSettings


class ReachSettings(ArmSettings):
    """How nearly the hand is to reach its target."""

    tolerance: Positive = 0.03
    """An episode that ends with the hand within this many metres of the target is a success."""

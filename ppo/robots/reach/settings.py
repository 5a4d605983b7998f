"""The `ENV_KWARGS` of `Reach-v0`."""

from ppo.robots.settings import Positive
from ppo.robots.task import Settings


class ReachSettings(Settings):
    """What is to reach the target, and how nearly."""

    hand: str | None = None
    """The name of a link, or of an MJCF's site."""
    tolerance: Positive = 0.03
    """An episode that ends with the hand within this many metres of the target is a success."""

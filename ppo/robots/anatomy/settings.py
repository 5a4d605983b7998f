"""The settings that say how a robot's parts are to be understood, in any task."""

from ppo.robots.settings import BaseSettings, Number


class AnatomySettings(BaseSettings):
    """The robot's pose and the order of its joints."""

    stand: dict[str, Number] | list[Number] | None = None
    """The resting pose in radians: `{regular expression: angle}`, or a list in the file's order of joints."""
    joints: list[str] | None = None
    """The joints that the policy moves, in the order of its actions."""

"""The settings that say how a robot's parts are to be understood."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ppo.robots.settings import BaseSettings, Ignorable, Number

Direction = Literal["x", "-x", "y", "-y"]


def _as_list(names: object) -> object:
    return [names] if isinstance(names, str) else names


class AnatomySettings(BaseSettings):
    """The robot's pose and the order of its joints, in any task."""

    stand: dict[str, Number] | list[Number] | None = None
    """The resting pose in radians: `{regular expression: angle}`, or a list in the file's order of joints."""
    joints: list[str] | None = None
    """The joints that the policy moves, in the order of its actions."""
    ignore: Annotated[list[Ignorable], BeforeValidator(_as_list)] = Field(default_factory=list)
    """What is passed over when the file is read.

    "checks": its units, spelling and torques are taken as written, and no foot is taken for a wheel.
    "actuators": they say which joints have motors, and nothing else. A URDF's soft limits are passed over too.
    "inertias": an MJCF's are mended as a URDF's are, and not as its <compiler> says.
    "turn": the base's own frame counts, however the file has turned the base.
    "sites": `hand` names a link, though a site has the same name.
    """


class LegSettings(AnatomySettings):
    """What a legged robot stands on, and which way it faces."""

    feet: Annotated[list[str] | None, BeforeValidator(_as_list)] = None
    """The names of links, or regular expressions."""
    forward: Direction | None = None
    """The axis of the file along which the robot faces."""


class WheelSettings(LegSettings):
    """What a robot stands on, in a task that takes wheels too."""

    wheels: Annotated[list[str] | None, BeforeValidator(_as_list)] = None
    """The names of the joints that are driven by speed, or regular expressions. An empty list means none."""

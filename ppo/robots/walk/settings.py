"""The `ENV_KWARGS` of `Walk-v0`."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from ppo.robots.settings import NotNegative, Positive
from ppo.robots.task import Settings

HIGHEST_FREQUENCY = 10
"""The most strides a second. Each then has only five steps."""


def _as_list(names: object) -> object:
    return [names] if isinstance(names, str) else names


class WalkSettings(Settings):
    """The feet, the gait and the ground of a walker."""

    feet: Annotated[list[str] | None, BeforeValidator(_as_list)] = None
    """The names of links, or regular expressions."""
    height: Positive | None = None
    """How high the hips should be, in metres."""
    frequency: Annotated[Positive, Field(le=HIGHEST_FREQUENCY)] | None = None
    """Strides a second."""
    lift: Positive | None = None
    """How high a swinging foot should rise, in metres."""
    commands: Annotated[list[NotNegative], Field(min_length=3, max_length=3)] | None = None
    """The largest command forwards and sideways, in m/s, and to turn, in rad/s."""
    roughness: NotNegative = 0.0
    """From the lowest point of the ground to the highest, in metres."""

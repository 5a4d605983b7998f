"""What a task wants in a picture of its scene."""

from collections.abc import Sequence
from typing import NamedTuple

from ppo.base import Array

TARGET_KEYS = "Arrows, A and D move the target"
"""The help in the window of an arm that has a target."""


class Mark(NamedTuple):
    """An ellipsoid or an arrow that is drawn into the scene, such as a target."""

    place: Array
    radii: tuple[float, float, float]
    colour: tuple[float, float, float, float]
    """Red, green, blue and opacity."""
    tip: Array | None = None
    """Where an arrow from `place` ends. Without it, the mark is an ellipsoid."""


class View(NamedTuple):
    """Where the camera looks, and what is drawn and written beside the robot."""

    size: float
    """The metres across what must be in the picture."""
    centre: Array
    marks: Sequence[Mark] = ()
    captions: Sequence[str] = ()
    keys: str = ""
    """A caption that says what the keys do, which only a window shows."""

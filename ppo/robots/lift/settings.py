"""The `ENV_KWARGS` of `Lift-v0`."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from ppo.robots.settings import Positive
from ppo.robots.task.arm import ArmSettings


def _as_number_or_text(given: object) -> object:
    return str(given) if isinstance(given, Path) else given


class LiftSettings(ArmSettings):
    """What is lifted, and how nearly it is to be brought to its target. `hand` is the link that has the fingers."""

    object: Annotated[Positive | str | None, Field(union_mode="left_to_right"), BeforeValidator(_as_number_or_text)] = (
        None
    )
    """A cube's side in metres, or the path of a URDF, MJCF or mesh file."""
    tolerance: Positive = 0.03
    """An episode that ends with the object held within this many metres of the target is a success."""

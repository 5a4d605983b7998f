"""The `ENV_KWARGS` of `GetUp-v0`."""

from typing import Annotated

from pydantic import Field

from ppo.robots.settings import ByJoint, NotNegative
from ppo.robots.task.legged import LeggedSettings


class GetUpSettings(LeggedSettings):
    """How gently a robot is to get up."""

    pace: ByJoint = None
    """The most rad/s at which a motor's target moves."""
    smoothing: Annotated[NotNegative, Field(le=0.5)] = 0.08
    """The time constant of the filter that the targets go through, in seconds."""

"""The `ENV_KWARGS` that every task takes, and the options of `reset`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from ppo.base import Array, InputError
from ppo.robots.anatomy import AnatomySettings
from ppo.robots.engines import EngineSettings
from ppo.robots.motors import MotorSettings
from ppo.robots.settings import BaseSettings

TermChanges = bool | dict[str, Any]
"""What the user wrote for one group of terms: changes by name, False to drop them all, or True to keep them."""


class TermSettings(BaseSettings):
    """The user's changes to each group of a task's terms."""

    rewards: TermChanges = Field(default_factory=dict)
    observations: TermChanges = Field(default_factory=dict)
    critic_observations: TermChanges = Field(default_factory=dict)
    endings: TermChanges = Field(default_factory=dict)
    randomise: TermChanges = Field(default_factory=dict)


class SceneSettings(BaseSettings):
    """What a robot can touch."""

    collisions: bool = True
    """Whether every collision shape collides. If not, the feet touch the ground, and nothing else touches anything."""


class Settings(TermSettings, SceneSettings, MotorSettings, EngineSettings, AnatomySettings):
    """The settings of every task. An error lists them from the last base to the first, and then the task's own."""


def refuse_options(options: Mapping[str, Any], *, but: str) -> None:
    """Refuse any option of `reset` but the one that a task takes."""
    unknown = set(options) - {but}
    if unknown:
        raise InputError(f'reset takes the option "{but}", not "{unknown.pop()}".')


def three_numbers(options: Mapping[str, Any], name: str) -> Array | None:
    """The [3] value of the one option that a task's `reset` takes, or None if it was not given."""
    refuse_options(options, but=name)
    if options.get(name) is None:
        return None

    numbers = np.asarray(options[name])
    is_numeric = numbers.dtype.kind in "iuf"
    if numbers.shape != (3,) or not is_numeric or not np.isfinite(numbers).all():
        raise InputError(f'the option "{name}" must be three numbers, not {options[name]}.')
    return numbers

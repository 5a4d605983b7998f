"""The flags of `ppo collect` that say what is played."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Options:
    """Which policy plays which environment, as the user has typed it."""

    policy: str
    """A run's folder, "random", or the user's class as `module:Class` or `file.py:Class`."""
    checkpoint: str | None = None
    env: str | None = None
    """The environment's id. None stands for the run's own."""
    env_config: Path | None = None
    """A file of the environment's arguments."""
    policy_config: Path | None = None
    """A file of arguments for the user's class."""
    changes: Mapping[str, Any] | None = None
    """What `--set` lays over those two files, by dotted name."""
    assets: tuple[Path, ...] = ()
    """More folders in which PyBullet looks for models."""
    max_episode_steps: int | None = None
    stochastic: bool = False
    """Whether a run's actions are sampled. Otherwise it takes the likeliest."""
    epsilon: float = 0.0
    """The chance of a random action at each step."""

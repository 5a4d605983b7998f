"""A batch of the task's real environments, which can also be rendered and asked for raw observations.

A row is one environment, or one agent. A source is the recipe for a task's environments, and a copy is one made from
it.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ppo.envs.adapting.adapter import Env
from ppo.envs.adapting.group import shape_of
from ppo.envs.adapting.layers import time_limit_of
from ppo.envs.making.copies import close_copies
from ppo.envs.source import EnvSource
from ppo.envs.stepping.batch import Batch
from ppo.spaces import Spaces

USUAL_STEPS_PER_SECOND = 30.0
"""The speed at which an environment is shown if it states none."""


class Seen(NamedTuple):
    """What one row shows, just as its environment gave it."""

    observation: Any
    mask: Any
    """The action mask, or None."""


class RealBatch(Batch):
    """The base of the batches that hold real environments, one subclass for each `Kind`. It closes them.

    A world is one simulation. It fills one row, or a row for each of its agents.
    """

    time_limit_remedy = "Set MAX_EPISODE_STEPS"
    """How a user gives this kind of environment a time limit."""

    def __init__(self, source: EnvSource, envs: Sequence[Env], spaces: Spaces) -> None:
        """`envs` are copies that were made from the `source`."""
        shape = shape_of(envs[0])
        super().__init__(spaces, size=len(envs) * shape.rows)
        self.source = source
        self.worlds = len(envs) * shape.worlds
        self.rows_per_world = shape.rows_per_world
        self.is_playing = np.zeros(self.size, bool)
        """[size] flags: the row is in an episode, and its next action counts."""
        self.envs: list[Any] = list(envs)
        """For use within `ppo.envs` only."""

    @abstractmethod
    def last_seen(self, row: int) -> Seen:
        """What a row is showing. After a step that ended its episode, that is the final observation."""

    def joined(self, actions: Mapping[int, Any]) -> Any:
        """Put the `actions` of the playing rows, given by row, into the form that `step` takes.

        Each is a member of the environment's action space already. A row that is not playing gets None.
        """
        return [actions.get(row) for row in range(self.size)]

    def action_of(self, actions: Any, row: int) -> Any:
        """One row's action, out of what `step` takes."""
        return actions[row]

    @property
    def time_limit(self) -> int | None:
        """The step at which episodes are cut short, if one is stated."""
        return self.source.cut_at or time_limit_of(self.envs[0])

    @property
    def render_mode(self) -> str | None:
        return self.envs[0].render_mode

    @property
    def steps_per_second(self) -> float:
        """The speed at which the environment asks to be shown."""
        return float(self.envs[0].metadata.get("render_fps") or USUAL_STEPS_PER_SECOND)

    def render(self) -> Any:
        """A picture of the first world, if the render mode is "rgb_array"."""
        return self.envs[0].render()

    def close(self) -> None:
        close_copies(self.envs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

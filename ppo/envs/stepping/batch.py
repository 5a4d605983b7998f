"""The one way in which ppo steps environments: as a batch of rows, each of which plays one episode after another.

A row is one environment, or one agent. A frame is one row's observation as arrays: flat numbers, images and the action
mask.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ppo.base import Array, Snapshot
from ppo.envs.adapting.attributes import Change
from ppo.envs.adapting.columns import Infos
from ppo.spaces import Spaces

ALL = slice(None)
"""Every row of a batch."""


class Step(NamedTuple):
    """What came of one action in each of B rows. No row has been reset yet."""

    frames: Array
    """[B] observations, as `Spaces.frame` lays them out."""
    rewards: Array
    terminated: Array
    """[B] flags: the episode reached a state with no future."""
    truncated: Array
    """[B] flags: the episode was cut short, as by a time limit."""
    infos: Infos
    skipped: Sequence[int] | Array = ()
    """The rows that ignored their action, because they were resetting or absent. They show an episode's first frame."""


class Batch(ABC):
    """Rows that step together. Call `start` once, and then `step`, with a `reset` of the rows that each step ended.

    An exception of the environment's comes as the cause of a `RowError`. What it returns wrongly is a `ReturnError`.
    Both count the row from the first of those that were asked for.
    """

    can_replay = True
    """Whether one row can be seeded and stepped apart from the others, which is how a resume replays an episode."""
    acts_together = False
    """Whether the policy may use one matrix product for all rows. That is faster, but a row's last bits then depend
    on how many rows there are, so it suits only a batch that is never split among workers."""

    def __init__(self, spaces: Spaces, size: int) -> None:
        self.spaces = spaces
        self.size = size

    def start(self, seeds: Iterable[int]) -> Array:
        """Start an episode in every row, with a seed for each, and return the [size] first frames."""
        return self.reset(np.arange(self.size), seeds)

    @abstractmethod
    def reset(self, rows: Array, seeds: Iterable[int]) -> Array:
        """Start the next episode of these rows, and return their first frames.

        A row that cannot start yet gives zeros, and is among the `skipped` of each step until it has started.
        """

    @property
    def can_cut(self) -> bool:
        """Whether a row can be reset in the middle of its episode, while the others go on."""
        return True

    def cut(self, rows: Array, seeds: Iterable[int]) -> Array:
        """Give up these rows' episodes, and return the first frames of their next. Only for a batch that `can_cut`."""
        return self.reset(rows, seeds)

    @abstractmethod
    def step(self, actions: Any, rows: slice = ALL) -> Step:
        """Take one step with the result of `actions_for`. Only a batch that `can_replay` is given fewer `rows`."""

    def actions_for(self, samples: Array) -> Any:
        """The policy's [B, width] samples, clipped and scaled, in the form that `step` takes."""
        return self.spaces.actions.to_env(samples)

    def reach(self, change: Change, rows: slice = ALL) -> list[Any]:
        """Read, set or call an attribute of these rows' environments, and return a result for each.

        This default is for twins, ppo's own batched versions of tasks, which have arrays in place of environments.
        """
        raise NotImplementedError("a twin holds no environments whose attributes could be reached")

    def stagger(self) -> None:
        """Before `start`: have the first episodes cut at different times, if the environment offers that.

        Otherwise all rows would reach their time limit in the same step.
        """
        return

    def saved(self) -> Snapshot | None:
        """The environment's own state, for a batch that cannot replay. None if it has none to give."""
        return None

    def load(self, saved: Snapshot) -> bool:
        """Take up a state from `saved`, after `start`. Returns whether that was possible."""
        return False

    def name_when_not_resumed(self) -> str:
        """How a message names this batch when it can neither replay nor load, as in "... cannot be replayed"."""
        return "this environment"

    def close(self) -> None:
        """Close the environments that the batch holds."""
        return

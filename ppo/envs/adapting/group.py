"""The kinds of environment, and what those with several rows have in common.

A row is one place in a batch: an environment, or one agent. A world is one simulation. A copy is one environment
object, which may hold several worlds or several agents.
"""

from enum import Enum, auto
from typing import Any, NamedTuple

import gymnasium

from ppo.envs.adapting.attributes import Change


class Kind(Enum):
    """Each kind of environment has its own class of batch, in `stepping/opening.py`."""

    SINGLE = auto()
    """An ordinary environment."""
    VECTOR = auto()
    """Independent environments in one object, which resets its own rows."""
    TEAM = auto()
    """Several agents in one world, which is reset once they have all left."""


class Shape(NamedTuple):
    """The kind of an environment, and how many rows of a batch one copy of it fills."""

    kind: Kind = Kind.SINGLE
    rows: int = 1

    @property
    def fixed_rows(self) -> int:
        """The rows of a whole run, if the environment itself settles that and only one copy is made. Otherwise 0."""
        return self.rows if self.kind is Kind.VECTOR else 0

    @property
    def agents(self) -> int:
        """How many agents share each world, if the task has agents. Otherwise 0."""
        return self.rows if self.kind is Kind.TEAM else 0

    @property
    def rows_per_world(self) -> int:
        """How many rows are seeded and reset together."""
        return self.agents or 1

    @property
    def worlds(self) -> int:
        """How many independent simulations one copy holds."""
        return self.rows // self.rows_per_world


class Group(gymnasium.Env[Any, Any]):
    """The base of the adapters for environments with several rows. Its spaces are those of one row."""

    env: Any
    """The user's own object."""
    shape: Shape
    is_reachable = True
    """Tells `attributes.reach` to leave the work to the method below."""

    def reach(self, change: Change) -> list[Any]:
        """Read, set or call an attribute of the user's object. Returns a result for each row."""
        raise NotImplementedError


def shape_of(env: Any) -> Shape:
    """The shape of an environment that ppo has made, here or in another process.

    Only a `Group`, or the proxy for another process, holds a `Shape`. Any other environment is a single one.
    """
    shape = vars(env).get("shape")
    return shape if isinstance(shape, Shape) else Shape()  # A wrapper may have a `shape` of its own.

"""An environment with several rows that step together: a vector's environments, or the agents of one world.

A row is playing from the time that it is among the starts until a result ends its episode. Only playing rows are given
actions and have results. `begin` and `advance` treat an ordinary environment as a group of one.
"""

from typing import Any

import gymnasium
import numpy as np

from ppo.base import InputError
from ppo.envs.attributes import Change, apply
from ppo.envs.returns import Result

Starts = dict[int, tuple[Any, Any]]
"""The observation and info of each row that has just started an episode."""
Advance = tuple[dict[int, Result], Starts]


class Group(gymnasium.Env[Any, Any]):
    """Its spaces are those of one row. `reset` returns `Starts`, and `step` takes an action for each playing row."""

    env: Any
    group_size: int
    is_team: bool
    """The rows are agents in one world, which is reset once they have all left. A vector resets its own rows."""
    is_reachable = True

    def reach(self, change: Change) -> list[Any]:
        """The rows have one object in common. It gets an array, if they are to have different values."""
        if change.kind == "set each":
            are_alike = all(np.array_equal(value, change.value[0]) for value in change.value)
            if self.is_team and not are_alike:
                raise InputError(f"the agents of one world share its {change.name}. Give them the same value.")
            change = Change("set", change.name, change.value[0] if self.is_team else np.array(change.value))
        return [apply(self.env, change)] * self.group_size


def begin(env: Any, seed: int) -> Starts:
    return env.reset(seed=seed) if size_of(env) else {0: env.reset(seed=seed)}


def advance(env: Any, actions: dict[int, Any]) -> Advance:
    return env.step(actions) if size_of(env) else ({0: env.step(actions[0])}, {})


def size_of(env: Any) -> int:
    """0 for an ordinary environment. The user's own is always inside an `Adapter`, so its attributes are not read."""
    return vars(env).get("group_size", 0)


def is_team(env: Any) -> bool:
    return vars(env).get("is_team", False)

"""Watch which actions get through an environment's wrappers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

from ppo.envs.adapting.adapter import Adapter
from ppo.envs.adapting.group import Kind, shape_of
from ppo.envs.checking.wrapping import opened_up
from ppo.envs.stepping.real_batch import RealBatch


@contextmanager
def watching_actions(batch: RealBatch) -> Iterator[list[Any] | None]:
    """A list that gets each action that reaches the environment inside all its wrappers.

    Only the batch's first environment is watched, and it must have been made in this process. For a vector or an
    environment of several agents, the block gets None.
    """
    env = batch.envs[0]
    if shape_of(env).kind is not Kind.SINGLE:
        yield None
        return

    with opened_up(env) as layers:
        # An `Adapter` has looked up the method of what it wraps already, so it is watched in that one's place.
        is_adapted = len(layers) > 1 and isinstance(layers[-2], Adapter)
        innermost = layers[-2] if is_adapted else layers[-1]
        real_step = innermost.step
        actions: list[Any] = []

        def watched_step(action: Any) -> Any:
            actions.append(action)
            return real_step(action)

        with mock.patch.object(innermost, "step", watched_step):
            yield actions

"""Choose the fastest way to step a task's environments together.

Gymnasium's own vector implementations, such as CartPole's, are not among the ways. All their rows
draw from one generator, so an episode could not be replayed from its seed, and a resume would not be exact.
"""

from collections.abc import Callable

from gymnasium.envs.registration import EnvSpec

from ppo.envs import bullet
from ppo.envs.batch import Batch, Groups, Singles
from ppo.envs.bullet.robots import ROBOTS
from ppo.envs.pendulum import BatchedPendulums
from ppo.envs.source import EnvSource
from ppo.spaces import Spaces


def make_batch(source: EnvSource, count: int, spaces: Spaces, batch_envs: bool) -> Batch:
    if source.group_size:
        return Groups(source, count, spaces)
    twin = twin_of(source) if batch_envs else None
    return twin(source, count) if twin else Singles(source, count, spaces)


def twin_of(source: EnvSource) -> Callable[[EnvSource, int], Batch] | None:
    spec = source.maker
    # Arguments or wrappers make it another task than the one that a batched twin copies.
    may_batch = not (source.kwargs or source.wrappers or source.is_isolated)
    if may_batch and isinstance(spec, EnvSpec) and not (spec.kwargs or spec.additional_wrappers):
        if spec.entry_point == "gymnasium.envs.classic_control.pendulum:PendulumEnv":
            return BatchedPendulums
        if bullet.is_reference(spec) and (robot := ROBOTS.get(str(spec.entry_point).rpartition(":")[2])):
            from ppo.envs.bullet.batched import BatchedRobots

            return lambda source, count: BatchedRobots(source, count, robot)
    return None

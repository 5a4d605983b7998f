"""Choose the fastest way to step a task's environments together.

Gymnasium's own vector implementations, such as CartPole's, are not among the ways. All their rows
draw from one generator, so an episode could not be replayed from its seed, and a resume would not be exact.
"""

from gymnasium.envs.registration import EnvSpec

from ppo.envs import bullet
from ppo.envs.batch import Batch, Singles, UsersVector
from ppo.envs.bullet.robots import ROBOTS, Robot
from ppo.envs.observations import ObservationLayout
from ppo.envs.source import EnvSource


def batched_robot(source: EnvSource) -> Robot | None:
    """The batched twin of this task, if it has one. Arguments or wrappers make it another task."""
    spec = source.maker
    if isinstance(spec, EnvSpec) and bullet.is_reference(spec):
        is_plain = not (source.kwargs or spec.kwargs or spec.additional_wrappers)
        return ROBOTS.get(str(spec.entry_point).rpartition(":")[2]) if is_plain else None
    return None


def make_batch(source: EnvSource, count: int, layout: ObservationLayout, batch_robots: bool) -> Batch:
    if source.vector_size:
        return UsersVector(source, layout)
    if batch_robots and (robot := batched_robot(source)):
        from ppo.envs.bullet.batched import BatchedRobots

        return BatchedRobots(source, count, robot)
    return Singles(source, count, layout)

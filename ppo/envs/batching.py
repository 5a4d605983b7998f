"""Choose the fastest way to step a task's environments together.

Gymnasium's own vector implementations, such as CartPole's, are not among the ways. All their rows
draw from one generator, so an episode could not be replayed from its seed, and a resume would not be exact.
"""

from collections.abc import Callable
from functools import partial

from gymnasium.envs.registration import EnvSpec

from ppo.envs import bullet
from ppo.envs.batch import Batch, Singles, Teams
from ppo.envs.bullet.robots import ROBOTS
from ppo.envs.classic import CLASSIC
from ppo.envs.mujoco_twins.walkers import Walker, walker_for
from ppo.envs.source import EnvSource
from ppo.envs.vector_rows import VectorRows
from ppo.spaces import Spaces


def make_batch(source: EnvSource, count: int, spaces: Spaces, batch_envs: bool) -> Batch:
    if source.group_size:
        return VectorRows(source, spaces) if source.is_vector else Teams(source, count, spaces)
    if source.batches_itself:
        return VectorRows(source.as_vector(count), spaces)
    twin = twin_of(source) if batch_envs else None
    return twin(source, count) if twin else Singles(source, count, spaces)


def twin_of(source: EnvSource) -> Callable[[EnvSource, int], Batch] | None:
    spec = source.maker
    # Wrappers, or arguments that a batched twin does not know, make it another task than the one that the twin copies.
    if source.wrappers or source.is_isolated or not isinstance(spec, EnvSpec) or spec.additional_wrappers:
        return None
    entry, kwargs = str(spec.entry_point), spec.kwargs | source.kwargs
    if walker := walker_for(entry, kwargs):
        return partial(_walkers, walker=walker)
    if not kwargs and bullet.is_reference(spec) and (robot := ROBOTS.get(entry.rpartition(":")[2])):
        from ppo.envs.bullet.batched import BatchedRobots

        return partial(BatchedRobots, robot=robot)
    return None if kwargs else CLASSIC.get(entry)


def is_light(source: EnvSource) -> bool:
    """Whether its twin's step is a few NumPy calls, whatever the rows. Each worker would only make the same calls."""
    return twin_of(source) in CLASSIC.values()


def _walkers(source: EnvSource, count: int, walker: Walker) -> Batch:
    from ppo.envs.mujoco_twins.batched import BatchedWalkers  # Imported late, because it loads MuJoCo.

    return BatchedWalkers(source, count, walker)

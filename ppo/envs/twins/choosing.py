"""Find the twin of a task, if it has one.

A twin is ppo's own batched version of someone else's environment, with the same results. A source is the recipe for a
task's environments.
"""

from collections.abc import Callable
from functools import partial

from gymnasium.envs.registration import EnvSpec

from ppo.envs import bullet
from ppo.envs.source import EnvSource
from ppo.envs.stepping.batch import Batch
from ppo.envs.twins.bullet_robots import ROBOTS, Robot
from ppo.envs.twins.classic import CLASSIC
from ppo.envs.twins.mujoco_walkers import Walker, walker_for
from ppo.spaces import Spaces

Twin = Callable[[EnvSource, int, Spaces], Batch]
"""Makes a twin's batch with this many rows."""


def twin_of(source: EnvSource) -> Twin | None:
    """The twin that is the same task as this source's environment, or None if there is none.

    Wrappers, or arguments that a twin does not know, make it another task than the one that the twin copies.
    """
    spec = source.maker
    if source.wrappers or source.is_isolated or not isinstance(spec, EnvSpec) or spec.additional_wrappers:
        return None
    entry_point = str(spec.entry_point)
    kwargs = spec.kwargs | source.kwargs
    walker = walker_for(entry_point, kwargs)
    if walker:
        return partial(_mujoco_walkers, walker=walker)
    if kwargs:  # The other twins follow no arguments.
        return None
    class_name = entry_point.rpartition(":")[2]
    if bullet.is_reference(spec) and class_name in ROBOTS:
        return partial(_bullet_robots, robot=ROBOTS[class_name])
    return CLASSIC.get(entry_point)


def is_light(twin: Twin | None) -> bool:
    """Whether this twin's step is a few NumPy calls, however many rows it has."""
    return twin in CLASSIC.values()


def _mujoco_walkers(source: EnvSource, count: int, spaces: Spaces, walker: Walker) -> Batch:
    from ppo.envs.twins.mujoco_batch import BatchedWalkers  # Imported late, because it loads MuJoCo.

    return BatchedWalkers(source, count, spaces, walker)


def _bullet_robots(source: EnvSource, count: int, spaces: Spaces, robot: Robot) -> Batch:
    from ppo.envs.twins.bullet_batch import BatchedRobots  # Imported late, because it loads PyBullet.

    return BatchedRobots(source, count, spaces, robot)

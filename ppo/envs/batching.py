"""Choose the fastest way to step a task's environments together in training.

Gymnasium's own vector implementations, such as CartPole's, are not among the ways. All their rows
draw from one generator, so an episode could not be replayed from its seed, and a resume would not be exact.

A source is the recipe for a task's environments, and a copy is one environment made from it. A batch is some rows that
step together, each an environment or one agent. A twin is ppo's own batched version of a well-known task.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from gymnasium.envs.registration import EnvSpec

from ppo.envs.adapting.group import Shape
from ppo.envs.blaming import as_bad_input
from ppo.envs.checking.probing import Facts
from ppo.envs.source import EnvSource
from ppo.envs.stepping.batch import Batch
from ppo.envs.stepping.opening import open_copies
from ppo.envs.twins.choosing import Twin, is_light, twin_of
from ppo.spaces import Spaces


@dataclass(frozen=True, kw_only=True)
class Batching:
    """How training's batches are made, and what that means for their sizes. It can be sent to a worker."""

    shape: Shape = field(default_factory=Shape)
    """The kind of the environment, and how many rows one copy fills."""
    stand_in: EnvSpec | None = None
    """The id whose registered vector is stepped, in place of single environments."""
    twin: Twin | None = None
    """ppo's own batched version of the task, which is stepped in place of the real environments."""
    lacks_its_vector: bool = False
    """The task's own params are meant for a registered vector, which this run cannot use."""

    @classmethod
    def choose(cls, source: EnvSource, facts: Facts, may_replace: bool) -> "Batching":
        """The fastest way for a task, given the `facts` that making one copy has shown.

        `may_replace` is the param `BATCH_ENVS`: whether a twin or a registered vector may stand in for the copies.
        Copies that each need a process of their own are never replaced.
        """
        stand_in = facts.offers.vector if may_replace and not source.is_isolated else None
        return cls(
            shape=facts.shape,
            stand_in=stand_in,
            twin=twin_of(source) if may_replace else None,
            lacks_its_vector=facts.offers.has_vector and stand_in is None,
        )

    def without_twin(self) -> "Batching":
        """This batching without its twin, for a run that must set or read attributes of the real environments."""
        return replace(self, twin=None)

    def make(self, source: EnvSource, rows: int, spaces: Spaces) -> Batch:
        """A new batch of this many rows, which the caller must close."""
        if self.twin:
            return self.twin(source, rows, spaces)
        copies = rows // self.rows_per_copy
        if self.stand_in:
            source = _as_vector(source, self.stand_in, rows)
            copies = 1
        with as_bad_input(source.name, kwargs=source.kwargs):
            return open_copies(source, copies, spaces)

    @property
    def rows_per_copy(self) -> int:
        """How many rows one copy of the environment fills. A worker's rows are a multiple of this."""
        return self.shape.rows

    @property
    def is_light(self) -> bool:
        """Whether many rows step as fast as one does. Each worker would then only make the same few calls."""
        return is_light(self.twin)

    @property
    def may_use_all_cores(self) -> bool:
        """Whether all rows step in one call of the task's own, which may run threads."""
        return bool(self.shape.fixed_rows or self.stand_in)


def _as_vector(source: EnvSource, spec: EnvSpec, rows: int) -> EnvSource:
    """The source of the vector that `spec` registers, with the arguments that `gymnasium.make_vec` would give it."""
    kwargs = {"num_envs": rows}
    time_limit = source.cut_at or spec.max_episode_steps
    if time_limit:
        kwargs["max_episode_steps"] = time_limit
    entry_point: Any = spec.vector_entry_point
    maker = replace(spec, entry_point=entry_point, max_episode_steps=None)
    return replace(source, maker=maker, kwargs=kwargs, max_episode_steps=None, cut_at=None)

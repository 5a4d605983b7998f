"""Make a task's real environments, and put them into the batch for their kind.

A source is the recipe for a task's environments, and a copy is one made from it. A frame is one observation as arrays.
"""

from collections.abc import Sequence
from contextlib import ExitStack

from ppo.envs.adapting.adapter import Env
from ppo.envs.adapting.group import Kind, shape_of
from ppo.envs.making.copies import close_copies, make_copies
from ppo.envs.source import EnvSource
from ppo.envs.stepping.real_batch import RealBatch
from ppo.envs.stepping.singles import Singles
from ppo.envs.stepping.teams import Teams
from ppo.envs.stepping.vector_rows import VectorRows
from ppo.spaces import Spaces

BATCHES: dict[Kind, type[RealBatch]] = {Kind.SINGLE: Singles, Kind.VECTOR: VectorRows, Kind.TEAM: Teams}


def open_batch(source: EnvSource, spaces: Spaces, render_mode: str | None = None) -> RealBatch:
    """One new copy of the environment, to play whole episodes on. The caller must close it.

    Its frames have room for an action mask, even if the policy with these `spaces` was trained without any.
    """
    with_masks = Spaces.from_snapshot(spaces.snapshot() | {"has_masks": spaces.actions.has_choices})
    return open_copies(source, 1, with_masks, render_mode)


def open_copies(source: EnvSource, copies: int, spaces: Spaces, render_mode: str | None = None) -> RealBatch:
    """This many new copies of the environment, as one batch. The caller must close it."""
    envs = make_copies(source, copies, render_mode)
    with ExitStack() as on_failure:
        on_failure.callback(close_copies, envs)
        batch = batch_of(source, envs, spaces)
        on_failure.pop_all()
    return batch


def batch_of(source: EnvSource, envs: Sequence[Env], spaces: Spaces) -> RealBatch:
    """Copies that have been made already, as one batch."""
    batch_class = BATCHES[shape_of(envs[0]).kind]
    return batch_class(source, envs, spaces)

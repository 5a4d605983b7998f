"""Put the defaults under the given layers, merge them, and work out the rest of a run's params.

A layer is some params and where they came from. Where two give the same key, the higher one wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ppo.base import InputError
from ppo.config import notes
from ppo.config.arithmetic import Arithmetic
from ppo.config.config import Config
from ppo.config.defaults import following_layers, key_defaults, spaces_layers
from ppo.config.layers import Kind, Layer, Merged, in_order, without
from ppo.config.task_facts import TaskFacts


@dataclass(frozen=True)
class Resolved:
    """A run's params, where they came from, and what the user should be told about them."""

    config: Config
    """The params, with every key filled in."""
    layers: tuple[Layer, ...]
    """All the layers that went into `config`, lowest first."""
    notes: tuple[str, ...]
    """Sentences about keys that the user gave, and that have no effect, were adjusted, or changed another's default."""


def resolve(given: Sequence[Layer], task: TaskFacts) -> Resolved:
    """A run's params on this task. `given` are the layers of the user and the task, or all those of a stored run.

    Raises `InputError` for keys that do not go together.
    """
    layers = _with_defaults(given, task)
    merged = Merged(layers)
    _refuse_clashes(merged.config(), task)
    arithmetic = Arithmetic(merged, task)
    all_notes = (
        notes.about_idle_keys(merged, task)
        + notes.about_following_defaults(merged)
        + arithmetic.notes
        + notes.about_sizes(arithmetic.config, merged, task)
    )
    return Resolved(
        config=arithmetic.config,
        layers=tuple(in_order(layers + arithmetic.layers)),
        notes=tuple(all_notes),
    )


def _with_defaults(given: Sequence[Layer], task: TaskFacts) -> list[Layer]:
    """The given layers, and the defaults under them.

    A stored run keeps the defaults that it started with, and gets today's only for keys that it does not know. The
    defaults that follow other keys are found anew, since a resume may have changed those keys. Those whose cause
    still holds stay as they were stored.
    """
    stored_defaults = [layer for layer in given if layer.kind is Kind.DEFAULT]
    others = without(given, Kind.DEFAULT, Kind.FOLLOWING, Kind.WORKED_OUT)
    if stored_defaults:  # Only a stored run has any. Its defaults for the task's spaces are among the `others`.
        default_values = Merged([key_defaults(), *stored_defaults]).values
        layers = [Layer(Kind.DEFAULT, "default", default_values), *others]
    else:
        layers = [key_defaults(), *others, *spaces_layers(task)]
    stored_following = {layer.source: layer for layer in given if layer.kind is Kind.FOLLOWING}
    following = [stored_following.get(layer.source, layer) for layer in following_layers(layers, task)]
    return layers + following


def _refuse_clashes(config: Config, task: TaskFacts) -> None:
    """Raise `InputError` for keys that are good on their own, but not together or not on this task."""
    if config.recurrent and config.pretrain_from:
        raise InputError("PRETRAIN_FROM cannot fit a RECURRENT network. Use FRAME_STACK, or start from INIT_FROM.")
    if config.init_exclude and not config.init_from:
        raise InputError("INIT_EXCLUDE needs INIT_FROM, the run to take weights from.")
    if not config.is_default("pretrain_epochs") and not config.pretrain_from:
        raise InputError("PRETRAIN_EPOCHS needs PRETRAIN_FROM, the collection to fit.")
    if config.init_from and config.pretrain_from:
        raise InputError("INIT_FROM and PRETRAIN_FROM both give the first weights. Keep one.")
    if config.c_bar > config.rho_bar:
        raise InputError(f"C_BAR is {config.c_bar:g}, above RHO_BAR. Lower it, or raise RHO_BAR.")
    if task.vector_size and config.train_time_limit:
        raise InputError("TRAIN_TIME_LIMIT cannot cut a VectorEnv's episodes. Give it a limit of its own.")

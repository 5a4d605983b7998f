"""Merge the layers into a run's params, and find what the user should be told about them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ppo.base import InputError
from ppo.config.arithmetic import Arithmetic
from ppo.config.defaults import body_source, following_layers, holds, key_defaults, spaces_layers
from ppo.config.keys import KEYS, Config, key_of, plain
from ppo.config.layers import DEFAULT_KINDS, USERS_KINDS, Kind, Layer, Merged, in_order, without
from ppo.config.schedule import Schedule
from ppo.config.task_facts import TaskFacts
from ppo.config.values import shown


@dataclass(frozen=True)
class Resolved:
    config: Config
    """With every key filled in."""
    layers: tuple[Layer, ...]
    """All that went into it, lowest first."""
    notes: tuple[str, ...]
    """About keys that the user gave, and that have no effect, were adjusted, or changed another's default."""
    remarks: tuple[str, ...]
    """About defaults that the task's size changed."""


def resolve(given: Sequence[Layer], task: TaskFacts) -> Resolved:
    """A stored run's layers bring the defaults that it started with. Those that follow other keys follow anew."""
    layers = [key_defaults(), *without(given, Kind.FOLLOWING, Kind.WORKED_OUT)]
    stored_defaults = [layer for layer in given if layer.kind is Kind.DEFAULT]
    if stored_defaults:  # Today's stand only for the keys that the run does not know.
        defaults = Layer(Kind.DEFAULT, "default", Merged([key_defaults(), *stored_defaults]).values)
        layers = [defaults, *without(layers, Kind.DEFAULT)]
    else:
        layers += spaces_layers(task)
    layers += following_layers(layers, task)
    merged = Merged(layers)
    _refuse_clashes(merged.config(), task)

    arithmetic = Arithmetic(merged, task)
    config = arithmetic.config
    notes = _idle_keys(merged, task) + _followers(merged) + arithmetic.notes + _roundings(config, merged, task)
    return Resolved(config, tuple(in_order(layers + arithmetic.layers)), tuple(notes), _body_remarks(merged, task))


def _refuse_clashes(config: Config, task: TaskFacts) -> None:
    if config.recurrent and config.pretrain_from:
        raise InputError("PRETRAIN_FROM cannot fit a RECURRENT network. Use FRAME_STACK, or start from INIT_FROM.")
    if config.init_exclude and not config.init_from:
        raise InputError("INIT_EXCLUDE needs INIT_FROM, the run to take weights from.")
    if not (config.is_default("pretrain_epochs") or config.pretrain_from):
        raise InputError("PRETRAIN_EPOCHS needs PRETRAIN_FROM, the collection to fit.")
    if config.init_from and config.pretrain_from:
        raise InputError("INIT_FROM and PRETRAIN_FROM both give the first weights. Keep one.")
    if config.c_bar > config.rho_bar:
        raise InputError(f"C_BAR is {config.c_bar:g}, above RHO_BAR. Lower it, or raise RHO_BAR.")
    if task.vector_size and config.train_time_limit:
        raise InputError("TRAIN_TIME_LIMIT cannot cut a VectorEnv's episodes. Give it a limit of its own.")


def _idle_keys(merged: Merged, task: TaskFacts) -> list[str]:
    """A run's record, used as a params file, gives every key. So a value that it would have anyway gets no note."""
    config = merged.config()
    usual = Merged(layer for layer in merged.layers if layer.kind in DEFAULT_KINDS).values
    typed = merged.fields_from(USERS_KINDS)
    notes = []
    for field, key in KEYS.items():
        is_chosen = field in typed and merged.values[field] != usual.get(field)
        if is_chosen and key.only and not holds(key.only, config, task):
            notes.append(f"{key_of(field)} has no effect unless {key.only}.")
    has_scheduled_noise = task.has_box and isinstance(config.log_std, Schedule)
    if has_scheduled_noise and config.entropy_loss_coef and "entropy_loss_coef" in typed:
        notes.append("ENTROPY_LOSS_COEF has no effect on Box actions while LOG_STD follows a schedule.")
    return notes


def _followers(merged: Merged) -> list[str]:
    notes = []
    for layer in merged.layers:
        changes = _changed_defaults(layer, merged) if layer.kind is Kind.FOLLOWING else ""
        if changes and not layer.fields & {"actor_hu", "critic_hu"}:
            notes.append(f"{layer.source.removeprefix('default, as ')}, so by default {changes}.")
    return notes


def _body_remarks(merged: Merged, task: TaskFacts) -> tuple[str, ...]:
    for layer in merged.layers:
        if task.body and layer.source == body_source(task.body):
            changes = _changed_defaults(layer, merged)
            cause = layer.source.removeprefix("default, as the ")
            return (f"The {cause}, so by default {changes}.",) if changes else ()
    return ()


def _changed_defaults(layer: Layer, merged: Merged) -> str:
    """In words, the keys that have this layer's value, and would have another without it."""
    config = merged.config()
    otherwise = Merged(other for other in merged.layers if other is not layer).values
    changes = []
    for field, value in layer.params.items():
        if merged.origins[field] is layer and value != otherwise[field]:
            changes.append(f"{key_of(field)} is {shown(plain(getattr(config, field), is_brief=True))}")
    return ", ".join(changes)


def _roundings(config: Config, merged: Merged, task: TaskFacts) -> list[str]:
    typed = merged.fields_from(USERS_KINDS)
    notes = []
    is_expected = "episode_steps" not in typed and (task.agents or not typed & {"num_envs", "num_workers"})
    if config.iteration_steps != config.episode_steps and not is_expected:
        notes.append(
            f"An iteration takes {config.iteration_steps:,} steps: EPISODE_STEPS, rounded up to fill NUM_ENVS."
        )
    for name, course in config.curriculum.items():
        if isinstance(course, Schedule) and (course.end_step or math.inf) < config.iteration_steps:
            notes.append(
                f"Warning: the CURRICULUM of {name} is a schedule that ends at step {course.end_step:,}, within the "
                "first iteration. For levels, write {levels: [...], score: X}."
            )
    length = config.steps_in_a_row
    if config.minibatch_size % length:
        notes.append(f"MINIBATCH_SIZE is rounded up to whole sequences of {length} steps.")
    if config.recurrent and length < config.sequence_length:
        notes.append(f"Sequences have {length} steps, not SEQUENCE_LENGTH: raise EPISODE_STEPS, or lower NUM_ENVS.")
    return notes

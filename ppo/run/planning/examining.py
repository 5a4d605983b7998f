"""Meet a run's task before it starts: find it, take its own params, and see whether its copies need keeping apart.

A layer is some params and where they came from; a later layer wins. A source is the recipe for a task's environments,
and a copy is one environment made from it. An isolated copy has a process of its own. A lent environment is the one
object that the caller made, so no copy of it can be made.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from ppo.base import InputError
from ppo.base.old_defaults import OldDefaults, in_force
from ppo.config import Config, Levels, Schedule
from ppo.config.layers import Kind, Layer, Merged, without
from ppo.envs import Batching, EnvSource, Facts, UncheckedError, as_bad_input, find_sharing, probe
from ppo.run.planning.paths import full_paths

MAX_ISOLATED = 256
"""The most copies that may have a process each. Such a process takes about 100 MB."""


class Kept(NamedTuple):
    """Arguments that go over `ENV_KWARGS`, so that a robot stays as a stored policy knew it."""

    arguments: dict[str, Any]
    """All that the policy has recorded."""
    changed: Collection[str] = ()
    """The names in `ENV_KWARGS` that the user has changed since."""
    only: Collection[str] | None = None
    """The names of the arguments that are to hold, if not all are."""


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What a run's task is made with, beside its params."""

    env: Any = None
    """An environment, or a function that makes one, in place of the one that `ENV_ID` names."""
    eval_env: Any = None
    """Another environment, or a function that makes one, for the evaluations."""
    baseline: Any = None
    """A rule or a policy, in place of the one that `BASELINE` names."""
    beside: Path | None = None
    """The folder of the params file."""
    working_folder: Path | None = None
    """Where the environment's code must run, if not in the present folder, as for a run that has been moved."""
    kept: Kept | None = None
    old_defaults: OldDefaults | None = None
    """Set if the policy that is to go on learned with the defaults of ppo 0.1."""
    is_resumed: bool = False
    has_own_params: bool = False
    """The layers have the task's own params already, as those of a stored run do."""
    is_thorough: bool = False
    """Take longer over the check for shared state."""


@dataclass(frozen=True)
class Examined:
    """What making a copy of the task has shown."""

    layers: list[Layer]
    """The params, with the task's own among them, and the full paths of the files that they name."""
    source: EnvSource
    facts: Facts
    batching: Batching
    """How training steps the environments together."""
    sharing: str | None
    """Why copies of the environment must be kept apart, if the check found that they must."""
    notes: list[str]


class _Isolation(NamedTuple):
    """Whether the copies of a task get a process each, and what the check for shared state has said."""

    is_needed: bool
    sharing: str | None = None
    """Why copies disturb each other, if they do."""
    doubt: str | None = None
    """Why the check could not tell, if it could not."""


def examine(given: Sequence[Layer], setting: Setting) -> Examined:
    """Make a copy of the task that the `given` params name, with the task's own `ppo_params` beneath them.

    Where the task is a class, its `ppo_params` are read before anything is made. Any other task shows them only through
    a copy, and is then made again under them.
    """
    layers = without(given, Kind.FOLLOWING, Kind.WORKED_OUT)  # These follow from the others, and are worked out anew.
    if setting.has_own_params:
        return _examine_as_it_is(layers, setting)

    layers = without(layers, Kind.TASK)
    config = Merged(layers).config()
    source = _find(config, setting)
    if source.name != config.env_id:  # A second search would no longer show which package had to be imported for it.
        layers.append(Layer(Kind.PATHS, "the task that was found", {"env_id": source.name}))
    with as_bad_input(source.name), in_force(source.old_defaults):
        params_hook = source.hooks.params
        known_before = _own_layer(params_hook(source.all_kwargs) if params_hook else {})
    examined = _examine_as_it_is([*layers, known_before], setting)
    shown_by_copy = _own_layer(examined.facts.offers.params)
    if params_hook or shown_by_copy == known_before:
        return examined
    return _examine_as_it_is([*layers, shown_by_copy], setting)


def first_attributes(config: Config) -> dict[str, Any]:
    """The value that each attribute of the `CURRICULUM` starts with. No default need have been filled in for this."""
    attributes: dict[str, Any] = {}
    for name, course in config.curriculum.items():
        if isinstance(course, Levels):
            attributes[name] = course.levels[0]
        else:
            attributes[name] = course.start if isinstance(course, Schedule) else course
    return attributes


def environment_notes(examined: Examined, config: Config, is_resumed: bool) -> list[str]:
    """What the user should be told of the environment. Raises `InputError` if these params cannot train it rightly."""
    source = examined.source
    notes = list(examined.notes)
    if examined.facts.normaliser:
        fault = (
            f"{source.name} normalises with running statistics of its own, as NormalizeObservation and NormalizeReward "
            "do. Those are not saved, so the saved policy or its scores would be wrong. Remove that wrapper: "
            f"{examined.facts.normaliser} does its job."
        )
        if not is_resumed:  # A run that has trained this way already may go on.
            raise InputError(fault)
        notes.append(f"Warning: {fault}")
    has_too_many_copies = config.num_envs > MAX_ISOLATED * examined.batching.rows_per_copy
    if config.isolate_envs and source.is_lent:
        notes.append("ISOLATE_ENVS has no effect on an environment object.")
    elif config.isolate_envs and has_too_many_copies and not config.ray_address:
        cause = f", because {examined.sharing}" if examined.sharing else ""
        raise InputError(
            f"each copy of {source.name} needs a process{cause}. Lower NUM_ENVS to {MAX_ISOLATED} or less."
        )
    if examined.sharing:
        notes.append(f"Each copy of the environment gets a process of its own, because {examined.sharing}.")
    if examined.facts.contract.has_old_defaults:
        notes.append(
            "The policy began in ppo 0.1, so its robot keeps that version's motors, gait and rewards, "
            "but for what ENV_KWARGS give."
        )
    if examined.facts.asks_for_window:
        notes.append("The environment asks for a window. It trains without one, and gets it when it is evaluated.")
    return notes


def _own_layer(params: Any) -> Layer:
    """What a task's `ppo_params` returned, as a layer."""
    try:
        return Layer.of(Kind.TASK, "the task's ppo_params", params)
    except InputError as error:
        raise InputError(f"in the task's ppo_params, {error}") from None


def _find(config: Config, setting: Setting) -> EnvSource:
    """The source of the task that these params name. No environment is made yet."""
    source = EnvSource.find(
        env_id=config.env_id,
        kwargs=config.env_kwargs,
        max_episode_steps=config.max_episode_steps,
        env=setting.env,
        beside=setting.beside,
        wrappers=config.wrappers,
        working_folder=setting.working_folder,
    )
    source = replace(source, old_defaults=setting.old_defaults)
    if setting.kept is None:
        return source
    return source.with_fixed_kwargs(setting.kept.arguments, changed=setting.kept.changed, only=setting.kept.only)


def _examine_as_it_is(layers: list[Layer], setting: Setting) -> Examined:
    """Make a copy of the task under just these layers, and settle how its copies are kept and stepped."""
    config = Merged(layers).config()
    source = _find(config, setting)
    source = replace(source, attributes=first_attributes(config))  # So that a missing one is refused now.
    is_isolated, sharing, doubt = _isolation_of(source, config, setting.is_thorough)
    source = replace(source, is_isolated=is_isolated and not source.is_lent, timeout=config.worker_timeout)

    facts = probe(source)
    if facts.offers.kwargs != source.kwargs:  # A function's environment shows its `ppo_kwargs` only once made.
        source = replace(source, kwargs=facts.offers.kwargs)
        facts = probe(source)

    notes = []
    if sharing and not facts.can_be_kept_apart:
        raise InputError(
            f"the environments inside the SyncVectorEnv disturb each other: {sharing}. "
            "Give ppo the function that makes one environment, or use an AsyncVectorEnv."
        )
    # Where the check could not tell, the copies are isolated to be safe. These may not allow that, so only warn.
    if doubt and (source.is_from_python or not facts.can_be_kept_apart):
        notes.append(f"Warning: {doubt}. ISOLATE_ENVS: true keeps them apart in any case.")
    elif doubt:
        sharing = f"ppo {doubt}"
        source = replace(source, is_isolated=True)

    layers = [*layers, full_paths(config, source, setting.beside, setting.is_resumed)]
    if sharing:
        layers.append(Layer(Kind.KEPT, "the check for shared state", {"isolate_envs": True}))
    return Examined(
        layers=layers,
        source=replace(source, attributes={}),  # Training sets the curriculum's attributes itself.
        facts=facts,
        batching=Batching.choose(source, facts, may_replace=config.batch_envs),
        sharing=sharing,
        notes=notes,
    )


def _isolation_of(source: EnvSource, config: Config, is_thorough: bool) -> _Isolation:
    """Follow `ISOLATE_ENVS` or, where that is not given, find out whether copies disturb each other."""
    if config.isolate_envs is not None:
        return _Isolation(is_needed=config.isolate_envs)

    # With a worker for each copy there is nothing to check. The trainer's own copies are simply kept apart.
    # Stock tasks are Gymnasium's, PyBullet's and ours. Named code is any other that ENV_ID or WRAPPERS names.
    is_named_code = not (source.is_stock or source.is_from_python)
    has_worker_each = is_named_code and "num_envs" in config.given() and config.num_workers >= config.num_envs
    if has_worker_each and not is_thorough:
        return _Isolation(is_needed=True)

    try:
        sharing = find_sharing(source, is_thorough)
    except UncheckedError as error:
        failure = str(error)
        if failure.startswith(("ReturnError", "ObservationError")):  # Training will name the fault.
            return _Isolation(is_needed=has_worker_each)
        doubt = f"cannot tell if copies disturb each other, as one failed even alone: {failure}"
        return _Isolation(is_needed=has_worker_each, doubt=doubt)
    return _Isolation(is_needed=has_worker_each or sharing is not None, sharing=sharing)

"""Meet a run's task before it starts: find it, take its own params, and see whether its copies need keeping apart."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ppo.base import InputError, existing, expanded, find_file
from ppo.base.texts import split_file_name
from ppo.config import FROM_PYTHON, Config, Is, fields_that, key_of
from ppo.config.foreign import refuse_if_sb3
from ppo.config.keys import plain
from ppo.config.layers import Kind, Layer, Merged, without
from ppo.envs import Batching, EnvSource, Facts, UncheckedError, as_bad_input, find_sharing, probe
from ppo.run.curriculum import Curriculum

MAX_ISOLATED = 256
"""Each such copy is a Python process, of about 100 MB."""


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What a run's task is made with, beside its params."""

    env: Any = None
    """An environment, or a function that makes one, in place of the one that `ENV_ID` names."""
    beside: Path | None = None
    """The folder of the params file."""
    working_folder: Path | None = None
    fixed_kwargs: dict[str, Any] = field(default_factory=dict)
    """From the contract of the policy that the run goes on from."""
    is_resumed: bool = False
    has_own_params: bool = False
    """The layers have the task's own params already, as those of a stored run do."""
    is_thorough: bool = False
    """Take longer over the check for shared state."""


@dataclass(frozen=True)
class Examined:
    layers: list[Layer]
    """With the task's own params, and the full paths of the files that they name."""
    source: EnvSource
    facts: Facts
    batching: Batching
    sharing: str | None
    """Why copies of the environment must be kept apart, if the check found that they must."""
    notes: list[str]


def examine(given: Sequence[Layer], setting: Setting) -> Examined:
    """A class shows its own params before it is made. Those of any other task are learned from a copy of it."""
    layers = without(given, Kind.FOLLOWING, Kind.WORKED_OUT)
    if setting.has_own_params:
        return _examine_as_it_is(layers, setting)
    layers = without(layers, Kind.TASK)
    config = Merged(layers).config()
    source = _find(config, setting)
    if source.name != config.env_id:  # A second search would no longer show which package had to be imported for it.
        layers.append(Layer(Kind.PATHS, "the task that was found", {"env_id": source.name}))
    with as_bad_input(source.name):
        bring = source.hooks.params
        own = _own_layer(bring(source.all_kwargs) if bring else {})
    examined = _examine_as_it_is([*layers, own], setting)
    offered = _own_layer(examined.facts.offers.params)
    if offered == own or bring:
        return examined
    return _examine_as_it_is([*layers, offered], setting)


def environment_notes(examined: Examined, config: Config, is_resumed: bool) -> list[str]:
    """Raises `InputError` for an environment that these params cannot train rightly."""
    source = examined.source
    notes = list(examined.notes)
    if examined.facts.normaliser:
        fault = (
            f"{source.name} normalises with running statistics of its own, as NormalizeObservation and NormalizeReward "
            "do. Those are not saved, so the saved policy or its scores would be wrong. Remove that wrapper: "
            f"{examined.facts.normaliser} does its job."
        )
        if not is_resumed:
            raise InputError(fault)
        notes.append(f"Warning: {fault}")
    if config.isolate_envs and source.lent is not None:
        notes.append("ISOLATE_ENVS has no effect on an environment object.")
    elif (
        config.isolate_envs
        and config.num_envs > MAX_ISOLATED * examined.batching.rows_per_copy
        and not config.ray_address
    ):
        cause = f", because {examined.sharing}" if examined.sharing else ""
        raise InputError(
            f"each copy of {source.name} needs a process{cause}. Lower NUM_ENVS to {MAX_ISOLATED} or less."
        )
    if examined.sharing:
        notes.append(f"Each copy of the environment gets a process of its own, because {examined.sharing}.")
    if examined.facts.asks_for_window:
        notes.append("The environment asks for a window. It trains without one, and gets it when it is evaluated.")
    return notes


def _own_layer(params: Any) -> Layer:
    try:
        return Layer.of(Kind.TASK, "the task's ppo_params", params)
    except InputError as error:
        raise InputError(f"in the task's ppo_params, {error}") from None


def _find(config: Config, setting: Setting) -> EnvSource:
    source = EnvSource.find(
        config.env_id,
        config.env_kwargs,
        config.max_episode_steps,
        setting.env,
        setting.beside,
        config.wrappers,
        setting.working_folder,
    )
    return source.with_fixed_kwargs(setting.fixed_kwargs)


def _examine_as_it_is(layers: list[Layer], setting: Setting) -> Examined:
    config = Merged(layers).config()
    source = _find(config, setting)
    source = replace(source, attributes=Curriculum(config).first_values())  # So that a missing one is refused now.
    is_named_code = not (source.is_stock or source.is_from_python)
    # With a worker for each copy there is nothing to check. The trainer's own copies are simply kept apart.
    is_alone = is_named_code and "num_envs" in config.given() and config.num_workers >= config.num_envs
    sharing = None
    doubt = None
    if config.isolate_envs is None and (setting.is_thorough or not is_alone):
        sharing, doubt = _check_sharing(source, setting.is_thorough)
    is_isolated = bool(sharing or config.isolate_envs or (is_alone and config.isolate_envs is None))
    source = replace(source, is_isolated=is_isolated and source.lent is None, timeout=config.worker_timeout)
    facts = probe(source)
    if facts.offers.kwargs != source.kwargs:  # It was made by a function, so only now does it show its hook.
        source = replace(source, kwargs=facts.offers.kwargs)
        facts = probe(source)
    if sharing and not facts.can_be_kept_apart:
        raise InputError(
            f"the environments inside the SyncVectorEnv disturb each other: {sharing}. "
            "Give ppo the function that makes one environment, or use an AsyncVectorEnv."
        )

    notes = []
    if doubt and (source.is_from_python or not facts.can_be_kept_apart):
        notes.append(f"Warning: {doubt}. ISOLATE_ENVS: true keeps them apart in any case.")
    elif doubt:
        sharing = f"ppo {doubt}"
        source = replace(source, is_isolated=True)
    layers = [*layers, _full_paths(config, source, setting)]
    if sharing:
        layers.append(Layer(Kind.KEPT, "the check for shared state", {"isolate_envs": True}))
    batching = Batching.choose(source, facts, may_replace=config.batch_envs)
    return Examined(layers, replace(source, attributes={}), facts, batching, sharing, notes)


def _check_sharing(source: EnvSource, is_thorough: bool) -> tuple[str | None, str | None]:
    """Why copies must be kept apart, if they must; and why that is not known, if it is not."""
    try:
        return find_sharing(source, is_thorough), None
    except UncheckedError as error:
        if error.args[0].startswith(("ReturnError", "ObservationError")):  # Training will name the fault.
            return None, None
        return None, f"cannot tell if copies disturb each other, as one failed even alone: {error.args[0]}"


def _full_paths(config: Config, source: EnvSource, setting: Setting) -> Layer:
    """The params that name files, as the run records them."""
    paths: dict[str, Any] = {"env_id": source.name, "wrappers": source.recorded_wrappers, "env_kwargs": source.kwargs}
    if config.eval_env_kwargs and source.hooks.kwargs:
        with as_bad_input(source.name, "EVAL_ENV_KWARGS"):
            completed = source.hooks.kwargs(source.kwargs | config.eval_env_kwargs, setting.beside)
        paths["eval_env_kwargs"] = {name: completed.get(name, one) for name, one in config.eval_env_kwargs.items()}
    for name in ("actor_body", "critic_body"):
        body = getattr(config, name)
        if body and body != FROM_PYTHON:
            paths[name] = _located_body(body, setting.beside, key_of(name))
    for name in fields_that(Is.PATH):
        if getattr(config, name) and not setting.is_resumed:
            paths[name] = _located_origin(getattr(config, name), setting.beside, key_of(name))
    changed = {name: value for name, value in paths.items() if value != plain(getattr(config, name))}
    return Layer(Kind.PATHS, "the files that were found", changed)


def _located_body(body: str, beside: Path | None, key: str) -> str:
    """The file is not imported yet, since it would load TensorFlow."""
    _, colon, name = body.rpartition(":")
    if not (colon and name.isidentifier()):
        raise InputError(f'{key} must name a function or class, as in "networks.py:make_body", not "{body}".')
    file, member = split_file_name(body)
    return f"{find_file(expanded(file), beside, key)}{member}" if member else body


def _located_origin(name: str, beside: Path | None, key: str) -> str:
    path = expanded(name)
    refuse_if_sb3(path, key)
    found = existing(path, beside)
    if found is None:
        raise InputError(f"{key}: {path} does not exist. Correct the path.")
    return str(found)

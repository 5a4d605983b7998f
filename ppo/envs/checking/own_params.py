"""Ask an environment that has been made for its own params and its own vector, however it was made or wrapped."""

import functools
import inspect
from contextlib import closing
from dataclasses import replace
from typing import Any
from unittest import mock

import gymnasium
from gymnasium.envs.registration import EnvSpec

from ppo.envs.adapting.adapter import time_limit_of
from ppo.envs.bullet.connecting import Windows
from ppo.envs.checking.tracing import Script, are_alike, trace, trial_batch
from ppo.envs.checking.wrapping import kept_arguments, makings_of
from ppo.envs.finding.hooks import Hooks, class_or_function, holder_with
from ppo.envs.making.in_process import make_here
from ppo.envs.source import EnvSource

TRIAL_STEPS = 40
"""For how long a function's environment is compared with the one that its id makes."""
TRIAL_SECONDS = 2.0


def params_of(source: EnvSource, layers: list[Any]) -> dict[str, Any]:
    """What its `ppo_params` says, given the arguments that the task was made with."""
    bring = Hooks.of(layers).params
    if bring is None:
        return {}
    return dict(bring(_arguments_of(holder_with("ppo_params", layers), source, layers)))


def registered_vector(source: EnvSource, layers: list[Any]) -> EnvSpec | None:
    """The spec of an id that brings params and has a vector. It has been made for ppo, so the two are the same task."""
    spec = source.maker if _is_named_class(source, layers) else getattr(layers[-1], "spec", None)
    if not isinstance(spec, EnvSpec):
        spec = getattr(layers[-1], "spec", None)
    has_vector = isinstance(spec, EnvSpec) and spec.vector_entry_point is not None
    if not (has_vector and Hooks.of(layers[-1:]).params) or isinstance(layers[-1], gymnasium.vector.VectorEnv):
        return None
    assert isinstance(spec, EnvSpec)
    kwargs = spec.kwargs | (source.kwargs if spec is source.maker else {})
    kwargs.pop("render_mode", None)
    return replace(spec, kwargs=kwargs, max_episode_steps=time_limit_of(layers[0]), additional_wrappers=())


def can_stand_in(vector: EnvSpec, source: EnvSource, layers: list[Any]) -> bool:
    """Whether the vector is the same task as the source's environment, which a function may have changed."""
    if source.lent is not None or source.is_isolated or makings_of(layers)["wrappers"]:
        return False
    if _is_named_class(source, layers):
        return True
    with trial_batch(EnvSource(source.name, vector)) as registered, trial_batch(source) as own:
        if _simple_attributes(registered.envs[0].unwrapped) != _simple_attributes(own.envs[0].unwrapped):
            return False
        scripts = [Script(batch, seed=0, action_seed=0, fixes_globals=False) for batch in (registered, own)]
        traces = [trace(script, TRIAL_STEPS, TRIAL_SECONDS) for script in scripts]
    return are_alike(traces[0], traces[1])


def _is_named_class(source: EnvSource, layers: list[Any]) -> bool:
    return source.maker is not None and class_or_function(source.maker) is type(layers[-1])


def _arguments_of(holder: Any, source: EnvSource, layers: list[Any]) -> dict[str, Any]:
    if holder is not layers[-1] or _is_named_class(source, layers):
        return source.all_kwargs
    spec = getattr(holder, "spec", None)
    if source.lent is None:
        arguments = _watched_arguments(type(holder), source)
    elif getattr(spec, "entry_point", None):
        arguments = dict(spec.kwargs)  # type: ignore[union-attr]
    else:
        arguments = kept_arguments(holder)
    return {name: value for name, value in arguments.items() if name not in ("render_mode", "vectorization_mode")}


def _watched_arguments(kind: type, source: EnvSource) -> dict[str, Any]:
    """Only a function itself knows what it passes to the class, so it is watched while it makes one more."""
    construct = kind.__init__  # type: ignore[misc]
    signature = inspect.signature(construct)
    calls: list[dict[str, Any]] = []

    @functools.wraps(construct)
    def watched(*positional: Any, **named: Any) -> None:
        calls.append(dict(zip(list(signature.parameters)[1:], positional[1:], strict=False)) | named)
        construct(*positional, **named)

    with mock.patch.object(kind, "__init__", watched), closing(make_here(source, windows=Windows(is_allowed=False))):
        return calls[0] if calls else source.all_kwargs


def _simple_attributes(env: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(env).items() if isinstance(value, bool | int | float | str)}

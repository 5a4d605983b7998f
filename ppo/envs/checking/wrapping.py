"""Read what an environment's wrappers do to actions and observations, without stepping it."""

import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from ppo.envs.adapting.adapter import layers_of, time_limit_of
from ppo.envs.adapting.group import Group
from ppo.envs.adapting.wrappers import ActionRepeat, ZeroObservations
from ppo.policy.contract import Rescaling, Wrapping

# By name, so that the old Gym's and the vectors' classes count too.
_BOOKKEEPERS = (
    "TimeLimit",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "HumanRendering",
    "DictInfoToList",
)
_PLAIN_STEPS = ("Wrapper", "ObservationWrapper", "RewardWrapper", "VectorObservationWrapper", "VectorRewardWrapper")
_OBSERVERS = ("ObservationWrapper", "VectorObservationWrapper", "FrameStackObservation")
_CONVERTERS = ("ActionWrapper", "VectorActionWrapper")
_NOT_THE_TASK = ("render_mode", "num_envs", "vectorization_mode", "vector_kwargs", "max_episode_steps")


@contextmanager
def opened_up(env: Any) -> Iterator[list[Any]]:
    """The wrappers from the outermost inwards, then the environment itself. A vector's first row stands for all."""
    layers: list[Any] = []
    for layer in layers_of(env):
        if isinstance(layer, SyncVectorEnv):
            with opened_up(layer.envs[0]) as inner:
                yield layers + inner
            return
        if isinstance(layer, AsyncVectorEnv):  # Its rows are in other processes, so a spare one stands for them.
            with layer.env_fns[0]() as spare, opened_up(spare) as inner:
                yield layers + inner
            return
        layers.append(layer)
        if not (isinstance(layer, Group) or _is_a(layer, "Wrapper", "VectorWrapper", "BaseParallelWrapper")):
            break
    yield layers


def wrapping_of(layers: list[Any]) -> Wrapping:
    hold = 1
    rescaling = None
    converters = []
    unknown = []
    observers = []
    for layer in _wrappers_that_matter(layers):
        name = type(layer).__name__
        step = _rescaling_by(layer)
        if step:
            rescaling = rescaling.then(step) if rescaling else step
        elif type(layer) is ActionRepeat:
            hold *= layer._steps
        elif _is_a(layer, *_CONVERTERS):
            converters.append(name)
        elif not _passes_actions_on(layer):
            unknown.append(name)
        if _is_a(layer, *_OBSERVERS):
            observers.append(name)
    return Wrapping(hold, rescaling, converters, unknown, observers)


def makings_of(layers: list[Any]) -> dict[str, Any]:
    """What an environment is, as far as its objects show. Two that differ in this are not the same task."""
    core = layers[-1]
    spec = getattr(core, "spec", None)
    task = getattr(spec, "id", None) or type(core).__name__
    given = getattr(spec, "kwargs", None) if getattr(spec, "entry_point", None) else None
    arguments = kept_arguments(core) if given is None else given
    return {
        "task": task,
        "wrappers": [type(layer).__name__ for layer in _wrappers_that_matter(layers)],
        "arguments": {name: _as_data(value) for name, value in arguments.items() if name not in _NOT_THE_TASK},
        "time limit": time_limit_of(layers[0]),
    }


def kept_arguments(env: Any) -> dict[str, Any]:
    """The constructor's arguments that an object keeps under their own names, and that are not at their defaults."""
    arguments = {}
    with suppress(TypeError, ValueError):  # Native code may have no signature.
        for name, parameter in inspect.signature(type(env)).parameters.items():
            value = getattr(env, name, parameter.default)
            if _as_data(value) != _as_data(parameter.default):
                arguments[name] = value
    return arguments


def _wrappers_that_matter(layers: list[Any]) -> list[Any]:
    """Without those that only keep books, and without the adapters that ppo itself puts around every environment."""
    matter = []
    for layer in layers[:-1]:
        kind = type(layer)
        is_ours = kind.__module__.startswith("ppo.") and kind not in (ActionRepeat, ZeroObservations)
        is_bookkeeper = kind.__name__ in _BOOKKEEPERS and kind.__module__.startswith("gym")
        if not (is_ours or is_bookkeeper):
            matter.append(layer)
    return matter


def _rescaling_by(layer: Any) -> Rescaling | None:
    if type(layer) not in (wrappers.RescaleAction, wrappers.ClipAction):
        return None
    inner = layer.env.action_space
    ones = np.ones(inner.shape)
    if type(layer) is wrappers.ClipAction:
        return Rescaling(ones, 0 * ones, inner.low.astype(float), inner.high.astype(float))
    offset = np.asarray(layer.action(0 * ones), float)
    scale = np.asarray(layer.action(ones), float) - offset
    return Rescaling(scale, offset, -np.inf * ones, np.inf * ones)


def _passes_actions_on(layer: Any) -> bool:
    owner = next(kind for kind in type(layer).__mro__ if "step" in vars(kind))
    if owner.__name__ in (*_PLAIN_STEPS, "VectorWrapper"):
        return True
    return owner in (wrappers.TimeAwareObservation, wrappers.FrameStackObservation, gymnasium.Wrapper)


def _is_a(layer: Any, *names: str) -> bool:
    return any(kind.__name__ in names for kind in type(layer).__mro__)


def _as_data(value: Any) -> Any:
    """As JSON gives it back. An array becomes a list, and any other object its class's name."""

    def stand_in(item: Any) -> Any:
        return item.tolist() if isinstance(item, np.ndarray | np.generic) else type(item).__name__

    return json.loads(json.dumps(value, default=stand_in, skipkeys=True))

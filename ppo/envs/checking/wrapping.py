"""Read what an environment's wrappers do to actions and observations, without stepping it.

Most functions here take the `layers` that `opened_up` gives: the wrappers, outermost first, and then the environment.
Wrappers are known by their classes' names, so that the old Gym's and the vectors' count too.

A contract is what a policy depends on beside its spaces. It is stored with the policy, to be compared with any
environment that the policy is later given.
"""

import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from ppo.envs.adapting.layers import is_a, layers_of, time_limit_of
from ppo.envs.adapting.masking import ActionRepeat
from ppo.envs.adapting.wrappers import ZeroObservations
from ppo.policy.contract import Rescaling, Wrapping

_WRAPPER_BASES = ("Wrapper", "VectorWrapper", "BaseParallelWrapper")
"""The base classes of wrappers: for single environments, for vectors, and for PettingZoo's worlds."""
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
"""Gymnasium's and the old Gym's wrappers that change no action, observation or reward."""
_BASES_THAT_PASS_ACTIONS_ON = (
    "Wrapper",
    "ObservationWrapper",
    "RewardWrapper",
    "VectorWrapper",
    "VectorObservationWrapper",
    "VectorRewardWrapper",
)
_OBSERVERS = ("ObservationWrapper", "VectorObservationWrapper", "FrameStackObservation")
"""The classes of wrappers that change observations."""
_CONVERTERS = ("ActionWrapper", "VectorActionWrapper")
"""The classes of wrappers that change actions."""
_NOT_THE_TASK = ("render_mode", "num_envs", "vectorization_mode", "vector_kwargs", "max_episode_steps")
"""Arguments that say how a task is run, and not which task it is."""


@contextmanager
def opened_up(env: Any) -> Iterator[list[Any]]:
    """Give a list of the wrappers, outermost first, and then the environment itself.

    For one of Gymnasium's vectors, the list goes on with the layers of its first row, which stands for all.
    """
    layers: list[Any] = []
    for layer in layers_of(env):
        if isinstance(layer, SyncVectorEnv):
            with opened_up(layer.envs[0]) as row_layers:
                yield layers + row_layers
            return
        if isinstance(layer, AsyncVectorEnv):  # Its rows are in other processes, so a spare one is made here.
            make_row = layer.env_fns[0]
            with make_row() as spare, opened_up(spare) as row_layers:
                yield layers + row_layers
            return
        layers.append(layer)
        # Only wrappers are looked into. The environment itself may have an attribute `env` for its own ends.
        is_our_adapter = type(layer).__module__.startswith("ppo.envs.adapting.")
        if not (is_our_adapter or is_a(layer, *_WRAPPER_BASES)):
            break
    yield layers


def wrapping_of(layers: list[Any]) -> Wrapping:
    """What the wrappers among these layers do to actions and observations, as a policy's contract records it.

    `hold` is the number of steps for which an action is repeated. `unknown` are the wrappers with a `step` of their
    own, which may do anything to an action.
    """
    hold = 1
    rescaling: Rescaling | None = None
    converters = []
    unknown = []
    observers = []
    for layer in _wrappers_that_matter(layers):
        name = type(layer).__name__
        layers_rescaling = _rescaling_by(layer)
        if layers_rescaling:
            rescaling = rescaling.then(layers_rescaling) if rescaling else layers_rescaling
        elif type(layer) is ActionRepeat:
            hold *= layer._steps
        elif is_a(layer, *_CONVERTERS):
            converters.append(name)
        elif not _passes_actions_on(layer):
            unknown.append(name)
        if is_a(layer, *_OBSERVERS):
            observers.append(name)
    return Wrapping(hold=hold, rescaling=rescaling, converters=converters, unknown=unknown, observers=observers)


def made_of(layers: list[Any]) -> dict[str, Any]:
    """An environment's id or class, wrappers, arguments and time limit, as a policy's contract records them.

    Two environments that differ in these are not the same task.
    """
    core = layers[-1]
    spec = getattr(core, "spec", None)
    arguments = getattr(spec, "kwargs", None) if getattr(spec, "entry_point", None) else None
    if arguments is None:  # It was not made from a registered id.
        arguments = kept_arguments(core)
    return {
        "task": getattr(spec, "id", None) or type(core).__name__,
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
    """The wrappers among the layers, without those that only keep books and the adapters that ppo itself adds."""
    kept = []
    for layer in layers[:-1]:
        cls = type(layer)
        is_adapter = cls.__module__.startswith("ppo.") and cls not in (ActionRepeat, ZeroObservations)
        is_bookkeeper = cls.__name__ in _BOOKKEEPERS and cls.__module__.startswith("gym")
        if not (is_adapter or is_bookkeeper):
            kept.append(layer)
    return kept


def _rescaling_by(layer: Any) -> Rescaling | None:
    """What Gymnasium's `ClipAction` or `RescaleAction` does to an action. None for any other layer."""
    if type(layer) not in (wrappers.RescaleAction, wrappers.ClipAction):
        return None
    inner_space = layer.env.action_space
    zeros = np.zeros(inner_space.shape)
    ones = np.ones(inner_space.shape)
    if type(layer) is wrappers.ClipAction:
        low = inner_space.low.astype(float)
        high = inner_space.high.astype(float)
        return Rescaling(scale=ones, offset=zeros, low=low, high=high)
    # The wrapper's map is a straight line, so two points give it.
    offset = np.asarray(layer.action(zeros), float)
    scale = np.asarray(layer.action(ones), float) - offset
    return Rescaling(scale=scale, offset=offset, low=-np.inf * ones, high=np.inf * ones)


def _passes_actions_on(layer: Any) -> bool:
    """Whether a wrapper's `step` is a library's that is known to pass each action on once, and unchanged."""
    defines_step = next(cls for cls in type(layer).__mro__ if "step" in vars(cls))
    if defines_step.__name__ in _BASES_THAT_PASS_ACTIONS_ON:
        return True
    return defines_step in (wrappers.TimeAwareObservation, wrappers.FrameStackObservation, gymnasium.Wrapper)


def _as_data(value: Any) -> Any:
    """A value as JSON would give it back. An array becomes a list, and any other object its class's name."""

    def for_json(item: Any) -> Any:
        return item.tolist() if isinstance(item, np.ndarray | np.generic) else type(item).__name__

    return json.loads(json.dumps(value, default=for_json, skipkeys=True))

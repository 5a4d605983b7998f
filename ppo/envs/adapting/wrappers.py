"""The `WRAPPERS` of a params file: ours, Gymnasium's, or a user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from ppo.base import Array, InputError, did_you_mean, loaded
from ppo.envs.adapting.masking import ActionRepeat, RefusingMasks
from ppo.envs.finding.lookup import Maker, look_up_callable

_BLIND_REPEATERS = (
    gymnasium.wrappers.MaxAndSkipObservation,
    gymnasium.wrappers.RepeatAction,
    gymnasium.wrappers.StickyAction,
)
"""Gymnasium's wrappers that take an earlier action again, whatever the mask has become."""


class ZeroObservations(gymnasium.ObservationWrapper[Any, Any, Any]):
    """Shows 0 in place of the numbers at these `indices` of a flat observation."""

    def __init__(self, env: gymnasium.Env[Any, Any], indices: Sequence[int]) -> None:
        super().__init__(env)
        space = env.observation_space
        if not isinstance(space, Box) or len(space.shape) != 1:
            raise ValueError(f"ZeroObservations needs a flat Box, not {space}")
        self._is_shown = np.ones(space.shape, bool)
        self._is_shown[list(indices)] = False
        # The bounds of the hidden numbers widen to include 0.
        low = np.where(self._is_shown, space.low, np.minimum(space.low, 0))
        high = np.where(self._is_shown, space.high, np.maximum(space.high, 0))
        self.observation_space = Box(low, high, dtype=low.dtype.type)

    def observation(self, observation: Array) -> Array:
        return np.where(self._is_shown, observation, 0)


_OUR_WRAPPERS = {"ActionRepeat": ActionRepeat, "ZeroObservations": ZeroObservations}


@dataclass(frozen=True)
class Wrapper:
    """One entry of `WRAPPERS`, once its class has been found. It can be sent to a worker."""

    name: str
    """The name that a run records: a class of ours or of Gymnasium's, or `file.py:Class` or `module:Class`."""
    maker: Maker
    """The class or function that takes an environment and the `kwargs`."""
    kwargs: dict[str, Any]

    @classmethod
    def find(cls, entry: Mapping[str, dict[str, Any]], beside: Path | None) -> "Wrapper":
        """The wrapper that an entry `{name: kwargs}` names. `beside` is the folder of the params file."""
        ((name, kwargs),) = entry.items()
        if ":" in name:
            recorded_name, maker = look_up_callable(name, beside, "WRAPPERS")
            return cls(recorded_name, maker, kwargs)
        class_name = _stock_class_name(name)
        stock_class = _OUR_WRAPPERS.get(class_name) or getattr(gymnasium.wrappers, class_name)
        return cls(class_name, stock_class, kwargs)

    @property
    def is_stock(self) -> bool:
        """Whether it is ours or Gymnasium's, and so is known to behave."""
        return ":" not in self.name or self.name.startswith("gymnasium.")

    def around(self, env: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
        """The environment inside a new wrapper of this kind."""
        kwargs = self.kwargs
        if self.is_stock:  # Gymnasium's insist on tuples for shapes, and a params file has only lists.
            kwargs = {key: tuple(value) if isinstance(value, list) else value for key, value in kwargs.items()}
        wrap = loaded(self.maker)
        wrapped = wrap(env, **kwargs)
        if not isinstance(wrapped, gymnasium.Env):
            raise InputError(f"WRAPPERS: {self.name} must return a Gymnasium environment.")
        # Any action but a Box may turn out to have masks. If it does, `RefusingMasks` stops the run.
        if isinstance(wrapped, _BLIND_REPEATERS) and not isinstance(wrapped.action_space, Box):
            return RefusingMasks(wrapped)
        return wrapped


def _stock_class_name(name: str) -> str:
    """The exact name of our wrapper or Gymnasium's that `name` means, in any case and with any underscores."""
    class_names = [known for known in (*_OUR_WRAPPERS, *gymnasium.wrappers.__all__) if known[0].isupper()]
    spelling = name.lower().replace("_", "")
    for class_name in class_names:
        if class_name.lower() == spelling:
            return class_name
    remedy = did_you_mean(name, class_names) or ' For your own, write "file.py:Class".'
    raise InputError(f'WRAPPERS: "{name}" is not ActionRepeat, ZeroObservations or one of Gymnasium\'s.{remedy}')

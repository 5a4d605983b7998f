"""Check what `reset` and `step` return, field by field. The observation is checked later, against its space."""

import numbers
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ppo.base import Array, ReturnError
from ppo.spaces.frames import MAX_REWARD, unusable

Result = tuple[Any, float, bool, bool, Any]
"""What Gymnasium's `step` returns: observation, reward, terminated, truncated and info."""

_USUAL_REWARDS = (float, np.float64, np.float32, int)
_USUAL_FLAGS = (bool, np.bool_)
_NUMBER_KINDS = "biuf"
"""NumPy's letters for the dtypes of real numbers: bool, signed and unsigned integer, and float."""


def checked_step(result: Any) -> Result:
    """What one environment's `step` returned, as five values of the usual types. Raises `ReturnError` if it is bad."""
    if type(result) is not tuple or len(result) != 5:
        result = fields_of(result, 5, "step", "observation, reward, terminated, truncated, info")
    observation, reward, terminated, truncated, info = result
    # The usual types need no conversion, and this runs at every step.
    if (
        type(reward) in _USUAL_REWARDS
        and type(terminated) in _USUAL_FLAGS
        and type(truncated) in _USUAL_FLAGS
        and type(info) is dict
    ):
        return result
    terminated = checked_flag(terminated, "terminated")
    truncated = checked_flag(truncated, "truncated")
    reward = _number(reward, field="reward", wanted="one number")
    return observation, reward, terminated, truncated, checked_info(info)


def fields_of(result: Any, count: int, method: str, names: str) -> tuple[Any, ...]:
    """The `count` values that a `method` returned. With any other number, a `ReturnError` asks for their `names`."""
    if not isinstance(result, tuple | list):
        raise ReturnError(f"{method}() returned {_shown(result)}. Return {names}")
    if len(result) != count:
        raise ReturnError(f"{method}() returned {len(result)} values. Return {names}")
    return tuple(result)


def checked_reward(reward: Any) -> float:
    """A reward as a float. Raises `ReturnError` unless it is one finite number of a usable size."""
    is_usual = type(reward) in _USUAL_REWARDS
    number = float(reward) if is_usual else _number(reward, field="reward", wanted="one number")
    if not abs(number) <= MAX_REWARD:  # Written so that NaN fails too.
        raise unusable(0, "reward", number)  # The 0 is the environment's place in a batch of one.
    return number


def checked_flag(value: Any, field: str) -> bool:
    """The value of a `field` such as "terminated", as a bool. It may be any one number, or None for False."""
    if value is None:
        return False
    return bool(_number(value, field, wanted="True or False"))


def checked_column(values: Any, field: str, size: int) -> Array:
    """A vector's rewards or flags as [size] floats. `field` is "reward", "terminated" or "truncated"."""
    if np.shape(values)[:1] != (size,):
        raise ReturnError(f"{field} has shape {np.shape(values)}. Return one value for each of the {size} rows")
    column = np.asarray(values)
    if column.dtype.kind in _NUMBER_KINDS and column.size == size:
        return column.reshape(size).astype(float)
    if field == "reward":
        return np.array([checked_reward(value) for value in values], float)
    return np.array([checked_flag(value, field) for value in values], float)


def checked_info(info: Any) -> Mapping[Any, Any]:
    """An `info` as a dict. None, or an empty list, tuple or text, is taken for an empty dict."""
    if isinstance(info, Mapping):
        return info
    if info is None or (isinstance(info, tuple | list | str) and not info):
        return {}
    raise ReturnError(f"info is {_shown(info)}. Return a dict")


def success_of(info: Mapping[Any, Any]) -> float | None:
    """What an episode's last `info` says of its success, from 0 to 1, or None if it says nothing."""
    key = "is_success" if "is_success" in info else "success"
    given = info.get(key)
    if given is None:
        return None
    field = f"info[{key!r}]"
    wanted = "True, False or a fraction from 0 to 1"
    success = _number(given, field, wanted)
    if not 0 <= success <= 1:
        raise ReturnError(f"{field} is {_shown(given)}. Return {wanted}")
    return success


def holds_numbers(value: object) -> bool:
    """Whether a value is a NumPy array of real numbers or flags."""
    return isinstance(value, np.ndarray) and value.dtype.kind in _NUMBER_KINDS


def _number(value: Any, field: str, wanted: str) -> float:
    """The one real number that a value holds. Otherwise a `ReturnError` names the `field`, and what is `wanted`."""
    try:
        item = np.asarray(value).item()
        if isinstance(item, numbers.Number):
            return float(item)  # type: ignore[arg-type]
    except (TypeError, ValueError):  # It holds several numbers or none, or a complex one.
        pass
    raise ReturnError(f"{field} is {_shown(value)}. Return {wanted}")


def _shown(value: Any) -> str:
    """A value as a message quotes it: shortened, and on one line."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return " ".join(reprlib.repr(value).split())

"""Check what `reset` and `step` return, field by field. The observation is checked later, against its space."""

import numbers
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ppo.base import ReturnError
from ppo.spaces.frames import MAX_REWARD, unusable

Result = tuple[Any, float, bool, bool, Any]
"""Of a step: observation, reward, terminated, truncated and info."""

_NUMBERS, _FLAGS = (float, np.float64, np.float32, int), (bool, np.bool_)


def checked_step(result: Any) -> Result:
    if type(result) is not tuple or len(result) != 5:
        result = fields_of(result, 5, "step", "observation, reward, terminated, truncated, info")
    observation, reward, terminated, truncated, info = result
    if type(reward) in _NUMBERS and type(terminated) in _FLAGS and type(truncated) in _FLAGS and type(info) is dict:
        return result
    flags = checked_flag(terminated, "terminated"), checked_flag(truncated, "truncated")
    return observation, _number(reward, "reward", "one number"), *flags, checked_info(info)


def fields_of(result: Any, count: int, method: str, names: str) -> tuple[Any, ...]:
    if not isinstance(result, tuple | list) or len(result) != count:
        given = f"{len(result)} values" if isinstance(result, tuple | list) else _shown(result)
        raise ReturnError(f"{method}() returned {given}. Return {names}")
    return tuple(result)


def checked_reward(reward: Any) -> float:
    number = float(reward) if type(reward) in _NUMBERS else _number(reward, "reward", "one number")
    if not abs(number) <= MAX_REWARD:
        raise unusable(0, "reward", number)
    return number


def checked_flag(value: Any, field: str) -> bool:
    return value is not None and bool(_number(value, field, "True or False"))


def checked_info(info: Any) -> Mapping[Any, Any]:
    """None, or an empty list, is taken for an empty dict."""
    if isinstance(info, Mapping):
        return info
    if info is None or (isinstance(info, tuple | list | str) and not info):
        return {}
    raise ReturnError(f"info is {_shown(info)}. Return a dict")


def success_of(info: Mapping[Any, Any]) -> float | None:
    """What an episode's last `info` says of its success, from 0 to 1, if anything."""
    key = "is_success" if "is_success" in info else "success"
    if (given := info.get(key)) is None:
        return None
    field, wanted = f"info[{key!r}]", "True, False or a fraction from 0 to 1"
    if not 0 <= (success := _number(given, field, wanted)) <= 1:
        raise ReturnError(f"{field} is {_shown(given)}. Return {wanted}")
    return success


def _number(value: Any, field: str, wanted: str) -> float:
    try:
        if not isinstance(item := np.asarray(value).item(), numbers.Number):
            raise ValueError
        return float(item)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise ReturnError(f"{field} is {_shown(value)}. Return {wanted}") from None


def _shown(value: Any) -> str:
    return " ".join(reprlib.repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value).split())

"""Read, set and call an environment's attributes, through its wrappers and wherever it runs."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ppo.base import InputError, did_you_mean
from ppo.envs.adapting.adapter import holder_of, layers_of


class NoAttributeError(InputError, AttributeError):
    pass


class Change(NamedTuple):
    """Something to do to each copy of the environment."""

    kind: Literal["get", "call", "set", "set each", "set at reset"]
    name: str
    value: Any = None
    """For "call", its arguments and keyword arguments. For "set each", a value for each row."""

    def for_rows(self, rows: Sequence[int]) -> "Change":
        return self._replace(value=[self.value[row] for row in rows]) if self.kind == "set each" else self


def reach(env: Any, change: Change) -> list[Any]:
    """The result for each of its rows. An ordinary environment has one, and its owner sees to "set at reset"."""
    if getattr(type(env), "is_reachable", False):  # A `Group` or an `Isolated`.
        return env.reach(change)
    return [apply(env, change._replace(kind="set", value=change.value[0]) if change.kind == "set each" else change)]


def apply(env: Any, change: Change) -> Any:
    """To one object and what it wraps. Each gets its own copy of the value."""
    holder, value = _holder(env, change.name), copy.deepcopy(change.value)
    if change.kind in ("get", "call"):
        found = getattr(holder, change.name)
        arguments, keywords = value or ((), {})
        return found(*arguments, **keywords) if callable(found) else found
    if inspect.isroutine(inspect.getattr_static(type(holder), change.name, None)):
        raise InputError(f"{change.name} is a method of the environment, and cannot be set. Name an attribute.")
    try:
        return setattr(holder, change.name, value)
    except AttributeError as error:
        raise InputError(f"the environment's {change.name} cannot be set: {error}.") from None


def set_all(env: Any, attributes: Mapping[str, Any]) -> None:
    try:
        for name, value in attributes.items():
            reach(env, Change("set", name, value))
    except InputError as error:
        raise InputError(f"CURRICULUM: {error}") from None


def _holder(env: Any, name: str) -> Any:
    if (holder := holder_of(env, name)) is None:
        known = [key for layer in layers_of(env) for key in dir(layer) if not key.startswith("_")]
        hint = did_you_mean(name, known, likeness=0.7) or " Give it one in its __init__."
        raise NoAttributeError(f'the environment has no attribute "{name}".{hint}')
    return holder

"""Read, set and call an environment's attributes, through its wrappers and wherever it runs.

A layer is one wrapper, or the environment itself. A copy is one environment object. It fills one row of a batch, or
several if it is a vector or has several agents.
"""

import copy
import inspect
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ppo.base import InputError, did_you_mean
from ppo.envs.adapting.layers import holder_of, layers_of

_HINT_LIKENESS = 0.7
"""How alike a name must be to be suggested. It is above the usual, since an environment has dozens of attributes."""


class NoAttributeError(InputError, AttributeError):
    """No layer of the environment has the attribute that a `Change` names."""


class Change(NamedTuple):
    """Something to do to one attribute of each copy of the environment."""

    kind: Literal["get", "call", "set", "set each", "set at reset"]
    """With "set each", every row gets a value of its own. "set at reset" waits for each row's next episode."""
    name: str
    """The attribute's name."""
    value: Any = None
    """What to set. For "set each", a value for each row. For "call", the arguments and the keyword arguments."""

    def for_rows(self, rows: Sequence[int]) -> "Change":
        """The part of this change that concerns these rows of a batch."""
        if self.kind != "set each":
            return self
        return self._replace(value=[self.value[row] for row in rows])


def reach(env: Any, change: Change) -> list[Any]:
    """Carry out a change on one copy of any kind, and return a result for each of that copy's rows.

    An ordinary environment has one row, and its batch sees to the timing of "set at reset".
    """
    if getattr(type(env), "is_reachable", False):  # It has several rows, or is in another process.
        return env.reach(change)
    if change.kind == "set each":
        change = Change("set", change.name, change.value[0])
    return [apply(env, change)]


def apply(env: Any, change: Change) -> Any:
    """Carry out a change on whichever of the object's layers has the attribute.

    "get" and "call" both call a method, and return any other attribute as it is. The other kinds return None.
    """
    holder = _required_holder(env, change.name)
    value = copy.deepcopy(change.value)  # So that no two environments share a list or an array.
    if change.kind not in ("get", "call"):
        _set(holder, change.name, value)
        return None
    attribute = getattr(holder, change.name)
    if not callable(attribute):
        return attribute
    arguments, keywords = value or ((), {})
    return attribute(*arguments, **keywords)


def set_all(env: Any, attributes: Mapping[str, Any]) -> None:
    """Give one copy the values that a curriculum has for its attributes, by name."""
    try:
        for name, value in attributes.items():
            reach(env, Change("set", name, value))
    except InputError as error:
        raise InputError(f"CURRICULUM: {error}") from None


def _set(holder: Any, name: str, value: Any) -> None:
    """Set an attribute. Raises `InputError` for a method, or for a property that cannot be written."""
    on_class = inspect.getattr_static(type(holder), name, None)
    if inspect.isroutine(on_class):
        raise InputError(f"{name} is a method of the environment, and cannot be set. Name an attribute.")
    try:
        setattr(holder, name, value)
    except AttributeError as error:
        raise InputError(f"the environment's {name} cannot be set: {error}.") from None


def _required_holder(env: Any, name: str) -> Any:
    """The layer that has this attribute. Raises `NoAttributeError`, with a likely spelling, if none has."""
    holder = holder_of(env, name)
    if holder is not None:
        return holder
    public_names = []
    for layer in layers_of(env):
        public_names += [known for known in dir(layer) if not known.startswith("_")]
    hint = did_you_mean(name, public_names, likeness=_HINT_LIKENESS) or " Give it one in its __init__."
    raise NoAttributeError(f'the environment has no attribute "{name}".{hint}')

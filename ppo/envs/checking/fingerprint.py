"""Note the values that the user's modules, classes and functions hold, which all copies in a process have in common.

A copy is one object of the task's environment.

The code asks `issubclass(type(value), ...)` and never `isinstance`. That would ask a proxy for its `__class__`, and the
proxy may raise or lie.
"""

import sys
import zlib
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from types import FunctionType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ppo.base.user_code import is_users
from ppo.envs.adapting.layers import layers_of

MAX_VALUES = 200_000
"""Where the search stops, so that a huge table does not hold up the start of a run."""
_LIBRARIES = {"ppo", "gymnasium", "gym", "pettingzoo", "builtins", "typing"}
"""Packages that an environment's base classes come from, and that are not the task's own."""

Fingerprint = dict[str, str | int]
"""For each shared value, under a name such as `Task.count`: its text, its checksum or its length."""
Named = tuple[str, Any]
"""A value, after the name that leads to it."""


def fingerprint(env: Any, maker: object) -> Fingerprint:
    """Note every value that can be reached from the environment's classes and from the `maker` that made it.

    Libraries' objects, such as random generators, are left out. If stepping changes the result, copies share state.
    """
    classes: list[type] = []
    for layer in layers_of(env):
        classes += type(layer).__mro__
    packages = {cls.__module__.partition(".")[0] for cls in classes}
    own_packages = (packages - _LIBRARIES) | {"__main__"}

    noted: Fingerprint = {}
    visited: dict[int, object] = {}  # By id. Holding each object keeps its id from being used again.
    waiting: deque[Named] = deque([("maker", maker)])
    waiting.extend((cls.__name__, cls) for cls in classes)
    while waiting and len(noted) + len(visited) < MAX_VALUES:
        name, value = waiting.popleft()
        cls = type(value)
        if value is None or issubclass(cls, int | float | str | bytes | np.generic | set | bytearray):
            noted[name] = repr(value)
        elif issubclass(cls, np.ndarray):
            noted[name] = zlib.crc32(value.tobytes())
        elif id(value) not in visited:
            visited[id(value)] = value
            if issubclass(cls, list | deque | dict):
                noted[name] = len(value)
            waiting.extend(_parts_of(name, value, own_packages))
    return noted


def _parts_of(name: str, value: Any, own_packages: set[str]) -> list[Named]:
    """The values directly within a container, or within a function, module, class or object of the task's own."""
    cls = type(value)
    if issubclass(cls, dict):
        return [(f"{name}[{key!r}]", part) for key, part in value.items()]
    if issubclass(cls, list | tuple | deque):
        return [(f"{name}[{index}]", part) for index, part in enumerate(value)]
    if issubclass(cls, staticmethod | classmethod):
        return [(name, value.__func__)]
    if issubclass(cls, partial):
        return [(name, value.func), (name, value.args), (name, value.keywords)]
    if issubclass(cls, FunctionType) and _is_own(value.__module__, own_packages):
        return _parts_of_function(name, value)
    if issubclass(cls, ModuleType):
        if not _is_own(value.__name__, own_packages):
            return []
        return _with_prefix(f"{value.__name__}.", vars(value))
    defined_in = value.__module__ if issubclass(cls, type) else cls.__module__
    if issubclass(cls, SimpleNamespace) or _is_own(defined_in, own_packages):
        return _with_prefix(f"{name}.", _attributes_of(value))
    return []


def _parts_of_function(name: str, function: FunctionType) -> list[Named]:
    """What a function keeps between calls: the variables of its closure, its default arguments, and its globals."""
    parts: list[Named] = []
    for variable, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has not been set.
            parts.append((variable, cell.cell_contents))
    defaults = (function.__defaults__, function.__kwdefaults__)
    parts.append((f"{name}'s default argument", defaults))
    return parts + _with_prefix("", function.__globals__)


def _is_own(module: str | None, own_packages: set[str]) -> bool:
    """Whether the module of this name is the task's: in one of its packages, or in one of the user's files."""
    module = str(module)
    if module.partition(".")[0] in own_packages:
        return True
    file = getattr(sys.modules.get(module), "__file__", None)
    return is_users(file)


def _with_prefix(prefix: str, attributes: Mapping[Any, Any]) -> list[Named]:
    """Attributes with a prefix before each name. Python's own, such as `__doc__`, are left out, but no method is."""
    parts = []
    for key, value in attributes.items():
        is_pythons = str(key).startswith("__") and str(key).endswith("__")
        if not is_pythons or type(value) is FunctionType:
            parts.append((f"{prefix}{key}", value))
    return parts


def _attributes_of(value: object) -> Mapping[Any, Any]:
    """What an object or class holds. Its `__getattr__` is never asked, since that may answer to any name."""
    if issubclass(type(value), type):
        return vars(value)
    attributes = _slots_of(value)
    with suppress(AttributeError):
        instance_dict = object.__getattribute__(value, "__dict__")
        if isinstance(instance_dict, dict):
            attributes |= instance_dict
    return attributes


def _slots_of(value: object) -> dict[str, Any]:
    """The values in an object's `__slots__`, by name."""
    slots = {}
    for cls in type(value).__mro__:
        if "__slots__" not in vars(cls):
            continue
        for name, member in vars(cls).items():
            if isinstance(member, MemberDescriptorType):
                with suppress(AttributeError):  # It has not been set.
                    slots[name] = member.__get__(value)
    return slots

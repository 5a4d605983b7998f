"""Note the values that the user's modules, classes and functions hold, which all copies in a process have in common."""

import sys
import zlib
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from types import FunctionType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ppo.base.user_code import is_users
from ppo.envs.adapting.adapter import layers_of

MAX_VALUES = 200_000
_LIBRARIES = ("ppo", "gymnasium", "gym", "pettingzoo", "builtins", "typing")


def fingerprint(env: Any, maker: Any) -> dict[str, Any]:
    """Each value under the name that leads to it. Libraries' objects, such as random generators, are left out."""
    classes = [cls for layer in layers_of(env) for cls in type(layer).__mro__]
    packages = {cls.__module__.partition(".")[0] for cls in classes} - set(_LIBRARIES) | {"__main__"}

    def is_own(module: str | None) -> bool:
        return str(module).partition(".")[0] in packages or is_users(
            getattr(sys.modules.get(str(module)), "__file__", None)
        )

    found, seen = dict[str, Any](), dict[int, Any]()
    waiting: deque[tuple[str, Any]] = deque([("maker", maker), *((cls.__name__, cls) for cls in classes)])
    while waiting and len(found) + len(seen) < MAX_VALUES:
        name, value = waiting.popleft()
        kind = type(value)  # A proxy's `__class__`, which isinstance would ask for, may raise or lie.
        if value is None or issubclass(kind, int | float | str | bytes | np.generic):
            found[name] = repr(value)
        elif issubclass(kind, np.ndarray):
            found[name] = zlib.crc32(value.tobytes())
        elif issubclass(kind, set | bytearray):
            found[name] = repr(value)
        elif id(value) not in seen:
            seen[id(value)] = value
            if issubclass(kind, list | deque | dict):
                found[name] = len(value)
            waiting += _parts(name, value, is_own)
    return found


def _parts(name: str, value: Any, is_own: Any) -> Iterable[tuple[str, Any]]:
    def named(prefix: str, attributes: Any) -> list[tuple[str, Any]]:
        return [(f"{prefix}{key}", part) for key, part in attributes.items() if not _is_pythons(str(key), part)]

    kind = type(value)
    if issubclass(kind, dict):
        return [(f"{name}[{key!r}]", part) for key, part in value.items()]
    if issubclass(kind, list | tuple | deque):
        return [(f"{name}[{index}]", part) for index, part in enumerate(value)]
    if issubclass(kind, staticmethod | classmethod):
        return [(name, value.__func__)]
    if issubclass(kind, partial):
        return [(name, part) for part in (value.func, value.args, value.keywords)]
    if issubclass(kind, FunctionType) and is_own(value.__module__):
        cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
        held = [(key, cell.cell_contents) for key, cell in cells if "empty" not in repr(cell)]
        defaults = (f"{name}'s default argument", (value.__defaults__, value.__kwdefaults__))
        return [*held, defaults, *named("", value.__globals__)]
    if issubclass(kind, ModuleType):
        return named(f"{value.__name__}.", vars(value)) if is_own(value.__name__) else ()
    owner = value if issubclass(kind, type) else kind
    if issubclass(kind, SimpleNamespace) or is_own(owner.__module__):
        return named(f"{name}.", _attributes_of(value))
    return ()


def _attributes_of(value: object) -> Mapping[Any, Any]:
    """What an object or class holds. Its `__getattr__` is never asked, since that may answer to any name."""
    if issubclass(type(value), type):
        return vars(value)
    attributes: dict[Any, Any] = {}
    for cls in type(value).__mro__:
        slots = vars(cls).items() if "__slots__" in vars(cls) else ()
        for name, slot in slots:
            if isinstance(slot, MemberDescriptorType):
                with suppress(AttributeError):  # It has not been set.
                    attributes[name] = slot.__get__(value)
    with suppress(AttributeError):
        held = object.__getattribute__(value, "__dict__")
        attributes |= held if isinstance(held, dict) else {}
    return attributes


def _is_pythons(key: str, value: Any) -> bool:
    return key.startswith("__") and key.endswith("__") and type(value) is not FunctionType

"""The user's own values, in a form that a checkpoint gives back unchanged.

A checkpoint keeps None, Python's numbers, text and arrays as they are. Any other value becomes a dict with one entry,
whose key names its type: `(1, 2)` becomes `{"tuple": [1, 2]}`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ppo.base.errors import InputError

MAX_DEPTH = 32
"""How deep lists and dicts may be nested. The limit also stops at a value that holds itself."""

_STORABLE_DTYPE_KINDS = "biufcU"
"""NumPy's codes for booleans, signed and unsigned integers, floats, complex numbers and text."""
_BIT_GENERATORS = {name: getattr(np.random, name) for name in ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")}
"""NumPy's own bit generators. They are the only classes that a stored name can make."""


def storable(value: Any, depth: int = 0) -> Any:
    """A copy of a value, in the form that a checkpoint keeps. Raises `InputError` if the value has no such form.

    `depth` is the number of lists and dicts that the value lies within.
    """
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in _STORABLE_DTYPE_KINDS:
        return np.array(value)
    if isinstance(value, np.generic) and value.dtype.kind in _STORABLE_DTYPE_KINDS:
        return {"scalar": np.asarray(value)}
    if isinstance(value, bytes):
        return {"bytes": np.frombuffer(value, np.uint8)}
    if isinstance(value, np.random.Generator) and type(value.bit_generator).__name__ in _BIT_GENERATORS:
        return {"generator": storable(value.bit_generator.state)}
    if depth < MAX_DEPTH and isinstance(value, Mapping):
        pairs = [[storable(key, depth + 1), storable(entry, depth + 1)] for key, entry in value.items()]
        return {"dict": pairs}
    if depth < MAX_DEPTH and type(value) in (list, tuple):
        entries = [storable(entry, depth + 1) for entry in value]
        return {type(value).__name__: entries}
    raise InputError(
        f"a {type(value).__name__} cannot be kept in a checkpoint, so a resume would lose it. Use numbers, text, "
        f"arrays, NumPy generators, or lists and dicts of those, at most {MAX_DEPTH} deep."
    )


def rebuilt(stored: Any) -> Any:
    """The inverse of `storable`: a copy of the value that a stored form was made from."""
    if isinstance(stored, np.ndarray):
        return np.array(stored)
    if not isinstance(stored, dict):
        return stored
    [(kind, content)] = stored.items()
    match kind:
        case "scalar":
            return content[()]  # An empty index takes the NumPy scalar out of an array with no axes.
        case "bytes":
            return content.tobytes()
        case "generator":
            return _generator_in(rebuilt(content))
        case "dict":
            return {rebuilt(key): rebuilt(entry) for key, entry in content}
        case "tuple":
            return tuple(rebuilt(entry) for entry in content)
        case _:  # "list", the only other kind that `storable` writes.
            return [rebuilt(entry) for entry in content]


def _generator_in(state: dict[str, Any]) -> np.random.Generator:
    """A new NumPy generator, whose bit generator is in the given state."""
    bit_generator = _BIT_GENERATORS[state["bit_generator"]]()
    bit_generator.state = state
    return np.random.Generator(bit_generator)

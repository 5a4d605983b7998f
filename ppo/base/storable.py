"""The user's own values, in a form that a checkpoint gives back unchanged."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ppo.base.errors import InputError

MAX_DEPTH = 32
_BIT_GENERATORS = {name: getattr(np.random, name) for name in ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")}


def storable(value: Any, depth: int = 0) -> Any:
    """A copy. Raises `InputError` if the value has no such form."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcU":
        return np.array(value) if isinstance(value, np.ndarray) else {"scalar": np.asarray(value)}
    if isinstance(value, bytes):
        return {"bytes": np.frombuffer(value, np.uint8)}
    if isinstance(value, np.random.Generator) and type(value.bit_generator).__name__ in _BIT_GENERATORS:
        return {"generator": storable(value.bit_generator.state)}
    if depth < MAX_DEPTH and isinstance(value, Mapping):
        return {"dict": [[storable(part, depth + 1) for part in item] for item in value.items()]}
    if depth < MAX_DEPTH and type(value) in (list, tuple):
        return {type(value).__name__: [storable(part, depth + 1) for part in value]}
    raise InputError(
        f"a {type(value).__name__} cannot be kept in a checkpoint, so a resume would lose it. Use numbers, text, "
        f"arrays, NumPy generators, or lists and dicts of those, at most {MAX_DEPTH} deep."
    )


def rebuilt(stored: Any) -> Any:
    """A copy of the value that `storable` was given."""
    if not isinstance(stored, dict):
        return np.array(stored) if isinstance(stored, np.ndarray) else stored
    ((kind, content),) = stored.items()
    if kind == "dict":
        return {rebuilt(key): rebuilt(part) for key, part in content}
    if kind == "generator":
        state = rebuilt(content)
        bits = _BIT_GENERATORS[state["bit_generator"]]()
        bits.state = state
        return np.random.Generator(bits)
    if kind in ("scalar", "bytes"):
        return content[()] if kind == "scalar" else content.tobytes()
    return (tuple if kind == "tuple" else list)(map(rebuilt, content))

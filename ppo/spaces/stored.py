"""A space as plain data, for a file or another process, and as Gymnasium's own class again."""

from collections import OrderedDict
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ppo.base import InputError, Snapshot

_BOUND_FLAGS = ("bounded_below", "bounded_above")
"""The attributes of a Box that say which of its numbers have a bound."""
_LEAF_CLASSES = {"Box", "Discrete", "MultiDiscrete", "MultiBinary"}


def space_snapshot(space: Any) -> Snapshot:
    """A space as plain data, which `space_from_snapshot` takes. The space may be Gymnasium's or the old Gym's.

    The old Gym's spaces may lack `start` or `dtype`, and then get the values that were implied.
    """
    classes = _class_names(space)
    if "Box" in classes:
        return _describe_box(space)
    if "Discrete" in classes:
        start = int(getattr(space, "start", 0))
        dtype = np.dtype(getattr(space, "dtype", np.int64))
        return {"kind": "Discrete", "n": int(space.n), "start": start, "dtype": dtype.name}
    if "MultiDiscrete" in classes:
        nvec = np.asarray(space.nvec)
        return {"kind": "MultiDiscrete", "nvec": nvec, "start": getattr(space, "start", np.zeros_like(nvec))}
    if "MultiBinary" in classes:
        return {"kind": "MultiBinary", "n": np.asarray(space.n).tolist()}
    if "Dict" in classes:
        return {"kind": "Dict", "items": [[key, space_snapshot(child)] for key, child in space.spaces.items()]}
    if "Tuple" in classes:
        return {"kind": "Tuple", "items": [space_snapshot(child) for child in space.spaces]}
    raise InputError(f"{type(space).__name__} is not a space that ppo knows. Use those of gymnasium.spaces.")


def space_from_snapshot(snapshot: Snapshot) -> Space[Any]:
    """The Gymnasium space for what `space_snapshot` returned."""
    match snapshot["kind"]:
        case "Box":
            return _rebuild_box(snapshot)
        case "Discrete":
            return spaces.Discrete(snapshot["n"], start=snapshot["start"], dtype=snapshot["dtype"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(snapshot["nvec"], dtype=snapshot["nvec"].dtype, start=snapshot["start"])
        case "MultiBinary":
            return spaces.MultiBinary(snapshot["n"])
        case "Dict":
            # Gymnasium would sort the keys of a plain dict.
            return spaces.Dict(OrderedDict((key, space_from_snapshot(child)) for key, child in snapshot["items"]))
        case "Tuple":
            return spaces.Tuple(space_from_snapshot(child) for child in snapshot["items"])
    raise ValueError(f"unknown space {snapshot['kind']}")


def modernised(space: Any) -> Space[Any]:
    """One of the old Gym's spaces as Gymnasium's. One of Gymnasium's is returned as it is.

    A part that ppo cannot use becomes an empty space of the same name, and is not refused yet: a wrapper may drop it.
    """
    if isinstance(space, Space):
        return space
    classes = _class_names(space)
    if "Dict" in classes:
        return spaces.Dict(OrderedDict((key, modernised(child)) for key, child in space.spaces.items()))
    if "Tuple" in classes:
        return spaces.Tuple(modernised(child) for child in space.spaces)
    if "Space" in classes and classes.isdisjoint(_LEAF_CLASSES):
        namesake = type(type(space).__name__, (Space,), {})
        return namesake()
    return space_from_snapshot(space_snapshot(space))


def _class_names(space: Any) -> set[str]:
    """The names of a space's class and of its bases. Gymnasium and the old Gym share these names, but no classes."""
    return {cls.__name__ for cls in type(space).__mro__}


def _describe_box(box: Any) -> Snapshot:
    """A Box of Gymnasium's or of the old Gym's as plain data."""
    dtype = getattr(box, "dtype", np.float32)
    snapshot: Snapshot = {"kind": "Box", "low": np.asarray(box.low, dtype), "high": np.asarray(box.high, dtype)}
    if np.issubdtype(np.dtype(dtype), np.integer):
        # Integers cannot hold an infinite bound, so the space's own flags say where there is one.
        for name in _BOUND_FLAGS:
            is_bounded = np.asarray(getattr(box, name, True))
            if not is_bounded.all():
                snapshot[name] = is_bounded.astype(np.uint8)
    return snapshot


def _rebuild_box(snapshot: Snapshot) -> spaces.Box:
    """The Box for what `_describe_box` returned."""
    box = spaces.Box(snapshot["low"], snapshot["high"], dtype=snapshot["low"].dtype)
    for name in _BOUND_FLAGS:
        if name in snapshot:
            setattr(box, name, snapshot[name].astype(bool))
    return box

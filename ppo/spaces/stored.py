"""A space as plain data, for a file or another process, and as Gymnasium's own class again."""

from collections import OrderedDict
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ppo.base import InputError, Snapshot

_FLAGS = ("bounded_below", "bounded_above")


def describe(space: Any) -> Snapshot:
    """A space as data. It goes by class names, so the old Gym's spaces work too."""
    kinds = {cls.__name__ for cls in type(space).__mro__}
    if "Box" in kinds:
        dtype = getattr(space, "dtype", np.float32)
        box = {"kind": "Box", "low": np.asarray(space.low, dtype), "high": np.asarray(space.high, dtype)}
        # Integers cannot hold an infinite bound, so the space's own flags say where there is one.
        flags = {name: np.asarray(getattr(space, name, True)) for name in _FLAGS if np.dtype(dtype).kind in "iu"}
        return box | {name: flag.astype(np.uint8) for name, flag in flags.items() if not flag.all()}
    if "Discrete" in kinds:
        dtype = np.dtype(getattr(space, "dtype", np.int64)).name
        return {"kind": "Discrete", "n": int(space.n), "start": int(getattr(space, "start", 0)), "dtype": dtype}
    if "MultiDiscrete" in kinds:
        nvec = np.asarray(space.nvec)
        return {"kind": "MultiDiscrete", "nvec": nvec, "start": getattr(space, "start", 0 * nvec)}
    if "MultiBinary" in kinds:
        return {"kind": "MultiBinary", "n": np.asarray(space.n).tolist()}
    if "Dict" in kinds:
        return {"kind": "Dict", "items": [[key, describe(child)] for key, child in space.spaces.items()]}
    if "Tuple" in kinds:
        return {"kind": "Tuple", "items": [describe(child) for child in space.spaces]}
    raise InputError(f"{type(space).__name__} is not a space that ppo knows. Use those of gymnasium.spaces.")


def rebuild(snapshot: Snapshot) -> Space[Any]:
    match snapshot["kind"]:
        case "Box":
            box = spaces.Box(snapshot["low"], snapshot["high"], dtype=snapshot["low"].dtype)
            vars(box).update({name: snapshot[name].astype(bool) for name in _FLAGS if name in snapshot})
            return box
        case "Discrete":
            return spaces.Discrete(snapshot["n"], start=snapshot["start"], dtype=snapshot["dtype"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(snapshot["nvec"], snapshot["nvec"].dtype, start=snapshot["start"])
        case "MultiBinary":
            return spaces.MultiBinary(snapshot["n"])
        case "Dict":
            return spaces.Dict(OrderedDict((key, rebuild(child)) for key, child in snapshot["items"]))
        case "Tuple":
            return spaces.Tuple(map(rebuild, snapshot["items"]))
    raise ValueError(f"unknown space {snapshot['kind']}")


def modernised(space: Any) -> Space[Any]:
    """One of the old Gym's spaces as Gymnasium's. A part that ppo cannot use is kept, since a wrapper may drop it."""
    if isinstance(space, Space):
        return space
    kinds = {cls.__name__ for cls in type(space).__mro__}
    if "Dict" in kinds:
        return spaces.Dict(OrderedDict((key, modernised(child)) for key, child in space.spaces.items()))
    if "Tuple" in kinds:
        return spaces.Tuple(map(modernised, space.spaces))
    if "Space" in kinds and not kinds & {"Box", "Discrete", "MultiDiscrete", "MultiBinary"}:
        return type(type(space).__name__, (Space,), {})()
    return rebuild(describe(space))

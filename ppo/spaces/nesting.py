"""The parts of `Dict` and `Tuple` spaces, and of their members."""

from collections.abc import Collection, Iterator
from functools import reduce
from operator import getitem
from typing import Any

from gymnasium import Space, spaces

from ppo.base import InputError

Keys = tuple[str | int, ...]
"""What leads from a whole to one of its parts. Empty if the whole has no parts."""


def leaves_of(space: Space[Any], whole: str = "observation", keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """The spaces within Dicts and Tuples, each with the keys that lead to it."""
    if isinstance(space, spaces.Dict):
        for key, child in space.items():
            yield from leaves_of(child, whole, (*keys, key))
    elif isinstance(space, spaces.Tuple):
        for index, child in enumerate(space.spaces):
            yield from leaves_of(child, whole, (*keys, index))
    elif isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        yield keys, space
    else:
        raise InputError(
            f"{name_of(whole, keys)} is a {type(space).__name__} space. Use Box, Discrete, MultiDiscrete, "
            "MultiBinary, or Dict and Tuple of those."
            + " To leave it out, list the other keys in WRAPPERS: [{FilterObservation: {filter_keys: [...]}}]."
            * (whole == "observation" and bool(keys))
        )


def is_under(keys: Keys, names: Collection[str]) -> bool:
    """Whether a part lies under one of these outermost keys."""
    return bool(keys) and str(keys[0]) in names


def part_of(value: Any, keys: Keys) -> Any:
    return reduce(getitem, keys, value)


def assembled(space: Space[Any], parts: Iterator[Any]) -> Any:
    """A member of the space, from its parts in the order of `leaves_of`."""
    if isinstance(space, spaces.Dict):
        return {key: assembled(child, parts) for key, child in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(assembled(child, parts) for child in space.spaces)
    return next(parts)


def name_of(whole: str, keys: Keys) -> str:
    return whole + "".join(f"[{key!r}]" for key in keys)

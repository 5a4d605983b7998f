"""The parts of `Dict` and `Tuple` spaces, and of their members.

A leaf is a space that has no parts: a Box, Discrete, MultiDiscrete or MultiBinary.
"""

from collections import OrderedDict
from collections.abc import Collection, Iterator
from typing import Any

from gymnasium import Space, spaces

from ppo.base import InputError

Keys = tuple[str | int, ...]
"""The Dict keys and Tuple indices that lead from a whole to one of its parts. Empty if the whole has no parts."""

Leaf = Any
"""A Box, Discrete, MultiDiscrete or MultiBinary space. Each has attributes of its own, so no one type describes all."""


def leaves_of(space: Space[Any], whole: str = "observation", keys: Keys = ()) -> Iterator[tuple[Keys, Leaf]]:
    """Each leaf within a space's Dicts and Tuples, in order, with the keys that lead to it.

    Raises `InputError` at any other kind of space. Its message calls the outermost space `whole`. `keys` lead from the
    outermost space to this one.
    """
    if isinstance(space, spaces.Dict):
        for key, child in space.items():
            yield from leaves_of(child, whole, (*keys, key))
    elif isinstance(space, spaces.Tuple):
        for index, child in enumerate(space.spaces):
            yield from leaves_of(child, whole, (*keys, index))
    elif isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        yield keys, space
    else:
        message = (
            f"{name_of(whole, keys)} is a {type(space).__name__} space. Use Box, Discrete, MultiDiscrete, "
            "MultiBinary, or Dict and Tuple of those."
        )
        if whole == "observation" and keys:
            message += " To leave it out, list the other keys in WRAPPERS: [{FilterObservation: {filter_keys: [...]}}]."
        raise InputError(message)


def is_under(keys: Keys, names: Collection[str]) -> bool:
    """Whether the part that `keys` lead to lies under one of these outermost keys."""
    return bool(keys) and str(keys[0]) in names


def part_of(value: Any, keys: Keys) -> Any:
    """The part of an observation or action that `keys` lead to: `value["arm"][0]` for `("arm", 0)`."""
    for key in keys:
        value = value[key]
    return value


def assembled(space: Space[Any], parts: Iterator[Any]) -> Any:
    """A member of a space, with its dicts and tuples, from one value for each leaf in the order of `leaves_of`."""
    if isinstance(space, spaces.Dict):
        return {key: assembled(child, parts) for key, child in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(assembled(child, parts) for child in space.spaces)
    return next(parts)


def name_of(whole: str, keys: Keys) -> str:
    """A part's name for a message, as Python would index it: `observation['arm'][0]`."""
    return whole + "".join(f"[{key!r}]" for key in keys)


def reordered(space: Space[Any], example: Space[Any]) -> Space[Any]:
    """A space with the keys of each of its Dicts in the order that the `example` has. Keys that it lacks come last."""
    if isinstance(space, spaces.Dict) and isinstance(example, spaces.Dict):
        children = OrderedDict()
        for key in example:
            if key in space.spaces:
                children[key] = reordered(space[key], example[key])
        for key in space:
            if key not in example.spaces:
                children[key] = space[key]
        return spaces.Dict(children)
    if isinstance(space, spaces.Tuple) and isinstance(example, spaces.Tuple) and len(space) == len(example):
        return spaces.Tuple(map(reordered, space.spaces, example.spaces))
    return space


def summary_of(space: Space[Any]) -> str:
    """A space in a few words, without any Box's bounds or dtype: `Dict(arm: Box(7), grip: Discrete(2))`."""
    if isinstance(space, spaces.Box):
        sides = [str(side) for side in space.shape]
        return f"Box({', '.join(sides)})"
    if isinstance(space, spaces.Dict):
        children = [f"{key}: {summary_of(child)}" for key, child in space.items()]
        return f"Dict({', '.join(children)})"
    if isinstance(space, spaces.Tuple):
        children = [summary_of(child) for child in space.spaces]
        return f"Tuple({', '.join(children)})"
    return str(space)

"""Change some entries of a key that holds names with values, and keep the others."""

from collections.abc import Mapping, Sequence
from typing import Any

from ppo.base import InputError
from ppo.config.values import shown

MAX_DEPTH = 32


def overlaid(under: Any, over: Any) -> Any:
    """`over`, with the entries of `under` that it lacks, at any depth."""
    if not (isinstance(under, Mapping) and isinstance(over, Mapping)):
        return over
    return {**under, **{name: overlaid(under.get(name), entry) for name, entry in over.items()}}


def with_entry(tree: Any, path: Sequence[str], value: Any, place: str) -> Any:
    """A copy of the tree, whose name is `place`, with this value at the end of the path."""
    if not path:
        return value
    if len(path) > MAX_DEPTH or not all(path):
        raise InputError(f"{place} needs 1 to {MAX_DEPTH} names after it, each behind one dot.")
    if tree is not None and not isinstance(tree, Mapping):
        raise InputError(f"{place} is {shown(tree)}, which has no entry {path[0]}. Set {place} as a whole.")
    tree = tree or {}
    return {**tree, path[0]: with_entry(tree.get(path[0]), path[1:], value, f"{place}.{path[0]}")}


def flattened(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Each innermost entry under its dotted name."""
    flat: dict[str, Any] = {}
    for name, entry in tree.items():
        flat |= flattened(entry, f"{prefix}{name}.") if isinstance(entry, Mapping) else {prefix + name: entry}
    return flat

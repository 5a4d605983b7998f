"""The entries of a key that holds names with values, such as `ENV_KWARGS`: change some, and keep the others."""

from collections.abc import Mapping, Sequence
from typing import Any

from ppo.base import InputError
from ppo.config.spelling import shown
from ppo.config.trees import MAX_DEPTH


def overlaid(under: Any, over: Any) -> Any:
    """`over`, with the entries of `under` that it lacks, at any depth. Unless both are mappings, it is just `over`."""
    if not (isinstance(under, Mapping) and isinstance(over, Mapping)):
        return over
    merged = dict(under)
    for name, entry in over.items():
        merged[name] = overlaid(under.get(name), entry)
    return merged


def with_entry(tree: Any, path: Sequence[str], value: Any, place: str) -> Any:
    """A copy of nested dicts, with `value` at the end of a path of names. With an empty path, it is just `value`.

    Dicts that are missing along the path are made. `place` is the tree's own name, for errors.
    """
    if not path:
        return value
    if len(path) > MAX_DEPTH or "" in path:
        raise InputError(f"{place} needs 1 to {MAX_DEPTH} names after it, each behind one dot.")
    name = path[0]
    if tree is not None and not isinstance(tree, Mapping):
        raise InputError(f"{place} is {shown(tree)}, which has no entry {name}. Set {place} as a whole.")
    copy = dict(tree or {})
    copy[name] = with_entry(copy.get(name), path[1:], value, place=f"{place}.{name}")
    return copy


def flattened(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Each innermost entry of nested dicts under its dotted name: `{"a.b": 1}` for `{"a": {"b": 1}}`."""
    flat: dict[str, Any] = {}
    for name, entry in tree.items():
        if isinstance(entry, Mapping):
            flat |= flattened(entry, prefix=f"{prefix}{name}.")
        else:
            flat[prefix + name] = entry
    return flat

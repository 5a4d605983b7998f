"""What every parsed params file must keep to, whatever its format: a bounded size, and no key twice."""

from collections.abc import Iterable
from typing import Any

MAX_DEPTH = 32
MAX_VALUES = 100_000

TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"
TOO_MANY_VALUES = f"holds more than {MAX_VALUES:,} values"


def check_size(tree: Any) -> None:
    """Raise `ValueError` if nested dicts and lists are too deep, or have too many values at one depth."""
    level = [tree]
    for _ in range(MAX_DEPTH + 1):
        level = _children(level)
        if len(level) > MAX_VALUES:
            raise ValueError(TOO_MANY_VALUES)
    if level:
        raise ValueError(TOO_DEEP)


def _children(nodes: list[Any]) -> list[Any]:
    """The values that lie directly in those of the nodes that are dicts or lists."""
    children: list[Any] = []
    for node in nodes:
        if isinstance(node, dict):
            children.extend(node.values())
        elif isinstance(node, list | tuple):
            children.extend(node)
    return children


def unique_dict(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A dict of (key, value) pairs. Raises `ValueError` if a key comes twice, where `dict` would keep the last."""
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"{key} is given twice. Keep one")
        mapping[key] = value
    return mapping

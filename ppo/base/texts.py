"""The texts within nested params, any of which may name a file or some code."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any


def texts_in(tree: Any) -> Iterator[str]:
    """Each text in nested dicts and lists, be it a name or a value."""
    if isinstance(tree, str):
        yield tree
    elif isinstance(tree, Mapping):
        yield from texts_in([*tree, *tree.values()])
    elif isinstance(tree, list | tuple):
        for entry in tree:
            yield from texts_in(entry)


def with_texts(tree: Any, change: Callable[[str], str]) -> Any:
    """A copy of the tree, with `change` applied to each of those texts."""
    if isinstance(tree, str):
        return change(tree)
    if isinstance(tree, Mapping):
        return {with_texts(name, change): with_texts(entry, change) for name, entry in tree.items()}
    if isinstance(tree, list | tuple):
        return [with_texts(entry, change) for entry in tree]
    return tree


def split_file_name(text: str) -> tuple[str, str]:
    """`file.py:name` as `file.py` and `:name`. Any other text is all file."""
    file, colon, name = text.rpartition(":")
    return (file, colon + name) if file.lower().endswith(".py") else (text, "")

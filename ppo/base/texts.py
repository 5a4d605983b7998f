"""The texts within nested params, any of which may name a file or some code."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import PureWindowsPath
from typing import Any


def texts_in(tree: Any) -> Iterator[str]:
    """Each string in nested dicts and lists. A dict's keys count too, and come before its values."""
    if isinstance(tree, str):
        yield tree
    elif isinstance(tree, Mapping):
        yield from texts_in(list(tree.keys()))
        yield from texts_in(list(tree.values()))
    elif isinstance(tree, list | tuple):
        for entry in tree:
            yield from texts_in(entry)


def with_texts(tree: Any, change: Callable[[str], str]) -> Any:
    """A copy of nested dicts and lists, with `change` applied to each string, keys included. Tuples become lists."""
    if isinstance(tree, str):
        return change(tree)
    if isinstance(tree, Mapping):
        return {with_texts(name, change): with_texts(entry, change) for name, entry in tree.items()}
    if isinstance(tree, list | tuple):
        return [with_texts(entry, change) for entry in tree]
    return tree


def split_file_name(text: str) -> tuple[str, str]:
    """Split `file.py:name` into `file.py` and `:name`. Any other text gives itself and an empty string."""
    file, colon, name = text.rpartition(":")
    if file.lower().endswith(".py"):
        return file, colon + name
    return text, ""


def without_folders(params: Any) -> Any:
    """The params with only the name of each file in them, so that a task which has been moved is still the same."""

    def shortened(text: str) -> str:
        file, member = split_file_name(text)
        path = PureWindowsPath(file)  # It reads both kinds of slash.
        return path.name + member if path.root else text

    return with_texts(params, shortened)

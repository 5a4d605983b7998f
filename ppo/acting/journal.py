"""The changes made to the environments between iterations, so that a replay can repeat them in their places."""

import copy
import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ppo.base import InputError, Snapshot
from ppo.envs import Change

BEFORE_ALL = -1
"""The time of a change that was made before the environments' first reset."""
MAX_DEPTH = 32


class Entry(NamedTuple):
    time: int
    """How many steps each environment had taken."""
    change: Change


class Journal:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.now = 0
        self.calls_made = 0
        """How many of the calls an environment object has had. Unlike a copy, it outlives a session."""
        self.is_used = False
        """Whether the user has reached for the environments, so that they must be the real ones."""

    def add(self, change: Change, is_started: bool) -> None:
        self.entries = [
            *self.entries,
            Entry(self.now if is_started else BEFORE_ALL, change),
        ]  # A thread may be reading.
        self.calls_made += change.kind == "call"

    def set_at_reset(self, values: Mapping[str, Any], is_started: bool) -> None:
        """Add those that are new. An attribute that is not among them is left alone from now on."""
        self.entries = [one for one in self.entries if one.change.kind != "set at reset" or one.change.name in values]
        before = {change.name: change.value for _, change in self.entries if change.kind == "set at reset"}
        for name, value in values.items():
            if name not in before or before[name] != value:
                self.add(Change("set at reset", name, value), is_started)

    def for_object(self) -> "Journal":
        """Without the calls that an environment object has had. It is taken to get the others now."""
        rest, calls = copy.copy(self), itertools.count(1)
        rest.entries = [one for one in self.entries if one.change.kind != "call" or next(calls) > self.calls_made]
        self.calls_made = next(calls) - 1
        return rest

    def advance(self, steps: int, longest_episode: int) -> None:
        """Also forget each value that was replaced before any episode now in progress began, and that no call read."""
        self.now += steps
        kept, replaced = [], set[tuple[str, str]]()
        for entry in reversed(self.entries):
            kind, name, _ = entry.change
            if kind == "call":
                replaced = {key for key in replaced if key[0] == "set at reset"}
            elif (kind, name) in replaced:
                continue
            elif entry.time < self.now - longest_episode:
                replaced.add((kind, name))
            kept.append(entry)
        self.entries = kept[::-1]

    def snapshot(self) -> Snapshot:
        entries = [[time, kind, name, storable(value)] for time, (kind, name, value) in self.entries]
        return {"entries": entries, "now": self.now, "is_used": self.is_used}

    def restore(self, snapshot: Snapshot) -> None:
        self.entries = [
            Entry(time, Change(kind, name, _rebuilt(value))) for time, kind, name, value in snapshot["entries"]
        ]
        self.now, self.is_used = snapshot["now"], snapshot["is_used"]


def storable(value: Any, depth: int = 0) -> Any:
    """In a form that a checkpoint gives back unchanged. Raises `InputError` if there is none."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufU":
        return value if isinstance(value, np.ndarray) else {"scalar": np.asarray(value)}
    if depth < MAX_DEPTH and isinstance(value, Mapping):
        return {"dict": [[storable(part, depth + 1) for part in item] for item in value.items()]}
    if depth < MAX_DEPTH and type(value) in (list, tuple):
        return {type(value).__name__: [storable(part, depth + 1) for part in value]}
    raise InputError(
        f"a {type(value).__name__} cannot be kept in a checkpoint, so a resume would lose it. Give the environments "
        f"numbers, text, arrays, or lists and dicts of those, at most {MAX_DEPTH} deep."
    )


def _rebuilt(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    ((kind, content),) = stored.items()
    if kind == "dict":
        return {_rebuilt(key): _rebuilt(part) for key, part in content}
    return content[()] if kind == "scalar" else (tuple if kind == "tuple" else list)(map(_rebuilt, content))

"""The changes made to the environments between iterations, so that a replay can repeat them in their places."""

import copy
import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

from ppo.base import Snapshot
from ppo.base.storable import rebuilt, storable
from ppo.envs import Change

BEFORE_ALL = -1
"""The time of a change that was made before the environments' first reset."""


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
            Entry(time, Change(kind, name, rebuilt(value))) for time, kind, name, value in snapshot["entries"]
        ]
        self.now, self.is_used = snapshot["now"], snapshot["is_used"]

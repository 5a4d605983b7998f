"""The changes made to the environments between iterations, so that a replay can repeat them in their places.

A replay plays an episode again from its seed and actions, after a resume or in a new worker. A change calls a method
("call") or sets an attribute: at once ("set", "set each") or, for the curriculum, at each environment's next reset
("set at reset"). A lent environment is the one object that the caller made, so no copy of it can be made.
"""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

from ppo.base import Snapshot
from ppo.base.storable import rebuilt, storable
from ppo.envs import Change

BEFORE_ALL = -1
"""The time of a change that was made before the environments' first reset."""


class Entry(NamedTuple):
    """One change, and when it was made."""

    time: int
    """How many steps each environment had taken."""
    change: Change


class Journal:
    """What `agent.envs` and the curriculum have done to the environments, as far as a replay may still need it."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        """Oldest first. The list is replaced and never changed, since another thread may be reading it."""
        self.now = 0
        """How many steps each environment has taken."""
        self.calls_made = 0
        """How many of the calls a lent environment object has had. Unlike a copy, it outlives a call of `train`."""
        self.is_used = False
        """Whether `agent.envs` has been used. The run must then step the real environments, and no faster stand-in."""

    def add(self, change: Change, is_started: bool) -> None:
        """Note a change that has just been made. `is_started` says whether the run has collected anything yet."""
        time = self.now if is_started else BEFORE_ALL
        self.entries = [*self.entries, Entry(time, change)]
        if change.kind == "call":
            self.calls_made += 1

    def set_at_reset(self, values: Mapping[str, Any], is_started: bool) -> None:
        """Note those of the curriculum's values that are new. An attribute that is not among them is forgotten."""
        self.entries = [
            entry for entry in self.entries if entry.change.kind != "set at reset" or entry.change.name in values
        ]
        latest = {change.name: change.value for _, change in self.entries if change.kind == "set at reset"}
        for name, value in values.items():
            if name not in latest or latest[name] != value:
                self.add(Change("set at reset", name, value), is_started)

    def for_object(self) -> "Journal":
        """A copy of the journal for a lent object, without the calls that the object has had already.

        The caller must carry out what is returned, because all the calls count as made from here on.
        """
        remaining = copy.copy(self)
        remaining.entries = []
        calls = 0
        for entry in self.entries:
            if entry.change.kind == "call":
                calls += 1
                if calls <= self.calls_made:
                    continue
            remaining.entries.append(entry)
        self.calls_made = calls
        return remaining

    def advance(self, steps: int, longest_episode: int) -> None:
        """Move the time on by a rollout's steps, and forget the values that no replay can need.

        Those were replaced before the `longest_episode` in progress began, and no call in between could read them.
        """
        self.now += steps
        kept = []
        replaced: set[tuple[str, str]] = set()  # The kind and name of each change that a later one makes needless.
        for entry in reversed(self.entries):
            kind, name, _ = entry.change
            if kind == "call":
                # The call may have read what the user set before it, so those values are needed again.
                replaced = {key for key in replaced if key[0] == "set at reset"}
            elif (kind, name) in replaced:
                continue
            elif entry.time < self.now - longest_episode:
                replaced.add((kind, name))
            kept.append(entry)
        self.entries = kept[::-1]

    def snapshot(self) -> Snapshot:
        entries = [[time, change.kind, change.name, storable(change.value)] for time, change in self.entries]
        return {"entries": entries, "now": self.now, "is_used": self.is_used}

    def restore(self, snapshot: Snapshot) -> None:
        self.entries = [
            Entry(time, Change(kind, name, rebuilt(value))) for time, kind, name, value in snapshot["entries"]
        ]
        self.now = snapshot["now"]
        self.is_used = snapshot["is_used"]

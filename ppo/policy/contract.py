"""What a policy depends on, beside its spaces. It is recorded in training, and never worked out again."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ppo.base import Array, InputError, Snapshot
from ppo.spaces import Spaces

NAMED_LISTS = ("joints", "observation")
"""The entries of a controller that name what the policy moves and what it sees."""
RATE_ENTRIES = ("rate", "dt")


@dataclass(frozen=True)
class Rescaling:
    """What wrappers make of a Box action: `clip(scale * action + offset, low, high)`."""

    scale: Array
    offset: Array
    low: Array
    high: Array

    def then(self, inner: "Rescaling") -> "Rescaling":
        """This one followed by another, whose scale is positive."""
        return Rescaling(
            scale=inner.scale * self.scale,
            offset=inner.scale * self.offset + inner.offset,
            low=inner.of(self.low),
            high=inner.of(self.high),
        )

    def of(self, action: Array) -> Array:
        return np.clip(self.scale * action + self.offset, self.low, self.high)


@dataclass(frozen=True)
class Wrapping:
    """What lies between a policy and the environment itself."""

    hold: int = 1
    """For how many of the environment's steps each action is held."""
    rescaling: Rescaling | None = None
    converters: list[str] = field(default_factory=list)
    """The wrappers that change actions in another way."""
    unknown: list[str] = field(default_factory=list)
    """The wrappers that step the environment themselves. Only a trial shows whether they change actions."""
    observers: list[str] = field(default_factory=list)
    """The wrappers that change observations."""


@dataclass(frozen=True)
class Contract:
    wrapping: Wrapping = field(default_factory=Wrapping)
    controller: dict[str, Any] | None = None
    """What the task's `ppo_controller` said, without its `arguments`."""
    arguments: dict[str, Any] = field(default_factory=dict)
    """The `ENV_KWARGS` that give the task this controller again, whatever its files say by then."""
    made_of: dict[str, Any] = field(default_factory=dict)
    """The environment's class or id, its wrappers and its arguments, as far as an object shows them."""
    longest_episode: int = 0
    """The steps of the longest episode that training saw end."""

    @property
    def orders(self) -> dict[str, Any]:
        """The `arguments` that only put named parts in order."""
        return {name: value for name, value in self.arguments.items() if _names_of(value)}

    def seen_by(self, spaces: Spaces) -> "Contract":
        """With only those of the controller's observations that the actor gets, each at its place in the actor's input.

        An entry says with `part` which key of a Dict observation it lies in.
        """
        entries = (self.controller or {}).get("observation")
        has_parts = _names_of(entries) and all(isinstance(entry, dict) and "part" in entry for entry in entries or ())
        if not (self.controller and has_parts):
            return self
        starts = {str(keys[0]): columns.start for keys, _, columns in spaces.for_actor.observations.leaves if keys}
        seen = []
        for entry in self.controller["observation"]:
            if entry["part"] in starts or (not starts and entry["part"] not in spaces.critic_only):
                placed = entry | {"start": entry["start"] + starts.get(entry["part"], 0)}
                seen.append({name: value for name, value in placed.items() if name != "part"})
        return replace(self, controller=self.controller | {"observation": seen})

    def check_names(self, today: "Contract", task: str, entries: Sequence[str] = NAMED_LISTS) -> None:
        """Refuse a task that has other joints or observations than the policy, or has them in another order."""
        if self.controller is None or today.controller is None:
            return
        for entry, value in self.controller.items():
            trained = _names_of(value)
            met = _names_of(today.controller.get(entry))
            is_reordered = sorted(trained) == sorted(met)
            if trained != met and (is_reordered or entry in entries):
                raise InputError(f'in {task}, the names under "{entry}" {_difference(trained, met)}.')

    def changed_settings(self, today: "Contract") -> list[str]:
        """The names of the `arguments`, and of the rate, that the task has other values for today."""
        trained = self.arguments | _rate_of(self.controller)
        met = today.arguments | _rate_of(today.controller)
        return [name for name in trained if name in met and not _are_close(trained[name], met[name])]

    def snapshot(self) -> Snapshot:
        """What comes from the user's code is kept as JSON text, so that none of its keys can be taken for ours."""
        rescaling = self.wrapping.rescaling
        wrapping = vars(self.wrapping) | {"rescaling": dict(vars(rescaling)) if rescaling else None}
        task = {"controller": self.controller, "arguments": self.arguments, "made_of": self.made_of}
        return {"wrapping": wrapping, "task": json.dumps(task), "longest_episode": self.longest_episode}

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "Contract":
        wrapping = Wrapping(**snapshot["wrapping"] | {"rescaling": None})
        if snapshot["wrapping"]["rescaling"]:
            wrapping = replace(wrapping, rescaling=Rescaling(**snapshot["wrapping"]["rescaling"]))
        return cls(wrapping, **json.loads(snapshot["task"]), longest_episode=int(snapshot["longest_episode"]))


def _names_of(value: Any) -> list[str]:
    """The names in a list of texts, or of dicts that have a name. Anything else has none."""
    if not isinstance(value, list):
        return []
    names = [item.get("name") if isinstance(item, dict) else item for item in value]
    return names if all(isinstance(name, str) for name in names) else []  # type: ignore[return-value]


def _difference(trained: list[str], met: list[str]) -> str:
    lacking = [name for name in trained if name not in met]
    added = [name for name in met if name not in trained]
    if not (lacking or added):
        return f"come in the order {', '.join(met)}, and the policy learned {', '.join(trained)}"
    faults = []
    if lacking:
        faults.append(f"lack {', '.join(lacking)}, which the policy learned with")
    if added:
        faults.append(f"have {', '.join(added)}, which the policy does not know")
    return ", and ".join(faults)


def _rate_of(controller: dict[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in (controller or {}).items() if name in RATE_ENTRIES}


def _are_close(one: Any, other: Any) -> bool:
    """Numbers that a task works out may differ in their last digits from one machine to the next."""
    if isinstance(one, dict) and isinstance(other, dict):
        return all(_are_close(one[name], other[name]) for name in one.keys() & other.keys())
    if isinstance(one, float) and isinstance(other, float):
        return bool(np.isclose(one, other, rtol=1e-6, atol=1e-9))
    return bool(one == other)

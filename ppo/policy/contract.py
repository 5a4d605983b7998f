"""What a policy depends on, beside its spaces. It is recorded in training, and never worked out again.

That record is the policy's contract. Its controller is the dict that a task may give through `ppo_controller()`, to say
how the policy is wired up: for a robot, its joints, observations, motors and rate.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from typing import Any

import numpy as np

from ppo.base import Array, InputError, Snapshot
from ppo.spaces import Spaces

NAMED_LISTS = ("joints", "observation")
"""The entries of a controller that name what the policy moves and what it sees."""
RATE_ENTRIES = ("rate", "dt")
"""The entries of a controller that say how often the policy acts."""

# Numbers that a task works out may differ by this much from one machine to the next, and still count as the same.
RELATIVE_TOLERANCE = 1e-6
ABSOLUTE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Rescaling:
    """What wrappers make of a Box action: `clip(scale * action + offset, low, high)`."""

    scale: Array
    offset: Array
    low: Array
    high: Array

    def then(self, inner: "Rescaling") -> "Rescaling":
        """The one rescaling that does what this one and then the `inner` one do. The inner scale must be positive."""
        return Rescaling(
            scale=inner.scale * self.scale,
            offset=inner.scale * self.offset + inner.offset,
            low=inner.of(self.low),
            high=inner.of(self.high),
        )

    def of(self, action: Array) -> Array:
        """The action that the wrappers pass on, when they are given this one."""
        return np.clip(self.scale * action + self.offset, self.low, self.high)


@dataclass(frozen=True)
class Wrapping:
    """What the wrappers between a policy and the environment itself do to actions and observations."""

    hold: int = 1
    """For how many of the environment's steps each action is held."""
    rescaling: Rescaling | None = None
    """How the wrappers scale and clip a Box action, if they do."""
    converters: list[str] = field(default_factory=list)
    """The names of the wrappers that change actions in another way."""
    unknown: list[str] = field(default_factory=list)
    """The names of the wrappers that step the environment themselves. Only a trial shows if they change actions."""
    observers: list[str] = field(default_factory=list)
    """The names of the wrappers that change observations."""

    def acts_like(self, other: "Wrapping") -> bool:
        """Whether both hold and convert actions alike, and change observations with the same wrappers."""
        if replace(self, rescaling=None) != replace(other, rescaling=None):
            return False
        if self.rescaling is None or other.rescaling is None:
            return self.rescaling is other.rescaling
        return bool(np.allclose(astuple(self.rescaling), astuple(other.rescaling)))

    def snapshot(self) -> Snapshot:
        """The wrapping as plain data, which `from_snapshot` takes."""
        return asdict(self)

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "Wrapping":
        """The wrapping that a snapshot holds."""
        entries = dict(snapshot)
        stored_rescaling = entries.pop("rescaling")
        rescaling = Rescaling(**stored_rescaling) if stored_rescaling else None
        return cls(rescaling=rescaling, **entries)


@dataclass(frozen=True)
class Contract:
    """What a policy depends on, beside its spaces: its task's wrappers, named joints and observations, and rate."""

    wrapping: Wrapping = field(default_factory=Wrapping)
    controller: dict[str, Any] | None = None
    """What the task's `ppo_controller` said, without its `arguments`."""
    arguments: dict[str, Any] = field(default_factory=dict)
    """The `ENV_KWARGS` that give the task this controller again, whatever its files say by then."""
    made_of: dict[str, Any] = field(default_factory=dict)
    """The environment's class or id, its wrappers and its arguments, as far as an object shows them."""
    longest_episode: int = 0
    """The steps of the longest episode that training saw end."""
    has_old_defaults: bool = False
    """Whether the task keeps the defaults of ppo 0.1, because the policy began with them."""

    @property
    def orders(self) -> dict[str, Any]:
        """The `arguments` that are lists of names, such as a robot's joints. They only put named parts in order."""
        return {name: value for name, value in self.arguments.items() if _names_of(value)}

    @property
    def is_of_a_robot(self) -> bool:
        """Whether the controller was described by one of the robots' tasks, and not by a task of the user's."""
        return self.controller is not None and {"held joints", "motor", "observation"} <= self.controller.keys()

    def seen_by(self, spaces: Spaces) -> "Contract":
        """A copy whose controller lists only the observations that the actor gets, at their places in its input.

        A task's own entry says with `part` which key of a Dict observation it lies in, and with `start` where in that
        part. The copy's entries have no `part`, and their `start` counts from the start of the actor's flat row.
        Unless every entry has a `part`, the contract is returned as it is.
        """
        if not self.controller or not _all_have_parts(self.controller.get("observation")):
            return self
        leaves = spaces.for_actor.observations.leaves
        start_of_part = {str(leaf.keys[0]): leaf.columns.start for leaf in leaves if leaf.keys}
        seen = []
        for entry in self.controller["observation"]:
            part = entry["part"]
            # An observation that is no Dict has no keys to go by. It then holds all that is not the critic's alone.
            is_seen = part in start_of_part if start_of_part else part not in spaces.critic_only
            if is_seen:
                placed = {name: value for name, value in entry.items() if name != "part"}
                placed["start"] = entry["start"] + start_of_part.get(part, 0)
                seen.append(placed)
        return replace(self, controller=self.controller | {"observation": seen})

    def check_names(self, today: "Contract", task: str, entries: Sequence[str] = NAMED_LISTS) -> None:
        """Raise `InputError` if the `task`, whose contract is `today`, has other joints or observations than this one.

        Under the controller's `entries`, the names must be the same and in the same order. Under any other entry they
        may differ, but the same names in another order are refused too.
        """
        if self.controller is None or today.controller is None:
            return
        for entry, value in self.controller.items():
            trained = _names_of(value)
            met = _names_of(today.controller.get(entry))
            if trained == met:
                continue
            is_reordered = sorted(trained) == sorted(met)
            if is_reordered or entry in entries:
                raise InputError(f'in {task}, the names under "{entry}" {_difference(trained, met)}.')

    def changed_settings(self, today: "Contract") -> list[str]:
        """The names of the `arguments`, and of the rate, that have other values in the contract of `today`."""
        trained = self._settings()
        met = today._settings()
        return [name for name in trained if name in met and not _are_close(trained[name], met[name])]

    def _settings(self) -> dict[str, Any]:
        """The `arguments`, together with the controller's entries about its rate."""
        controller = self.controller or {}
        rate = {name: value for name, value in controller.items() if name in RATE_ENTRIES}
        return self.arguments | rate

    def snapshot(self) -> Snapshot:
        """The contract as plain data, which `from_snapshot` takes.

        What comes from the user's code is kept as JSON text, so that none of its keys can be taken for ours.
        """
        task = {
            "controller": self.controller,
            "arguments": self.arguments,
            "made_of": self.made_of,
            "has_old_defaults": self.has_old_defaults,
        }
        return {"wrapping": self.wrapping.snapshot(), "task": json.dumps(task), "longest_episode": self.longest_episode}

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "Contract":
        """The contract that a snapshot holds."""
        wrapping = Wrapping.from_snapshot(snapshot["wrapping"])
        task_fields = json.loads(snapshot["task"])
        return cls(wrapping=wrapping, longest_episode=int(snapshot["longest_episode"]), **task_fields)


def needs_old_defaults(contract: Contract | None) -> bool:
    """Whether a policy with this contract learned with the defaults of ppo 0.1, whose policies have none."""
    return contract is None or contract.has_old_defaults


def _names_of(value: Any) -> list[str]:
    """The names in a list of strings, or of dicts that each have a "name". Any other value gives an empty list."""
    if not isinstance(value, list):
        return []
    names = []
    for item in value:
        name = item.get("name") if isinstance(item, dict) else item
        if not isinstance(name, str):
            return []
        names.append(name)
    return names


def _all_have_parts(entries: Any) -> bool:
    """Whether a controller's observations are a list of named dicts, each of which says which "part" it lies in."""
    if not _names_of(entries):
        return False
    return all(isinstance(entry, dict) and "part" in entry for entry in entries)


def _difference(trained: list[str], met: list[str]) -> str:
    """How the names that a policy `met` differ from those that it `trained` with, to follow "the names"."""
    lacking = [name for name in trained if name not in met]
    added = [name for name in met if name not in trained]
    if not lacking and not added:
        return f"come in the order {', '.join(met)}, and the policy learned {', '.join(trained)}"
    faults = []
    if lacking:
        faults.append(f"lack {', '.join(lacking)}, which the policy learned with")
    if added:
        faults.append(f"have {', '.join(added)}, which the policy does not know")
    return ", and ".join(faults)


def _are_close(one: Any, other: Any) -> bool:
    """Whether two settings are the same, but for a float's last digits. Dicts are compared on the keys in both."""
    if isinstance(one, dict) and isinstance(other, dict):
        shared_names = one.keys() & other.keys()
        return all(_are_close(one[name], other[name]) for name in shared_names)
    if isinstance(one, float) and isinstance(other, float):
        return bool(np.isclose(one, other, rtol=RELATIVE_TOLERANCE, atol=ABSOLUTE_TOLERANCE))
    return bool(one == other)

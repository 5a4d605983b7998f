"""What a task may offer the trainer, read in this one place. `docs/environments.md` describes each method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import EnvSpec

from ppo.base import loaded
from ppo.envs.bullet.connecting import Windows
from ppo.envs.finding.lookup import Maker, creator_of
from ppo.envs.finding.stock import STOCK_MODULES


@dataclass(frozen=True)
class Hooks:
    """Each is the method `ppo_` + its name, or None. Those of a class, and not of an object, can only be tested for."""

    params: Callable[[dict[str, Any]], Mapping[str, Any]] | None = None
    kwargs: Callable[[dict[str, Any], Path | None], dict[str, Any]] | None = None
    summary: Callable[[], dict[str, str]] | None = None
    check: Callable[[], dict[str, Any]] | None = None
    controller: Callable[[], dict[str, Any]] | None = None

    @classmethod
    def of(cls, holders: Sequence[Any]) -> "Hooks":
        """From an environment's layers, outermost first. Each hook is that of the first layer that has one."""
        found = {}
        for name in cls.__dataclass_fields__:
            holder = holder_with(f"ppo_{name}", holders)
            if holder is not None:
                found[name] = getattr(holder, f"ppo_{name}")
        return cls(**found)

    @classmethod
    def of_maker(cls, maker: Maker | None) -> "Hooks":
        """Before any environment is made. A function shows none: those of what it makes are found by probing."""
        return cls.of([] if maker is None else [class_or_function(maker)])


def class_or_function(maker: Maker) -> Any:
    """What is called to make the environment. This imports its module, with no window opening."""
    if not isinstance(maker, EnvSpec):
        return loaded(maker)
    if str(maker.entry_point).startswith(STOCK_MODULES):  # They have no hooks, and some take seconds to import.
        return None
    with Windows(is_allowed=False):
        return creator_of(maker)


def holder_with(name: str, layers: Sequence[Any]) -> Any:
    """The first layer with this member of its own. The old Gym's wrappers would pass on those of inner layers."""
    for layer in layers:
        if hasattr(type(layer), name) or name in getattr(layer, "__dict__", ()):
            return layer
        if isinstance(layer, type) and hasattr(layer, name):
            return layer
    return None

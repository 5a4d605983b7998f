"""Params as an ordered list of named layers. Where two give the same key, the later one wins."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ppo.base import InputError, Snapshot
from ppo.config import values
from ppo.config.entries import with_entry
from ppo.config.key import Is
from ppo.config.keys import KEYS, Config, by_field, fields_that, key_of, plain


class Kind(StrEnum):
    """What a layer is. A run's record holds these words."""

    DEFAULT = "default"
    SPACES = "spaces"
    """Defaults that follow from the task's spaces."""
    FOLLOWING = "following"
    """Defaults that follow from another key."""
    TASK = "task"
    """The task's own `ppo_params`."""
    GIVEN = "given"
    """The params file, `--set` or `Agent`'s arguments."""
    RESUME = "resume"
    """What the user changed on a resume."""
    KEPT = "kept"
    """What the user did not give, and has to stay as it is, such as a seed that was drawn."""
    PATHS = "paths"
    """The values of earlier layers, with their files' full paths. It is no source of its own."""
    WORKED_OUT = "worked out"
    """Arithmetic on the merged layers, such as the number of workers."""


USERS_KINDS = (Kind.GIVEN, Kind.RESUME)
DEFAULT_KINDS = (Kind.DEFAULT, Kind.SPACES, Kind.FOLLOWING)

# The kinds of one rank stay in the order in which their layers came about.
_RANKS = {
    Kind.DEFAULT: 0,
    Kind.SPACES: 1,
    Kind.FOLLOWING: 2,
    Kind.TASK: 3,
    Kind.GIVEN: 4,
    Kind.RESUME: 4,
    Kind.KEPT: 4,
    Kind.PATHS: 4,
    Kind.WORKED_OUT: 5,
}


@dataclass(frozen=True)
class Layer:
    """Some params, and where they came from."""

    kind: Kind
    source: str
    """In words, as `--explain` shows it."""
    params: dict[str, Any]
    """Checked values that JSON can hold, by field. A dotted name, such as `env_kwargs.g`, gives one entry."""

    @classmethod
    def of(cls, kind: Kind, source: str, params: Mapping[str, Any]) -> "Layer":
        """A layer of these params, however their keys are spelled. Raises `InputError` for a bad key or value."""
        checked = {name: _checked(name, value) for name, value in by_field(params).items()}
        return cls(kind, source, checked)

    @property
    def fields(self) -> set[str]:
        """The fields that it gives, whole or in part."""
        return {name.partition(".")[0] for name in self.params}

    def snapshot(self) -> Snapshot:
        params = {key_of(name): value for name, value in self.params.items()}
        return {"kind": self.kind.value, "source": self.source, "params": params}

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "Layer":
        return cls.of(Kind(snapshot["kind"]), str(snapshot["source"]), snapshot["params"])


class Merged:
    """The value of each field that some layers give, and the layer that it came from."""

    def __init__(self, layers: Iterable[Layer]) -> None:
        self.values: dict[str, Any] = {}
        self.origins: dict[str, Layer] = {}
        """By field, and by dotted name for an entry that was given on its own."""
        self._filled_by_spaces: dict[str, Layer] = {}
        self.layers = in_order(layers)
        for layer in self.layers:
            self._replace_budget(layer)
            for name in sorted(layer.params, key=lambda name: "." in name):
                self._set(name, layer)

    def config(self) -> Config:
        return Config(**self.values)

    def fields_from(self, kinds: Sequence[Kind]) -> set[str]:
        """The fields whose value came, whole or in part, from a layer of one of these kinds."""
        return {name.partition(".")[0] for name, layer in self.origins.items() if layer.kind in kinds}

    def _replace_budget(self, layer: Layer) -> None:
        """Either limit of a run's length replaces both earlier ones. Only a file and its `--set` add up."""
        budget = fields_that(Is.BUDGET)
        if layer.kind in (Kind.KEPT, Kind.WORKED_OUT) or not layer.fields.intersection(budget):
            return
        for field in budget:
            earlier = self.origins.get(field)
            if earlier is None or (earlier.kind is Kind.GIVEN and layer.kind is Kind.GIVEN):
                continue
            if self.values[field] is not None:
                self.values[field] = None
                self.origins[field] = Layer(Kind.FOLLOWING, f"replaced by the limit of {layer.source}", {})

    def _set(self, name: str, layer: Layer) -> None:
        field, *path = name.split(".")
        value = layer.params[name]
        if value is None and name in self._filled_by_spaces and layer.kind in (*USERS_KINDS, Kind.TASK):
            self._set(name, self._filled_by_spaces[name])  # Such a key cannot be null, so that asks for its default.
            return
        self.values[field] = with_entry(self.values.get(field), path, value, key_of(field))
        if layer.kind is Kind.PATHS:
            return
        if layer.kind in (Kind.SPACES, Kind.FOLLOWING) and Config.model_fields[field].default is None:
            self._filled_by_spaces[field] = layer
        for entry in list(self.origins):
            if entry.startswith(f"{name}."):
                del self.origins[entry]
        self.origins[name] = layer


def in_order(layers: Iterable[Layer]) -> list[Layer]:
    """The layers that hold anything, lowest first."""
    filled = [layer for layer in layers if layer.params]
    return sorted(filled, key=lambda layer: _RANKS[layer.kind])


def without(layers: Iterable[Layer], *kinds: Kind) -> list[Layer]:
    return [layer for layer in layers if layer.kind not in kinds]


def _checked(name: str, value: Any) -> Any:
    try:
        if "." in name:
            return values.arguments({name: plain(value)})[name]
        return plain(KEYS[name].read(value))
    except ValueError as error:
        raise InputError(f"{key_of(name)} {error}.") from None

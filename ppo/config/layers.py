"""Params as an ordered list of named layers. Where two give the same key, the later one wins.

A field is a key in lower case, such as `gamma`. A dotted name, such as `env_kwargs.g`, stands for one entry of a field
that holds a dict.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ppo.base import InputError, Snapshot
from ppo.config import values
from ppo.config.config import Config
from ppo.config.entries import with_entry
from ppo.config.key import Is
from ppo.config.keys import KEYS, as_json_value, earlier_values, fields_that
from ppo.config.names import by_field, key_of


class Kind(StrEnum):
    """The kinds of layer. A run's run_config.json holds these words."""

    DEFAULT = "default"
    """Each key's own default."""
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
"""The kinds of layer that the user wrote."""
DEFAULT_KINDS = (Kind.DEFAULT, Kind.SPACES, Kind.FOLLOWING)

# A higher rank wins. Layers of one rank stay in the order in which they came about.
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
    """Where the params came from, in the words that `--explain` shows."""
    params: dict[str, Any]
    """Checked values that JSON can hold, by field. A dotted name, such as `env_kwargs.g`, gives one entry."""

    @classmethod
    def of(cls, kind: Kind, source: str, params: Mapping[str, Any]) -> "Layer":
        """A layer of these params, however their keys are spelled. Raises `InputError` for a bad key or value."""
        checked = {name: _checked(name, value) for name, value in by_field(params).items()}
        return cls(kind, source, checked)

    @property
    def fields(self) -> set[str]:
        """The fields that this layer gives, whole or in part."""
        return {field_of(name) for name in self.params}

    def snapshot(self) -> Snapshot:
        """The layer as run_config.json holds it."""
        params = {key_of(name): value for name, value in self.params.items()}
        return {"kind": self.kind.value, "source": self.source, "params": params}

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "Layer":
        """The layer that `snapshot()` stored. Its values are checked again, since the file may have been edited.

        The layer of the keys' own defaults gains the `earlier` value of each key that did not exist then.
        """
        kind = Kind(snapshot["kind"])
        params = by_field(snapshot["params"])
        if kind is Kind.DEFAULT:
            params = earlier_values() | params
        return cls.of(kind=kind, source=str(snapshot["source"]), params=params)


class Merged:
    """The value of each field that some layers give, and the layer that it came from."""

    def __init__(self, layers: Iterable[Layer]) -> None:
        self.layers = in_order(layers)
        self.values: dict[str, Any] = {}
        """The value that won, by field."""
        self.origins: dict[str, Layer] = {}
        """The layer that won, by field, and by dotted name for an entry that was given on its own."""
        self._defaults_for_null: dict[str, Layer] = {}
        """The layer of defaults that has filled in a field whose own default is null, such as `log_std`."""

        for layer in self.layers:
            self._replace_budget(layer)
            whole_fields = [name for name in layer.params if "." not in name]
            single_entries = [name for name in layer.params if "." in name]
            # Entries come last, or a whole value in the same layer would replace them.
            for name in whole_fields + single_entries:
                self._take(name, layer)

    def config(self) -> Config:
        """The merged values as a `Config`. Raises `InputError` if they make none, as without an `ENV_ID`."""
        return Config(**self.values)

    def fields_given_by(self, kinds: Sequence[Kind]) -> set[str]:
        """The fields whose value came, whole or in part, from a layer of one of these kinds."""
        return {field_of(name) for name, layer in self.origins.items() if layer.kind in kinds}

    def _replace_budget(self, layer: Layer) -> None:
        """Clear both earlier limits of the run's length, if this layer gives either `TOTAL_STEPS` or `NUM_ITERATIONS`.

        The exception is a params file with its `--set`, whose limits both hold. A layer that is kept or worked out
        is nobody's choice of a length, so it clears nothing.
        """
        budget_fields = fields_that(Is.BUDGET)
        if layer.kind in (Kind.KEPT, Kind.WORKED_OUT) or layer.fields.isdisjoint(budget_fields):
            return
        for field in budget_fields:
            if self.values.get(field) is None:
                continue
            were_given_together = self.origins[field].kind is Kind.GIVEN and layer.kind is Kind.GIVEN
            if not were_given_together:
                self.values[field] = None
                self.origins[field] = Layer(Kind.FOLLOWING, f"replaced by the limit of {layer.source}", {})

    def _take(self, name: str, layer: Layer) -> None:
        """Put the layer's value for a field, or for a dotted name, over what the lower layers gave."""
        value = layer.params[name]
        is_chosen = layer.kind in USERS_KINDS or layer.kind is Kind.TASK
        if value is None and is_chosen and name in self._defaults_for_null:
            # This task needs a value for the key, so null asks for its default.
            self._take(name, self._defaults_for_null[name])
            return

        field, *path = name.split(".")
        self.values[field] = with_entry(self.values.get(field), path, value, place=key_of(field))
        if layer.kind in (Kind.SPACES, Kind.FOLLOWING) and Config.model_fields[field].default is None:
            self._defaults_for_null[field] = layer
        # A full path only spells out an earlier layer's value, so that layer stays the origin.
        if layer.kind is not Kind.PATHS:
            self._record_origin(name, layer)

    def _record_origin(self, name: str, layer: Layer) -> None:
        """Note that this layer gave `name`, and forget the origins of the entries in it, which it has replaced."""
        replaced_entries = [entry for entry in self.origins if entry.startswith(f"{name}.")]
        for entry in replaced_entries:
            del self.origins[entry]
        self.origins[name] = layer


def field_of(name: str) -> str:
    """The field that a name in a layer belongs to: `env_kwargs` for both `env_kwargs` and `env_kwargs.g`."""
    return name.partition(".")[0]


def in_order(layers: Iterable[Layer]) -> list[Layer]:
    """The layers that hold anything, lowest first."""
    filled = [layer for layer in layers if layer.params]
    return sorted(filled, key=lambda layer: _RANKS[layer.kind])


def without(layers: Iterable[Layer], *kinds: Kind) -> list[Layer]:
    """The layers that are of none of these kinds."""
    return [layer for layer in layers if layer.kind not in kinds]


def _checked(name: str, value: Any) -> Any:
    """The value of a field or a dotted name, checked and as JSON can hold it. Raises `InputError` if it is bad."""
    try:
        if "." in name:  # An entry has no type of its own. It is checked with its whole key, once that is merged.
            return values.arguments({name: as_json_value(value)})[name]
        return as_json_value(KEYS[name].read(value))
    except ValueError as error:
        raise InputError(f"{key_of(name)} {error}.") from None

"""The table of `ppo train --explain`: each key of a run, with its value and where that came from.

A layer is some params and where they came from, such as a file or the defaults. A field is a key's name in `Config`,
such as `env_kwargs`, and an entry is one value within it, such as `env_kwargs.g`.
"""

import json
from collections.abc import Sequence

from ppo.config import Config, key_of
from ppo.config.keys import as_json_value
from ppo.config.layers import Layer, Merged
from ppo.reporting.tables import as_table

WIDEST_VALUE = 30
"""The most characters that a column is padded to. A longer value is written whole, and pushes only its own row out."""


def explanation(config: Config, layers: Sequence[Layer]) -> str:
    """The `explained_params` as a table."""
    return as_table(explained_params(config, layers), widest=WIDEST_VALUE)


def explained_params(config: Config, layers: Sequence[Layer]) -> list[dict[str, str]]:
    """A row for each key. Where a key's entries came from several layers, each entry has a row of its own."""
    # The layer that won, for each field and for each entry that was given on its own.
    origins = Merged(layers).origins
    rows = []
    for field, value in config:
        entry_names = [name for name in origins if name.startswith(f"{field}.")]
        # A field that began as {} holds nothing but those entries, so a row of its own would only repeat them.
        starts_empty = origins[field].params.get(field) == {}
        is_told_by_its_entries = starts_empty and bool(entry_names)
        if not is_told_by_its_entries:
            rows.append(_row(field, as_json_value(value, is_brief=True), origins[field]))
        for name in entry_names:
            keys_within_field = name.split(".")[1:]
            entry = _look_up(as_json_value(value), keys_within_field)
            rows.append(_row(name, entry, origins[name]))
    return rows


def _look_up(tree: object, keys: Sequence[str]) -> object:
    """Follow keys down through nested dicts. Returns None if they lead nowhere."""
    for key in keys:
        if not isinstance(tree, dict):
            return None
        tree = tree.get(key)
    return tree


def _row(name: str, value: object, origin: Layer) -> dict[str, str]:
    """The table's row for a field, or for a dotted entry within one."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return {"Key": key_of(name), "Value": text, "From": origin.source}

"""Each key of a run, with its value and where that came from."""

import json
from collections.abc import Sequence
from typing import Any

from ppo.config import Config, key_of
from ppo.config.keys import plain
from ppo.config.layers import Layer, Merged
from ppo.reporting.tables import as_table

WIDEST_VALUE = 30
"""A longer one is written whole, and pushes only its own row out of line."""


def explanation(config: Config, layers: Sequence[Layer]) -> str:
    """A table. Where a key's entries came from several layers, each entry has a row."""
    origins = Merged(layers).origins
    rows = []
    for field, value in config:
        entries = [name for name in origins if name.startswith(f"{field}.")]
        if not (entries and origins[field].params.get(field) == {}):
            rows.append(_row(field, plain(value, is_brief=True), origins[field]))
        for name in entries:
            rows.append(_row(name, _entry(plain(value), name.split(".")[1:]), origins[name]))
    return as_table(rows, widest=WIDEST_VALUE)


def _entry(tree: Any, path: Sequence[str]) -> Any:
    for name in path:
        tree = tree.get(name) if isinstance(tree, dict) else None
    return tree


def _row(name: str, value: Any, origin: Layer) -> dict[str, str]:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return {"Key": key_of(name), "Value": text, "From": origin.source}

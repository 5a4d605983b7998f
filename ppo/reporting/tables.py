"""Plain tables, with each row on one line however narrow the terminal."""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ppo.config.entries import flattened


def as_table(rows: Sequence[Mapping[str, str]], widest: int = sys.maxsize) -> str:
    """A column that no row fills is left out. No cell is padded to more than `widest`."""
    names = [name for name in dict.fromkeys(name for row in rows for name in row) if any(row.get(name) for row in rows)]
    lines = [names, *([_on_one_line(row.get(name, "")) for name in names] for row in rows)]
    widths = [min(max(map(len, column)), widest) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def rounded(score: float | None) -> str:
    return "-" if score is None else f"{score:,.1f}" if abs(score) >= 10 else f"{score:.3g}"


def differing(params: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Of each set of params, the entries that are not the same in all. Those within a key get dotted names."""
    flat = [flattened({key: _short(value) for key, value in one.items()}) for one in params]
    keys = [
        key
        for key in dict.fromkeys(key for one in flat for key in one)
        if any(one.get(key) != flat[0].get(key) for one in flat)
    ]
    return [{key: one[key] for key in keys if key in one} for one in flat]


def as_assignments(params: Mapping[str, Any]) -> str:
    """As `--set` takes them."""
    texts = (value if isinstance(value, str) else json.dumps(value, separators=(",", ":")) for value in params.values())
    return " ".join(map("{}={}".format, params, texts))


def _short(value: Any) -> Any:
    """A schedule as a list."""
    if isinstance(value, Mapping) and list(value) == ["start", "end", "start_step", "end_step"]:
        return list(value.values())[: 4 if value["start_step"] or value["end_step"] else 2]
    return {key: _short(part) for key, part in value.items()} if isinstance(value, Mapping) else value


def _on_one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)

"""Plain tables, with each row on one line however narrow the terminal, and the text of their cells."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ppo.config.entries import flattened

_SCHEDULE_KEYS = ["start", "end", "start_step", "end_step"]
"""The keys, in order, of the dict that stores a schedule: a param's value that moves in a line during a run."""


def as_table(rows: Sequence[Mapping[str, str]], widest: int = sys.maxsize) -> str:
    """Lay out rows in aligned columns, with their keys as the headings.

    A column that no row fills is left out. No cell is padded to more than `widest` characters.
    """
    headings = [key for key in _all_keys(rows) if any(row.get(key) for row in rows)]
    grid = [headings]
    for row in rows:
        grid.append([_on_one_line(row.get(heading, "")) for heading in headings])

    widths = []
    for column in zip(*grid, strict=True):
        longest = max(len(cell) for cell in column)
        widths.append(min(longest, widest))

    lines = []
    for cells in grid:
        padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True)]
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def rounded(score: float | None) -> str:
    """A score as a cell shows it: to one decimal place or, below 10, to three digits."""
    if score is None:
        return "-"
    if abs(score) >= 10:
        return f"{score:,.1f}"
    return f"{score:.3g}"


def differing(params: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Cut each of several runs' params down to the entries that are not the same in all of them.

    An entry within a key gets a dotted name, such as `ENV_KWARGS.g`.
    """
    runs = []
    for run_params in params:
        shortened = {key: _with_short_schedules(value) for key, value in run_params.items()}
        runs.append(flattened(shortened))

    differing_keys = []
    for key in _all_keys(runs):
        first_value = runs[0].get(key)
        if any(run.get(key) != first_value for run in runs):
            differing_keys.append(key)
    return [{key: run[key] for key in differing_keys if key in run} for run in runs]


def as_assignments(params: Mapping[str, object]) -> str:
    """Params as `KEY=VALUE KEY=VALUE`, each in the form that `--set` takes."""
    assignments = []
    for key, value in params.items():
        text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
        assignments.append(f"{key}={text}")
    return " ".join(assignments)


def _all_keys(mappings: Iterable[Mapping[str, object]]) -> list[str]:
    """Every key of these mappings, once, in the order of first appearance."""
    merged: dict[str, object] = {}
    for mapping in mappings:
        merged.update(mapping)
    return list(merged)


def _with_short_schedules(value: object) -> object:
    """A param's value, with each schedule in it written as a list, the way that users write one."""
    if not isinstance(value, Mapping):
        return value
    if list(value) != _SCHEDULE_KEYS:
        return {key: _with_short_schedules(entry) for key, entry in value.items()}
    # A schedule over the whole run has the steps 0 and None, and users leave those out.
    if value["start_step"] or value["end_step"]:
        return [value["start"], value["end"], value["start_step"], value["end_step"]]
    return [value["start"], value["end"]]


def _on_one_line(text: str) -> str:
    """The text with a space in place of each line break or other control character."""
    return "".join(character if character.isprintable() else " " for character in text)

"""`ppo evaluate --sweep`: score one policy at each of several values of one of its task's params.

A field is a key's name in `Config`, such as `env_kwargs.g` for `ENV_KWARGS.g`. A source is the recipe for a task.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ppo.base import InputError
from ppo.config import by_field, key_of
from ppo.config.files import parse_assignments
from ppo.config.values import arguments
from ppo.envs import probe
from ppo.playing import Results, Viewing, check_fit, watch
from ppo.reporting.figures import draw_sweep
from ppo.reporting.tables import as_table, rounded
from ppo.tools.evaluate import Subject
from ppo.tools.plot import write_figure

MAX_VALUES = 1000
"""The most values in one sweep."""

MAX_NAME_LENGTH = 100
"""The most characters of a key that go into the name of the plot's file."""


class SweepResult(Results):
    """The results of an evaluation, with the value of the swept key at which it was played."""

    value: Any


def sweep(
    run: Path, assignment: str, viewing: Viewing, checkpoint: str | None, changes: Mapping[str, Any]
) -> list[SweepResult]:
    """Score a policy at each value of an `assignment` such as `ENV_KWARGS.g=[5,10]`. Print a table and write a plot.

    Every value is played on the same seeds, with the other `changes` to the task.
    """
    if viewing.video:
        raise InputError("--sweep makes no video. Leave --video out, or film one value with --set.")
    field, values = _read_assignment(assignment)
    key = key_of(field)
    subject = Subject.find(run, checkpoint)
    subject.warn_if_files_changed()

    sources = [subject.source(by_field(changes) | {field: value}) for value in values]
    for source in sources:  # A bad value is refused before any is played.
        check_fit(subject.policy, probe(source, is_apart=not source.is_stock), source.name)

    without_window = replace(viewing, render=False)
    results: list[SweepResult] = []
    for value, source in zip(values, sources, strict=True):
        played = watch(subject.policy, source, without_window, None, _say_nothing)
        results.append({"value": value, **played})

    print(as_table([_row(key, result) for result in results]))
    _write_plot(key, results, folder=subject.folder.path if subject.folder else Path())
    return results


def _read_assignment(assignment: str) -> tuple[str, list[Any]]:
    """The field and the values that a text such as `ENV_KWARGS.g=[5,10]` gives."""
    usage = (
        f"--sweep takes a key and a list of 1 to {MAX_VALUES:,} values, "
        "such as --sweep 'ENV_KWARGS.friction=[0.5,1,2]'."
    )
    if "=" not in assignment:
        raise InputError(usage)
    key, values = parse_assignments([assignment], "--sweep").popitem()
    if not isinstance(values, list) or not 0 < len(values) <= MAX_VALUES:
        raise InputError(usage)

    try:
        (field,) = by_field({key: None})
        # This makes them plain JSON values, and refuses any that JSON cannot hold.
        json_values = arguments({"values": values})["values"]
    except ValueError as error:
        cause = str(error).rstrip(".")
        raise InputError(f"--sweep: {cause}. An argument of the environment is ENV_KWARGS.NAME.") from None
    return field, json_values


def _say_nothing(_line: str) -> None:
    """Drop a line about one episode. A sweep prints only its table."""


def _row(key: str, result: SweepResult) -> dict[str, str]:
    """The table's cells for one value of the swept `key`, by column."""
    row = {
        key: json.dumps(result["value"]),
        "Mean": rounded(result["mean"]),
        "Std": rounded(result["std"]),
        "Length": f"{np.mean(result['lengths']):,.0f}",
    }
    if result["success_rate"] is not None:
        row["Success"] = f"{result['success_rate']:.0%}"
    return row


def _write_plot(key: str, results: list[SweepResult], folder: Path) -> None:
    """Plot the scores against the key's values, as `sweep_g.png` for `ENV_KWARGS.g`, and say where that is."""
    values = [result["value"] for result in results]
    scores = [result["scores"] for result in results]
    figure = draw_sweep(key, values, scores)

    last_part = key.rpartition(".")[2].lower()
    name = re.sub(r"[^\w.-]", "_", last_part)[:MAX_NAME_LENGTH]
    out = folder / f"sweep_{name}.png"
    try:
        write_figure(figure, out)
        print(f"\nWrote {out}")
    except OSError as error:  # A read-only run can still be scored.
        print(f"\nNo plot: cannot write {out}: {error.strerror}.")

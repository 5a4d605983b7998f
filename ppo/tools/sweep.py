"""Score one policy at each of several values of one argument."""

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
from ppo.playing import Viewing, check_fit, watch
from ppo.reporting.curves import draw_sweep
from ppo.reporting.tables import as_table, rounded
from ppo.tools.evaluate import Subject
from ppo.tools.plot import write_figure

MAX_VALUES = 1000


def sweep(
    run: Path, assignment: str, viewing: Viewing, checkpoint: str | None, changes: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """Print a table and write a plot. Every value is played on the same seeds."""
    if viewing.video:
        raise InputError("--sweep makes no video. Leave --video out, or film one value with --set.")
    field, values = _read(assignment)
    subject, key = Subject.find(run, checkpoint), key_of(field)
    subject.tell_of_its_files()
    sources = [subject.source(by_field(changes) | {field: value}) for value in values]
    for source in sources:  # A bad value is refused before any is played.
        check_fit(subject.policy, probe(source, is_apart=not source.is_stock), source.name)
    quiet = replace(viewing, render=False)
    results = [
        {"value": value, **watch(subject.policy, source, quiet, None, lambda _: None)}
        for value, source in zip(values, sources, strict=True)
    ]
    print(as_table([_row(key, result) for result in results]))
    name = re.sub(r"[^\w.-]", "_", key.rpartition(".")[2].lower())[:100]
    figure = draw_sweep(key, values, [result["scores"] for result in results])
    out = (subject.folder.path if subject.folder else Path()) / f"sweep_{name}.png"
    try:
        write_figure(figure, out)
        print(f"\nWrote {out}")
    except OSError as error:  # A read-only run can still be scored.
        print(f"\nNo plot: cannot write {out}: {error.strerror}.")
    return results


def _read(assignment: str) -> tuple[str, list[Any]]:
    example = "such as --sweep 'ENV_KWARGS.friction=[0.5,1,2]'"
    ((key, values),) = parse_assignments([assignment], "--sweep").items() if "=" in assignment else [("", None)]
    if not isinstance(values, list) or not 0 < len(values) <= MAX_VALUES:
        raise InputError(f"--sweep takes a key and a list of 1 to {MAX_VALUES:,} values, {example}.")
    try:
        (field,) = by_field({key: None})
        return field, arguments({"values": values})["values"]
    except ValueError as error:
        raise InputError(
            f"--sweep: {str(error).rstrip('.')}. An argument of the environment is ENV_KWARGS.NAME."
        ) from None


def _row(key: str, result: Mapping[str, Any]) -> dict[str, str]:
    row = {key: json.dumps(result["value"]), "Mean": rounded(result["mean"]), "Std": rounded(result["std"])}
    row["Length"] = f"{np.mean(result['lengths']):,.0f}"
    return row | ({} if result["success_rate"] is None else {"Success": f"{result['success_rate']:.0%}"})

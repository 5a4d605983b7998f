"""Compare groups of runs that differ only by seed."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ppo.base import Array, InputError
from ppo.config import Is, fields_that, key_of
from ppo.reporting.tables import as_assignments, as_table, differing, rounded
from ppo.storage import RunFolder, read_log

RESAMPLES = 5000


@dataclass(frozen=True)
class Run:
    path: Path
    task: str
    params: dict[str, Any]
    seed: int | None
    curve: dict[str, Array]
    """`steps`, `seconds` and the mean `score` of the last 100 episodes, after each iteration."""
    evaluation: float | None
    """The last one's mean."""


def interquartile_mean(values: Array) -> Array:
    """The mean of the middle half, along the last axis (Agarwal et al. 2021, arXiv 2108.13264).

    A quarter of the values, rounded down, is dropped at each end. With under four it is the mean.
    """
    count = values.shape[-1]
    return np.sort(values)[..., count // 4 : count - count // 4].mean(axis=-1)


def bootstrap_interval(values: Array) -> list[float] | None:
    """Where 95% of the interquartile means of resampled runs lie. One run has no interval."""
    if len(values) < 2:
        return None
    resampled = np.random.default_rng(0).choice(np.sort(values), (RESAMPLES, len(values)))
    return np.percentile(interquartile_mean(resampled), [2.5, 97.5]).tolist()


def read_groups(paths: Sequence[Path]) -> list[list[Run]]:
    """A path is a run, or a folder with runs up to two levels down."""
    folders: dict[Path, RunFolder] = {}
    for path in paths:
        found = [folder.path for folder in RunFolder.all_under(path, "loss_logs.csv")] or [path]
        folders |= {folder.path.resolve(): folder for folder in map(RunFolder.find, found)}
    groups: dict[str, list[Run]] = {}
    for run in map(_read_run, folders.values()):
        groups.setdefault(json.dumps(run.params, sort_keys=True), []).append(run)
    return list(groups.values())


def by_task(groups: Sequence[Sequence[Run]]) -> dict[str, dict[str, Sequence[Run]]]:
    """Each task's groups, under names that tell them apart."""
    tasks: dict[str, dict[str, Sequence[Run]]] = {}
    for group in groups:
        own, names = tasks.setdefault(group[0].task, {}), [run.path.resolve().name for run in group]
        stems = {re.sub(r"[-_ ]*(seed|(?<=[-_ ])s)[-_ ]?\d+$", "", name) or name for name in names}
        common = os.path.commonprefix(list(stems))  # noqa: RUF071
        stem = (
            common if len(stems) == 1 else f"{common}*" if len(common) > 2 else f"{names[0]} and {len(names) - 1} more"
        )
        own[f"{stem} ({len(own) + 1})" if stem in own else stem] = group
    return tasks


def summarise(groups: Sequence[Sequence[Run]], target: float | None) -> dict[str, Any]:
    """Each group has its task's `measure` and `target`. The whole has them too, where all tasks agree."""
    summaries = [one for named in by_task(groups).values() for one in _summarise_task(named, target)]
    shared = {key: {summary[key] for summary in summaries} for key in ("measure", "target")}
    return {key: found.pop() if len(found) == 1 else None for key, found in shared.items()} | {"groups": summaries}


def _summarise_task(named: dict[str, Sequence[Run]], target: float | None) -> list[dict[str, Any]]:
    """By default the target is the best training score that every run reached."""
    groups = list(named.values())
    runs = [run for group in groups for run in group]
    are_evaluated = all(run.evaluation is not None for run in runs)
    if target is None:
        target = min(float(run.curve["score"].max()) for run in runs)
    keys = [key for key, value in runs[0].params.items() if any(run.params[key] != value for run in runs)]
    summaries = []
    for name, group in named.items():
        finals = np.array([run.evaluation if are_evaluated else run.curve["score"][-1] for run in group])
        # A run that never got there counts as slower than all that did.
        arrivals = np.array([_arrival(run, target) for run in group])
        steps, seconds = (None if np.isinf(value) else float(value) for value in np.median(arrivals, axis=0))
        summaries.append(
            {
                "task": group[0].task,
                "name": name,
                "measure": "last evaluation" if are_evaluated else "last 100 training episodes",
                "target": target,
                "runs": [str(run.path) for run in group],
                "seeds": [run.seed for run in group],
                "scores": finals.tolist(),
                "iqm": float(interquartile_mean(finals)),
                "interval": bootstrap_interval(finals),
                "reached": int(np.isfinite(arrivals[:, 0]).sum()),
                "steps_to_target": steps,
                "seconds_to_target": seconds,
                "params": {key: group[0].params[key] for key in keys},
            }
        )
    return summaries


def describe(summary: dict[str, Any]) -> str:
    """A table for each task."""
    tables = []
    for task in dict.fromkeys(group["task"] for group in summary["groups"]):
        groups = [group for group in summary["groups"] if group["task"] == task]
        target, params = rounded(groups[0]["target"]), differing([group["params"] for group in groups])
        heading = f"{task}: scores are each run's {groups[0]['measure']}; the target is a training score of {target}"
        tables.append(f"{heading}\n{as_table(list(map(_row, groups, params)))}")
    return "\n\n".join(tables)


def _row(group: dict[str, Any], params: dict[str, Any]) -> dict[str, str]:
    has_arrived = group["steps_to_target"] is not None
    return {
        "Group": group["name"],
        "Runs": str(len(group["runs"])),
        "IQM": rounded(group["iqm"]),
        "95% interval": " to ".join(map(rounded, group["interval"])) if group["interval"] else "one run only",
        "Reached": str(group["reached"]),
        "At steps": f"{group['steps_to_target']:,.0f}" if has_arrived else "-",
        "Seconds": f"{group['seconds_to_target']:,.0f}" if has_arrived else "-",
        "Params": as_assignments(params),
    }


def draw_bands(groups: Sequence[Sequence[Run]]) -> Figure:
    """A row for each task."""
    tasks = by_task(groups)
    figure = Figure(figsize=(11, 0.6 + 3.6 * len(tasks)), dpi=100, layout="constrained")
    figure.suptitle("Training score: interquartile mean, with a band from the lowest run to the highest")
    for row, (task, named) in zip(
        figure.subplots(len(tasks), 2, sharey="row", squeeze=False), tasks.items(), strict=True
    ):
        for panel, axis in zip(row, ("steps", "seconds"), strict=True):
            for name, group in named.items():
                draw_band(panel, group, axis, f" {name} ({len(group)} run{'s' * (len(group) > 1)})")
            panel.set_xlabel(axis.capitalize())
            panel.set_title(task, parse_math=False)
        for text in row[0].legend(fontsize="small").get_texts():
            text.set_parse_math(False)
    return figure


def draw_band(panel: Any, group: Sequence[Run], axis: str, label: str) -> None:
    """Over the stretch that all the runs cover."""
    xs = [run.curve[axis] for run in group]
    grid = np.linspace(max(x[0] for x in xs), min(x[-1] for x in xs), 200)
    scores = np.stack([np.interp(grid, x, run.curve["score"]) for x, run in zip(xs, group, strict=True)], axis=-1)
    (line,) = panel.plot(grid, interquartile_mean(scores), label=label)
    panel.fill_between(grid, scores.min(axis=-1), scores.max(axis=-1), color=line.get_color(), alpha=0.2, linewidth=0)
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    panel.grid(alpha=0.3)


def _read_run(folder: RunFolder) -> Run:
    config = folder.read_config()
    log = read_log(RunFolder.find(folder.path, "loss_logs.csv").path / "loss_logs.csv", ["steps", "seconds", "score"])
    has_score = ~np.isnan(log["score"])
    if not has_score.any():
        raise InputError(f"{folder.path} has not finished an episode yet. Leave it out.")
    evaluations = folder.path / "eval_logs.csv"
    means = read_log(evaluations, ["mean"])["mean"].tolist() if evaluations.exists() else []
    params = config.as_params() | dict.fromkeys(map(key_of, fields_that(Is.INCIDENTAL)))
    if config.score_threshold is not None:  # It then says over how many scores the threshold is judged.
        params["PLOT_INTERVAL"] = config.plot_interval
    curve = {name: column[has_score] for name, column in log.items()}
    return Run(folder.path, config.task_name, params, config.seed, curve, means[-1] if means else None)


def _arrival(run: Run, target: float) -> tuple[float, float]:
    rows = np.flatnonzero(run.curve["score"] >= target)
    return (run.curve["steps"][rows[0]], run.curve["seconds"][rows[0]]) if len(rows) else (np.inf, np.inf)

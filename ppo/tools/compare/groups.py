"""Read runs' logs, put runs with the same params into a group, and name the groups."""

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ppo.base import Array, InputError
from ppo.config import Config
from ppo.storage import RunFolder, read_log
from ppo.storage.ending import Ending, read_ending
from ppo.tools.essential_params import essential_params

_SEED_SUFFIX = re.compile(r"[-_ ]*(seed|(?<=[-_ ])s)[-_ ]?\d+$")
"""The end of a name such as `walk-seed3`, `walk_seed_3` or `walk-s3`."""

MIN_PREFIX_LENGTH = 3
"""A start that runs' names share must be this long to serve as their group's name."""


@dataclass(frozen=True)
class LoggedRun:
    """What a comparison needs from one run's folder. The arrays are [iterations], for those that have a score."""

    path: Path
    task: str
    params: dict[str, Any]
    """The params that decide what is learned, by key."""
    seed: int | None
    steps: Array
    """The steps taken by the end of each iteration."""
    seconds: Array
    """The time spent by the end of each iteration."""
    scores: Array
    """The mean score of the last 100 training episodes, at the end of each iteration."""
    last_evaluation: float | None
    """The mean score of the last evaluation. None if the run had none."""
    has_failed: bool
    """Whether an error ended its training."""


RunGroup = Sequence[LoggedRun]
"""Runs that differ only in incidental params, such as the seed."""


def read_groups(paths: Sequence[Path], note: Callable[[str], None] = print) -> list[RunGroup]:
    """Read the runs at these paths, and group them. A path is a run, or a folder with runs up to two levels down.

    `note` gets a line for each run that is left out.
    """
    runs = [_read_run(folder) for folder in _find_runs(paths)]
    if not any(len(run.scores) for run in runs):
        raise InputError(f"{runs[0].path} has not finished an episode yet. Compare it later.")
    runs_by_params: dict[str, list[LoggedRun]] = {}
    for run in runs:
        if len(run.scores):
            runs_by_params.setdefault(json.dumps(run.params, sort_keys=True), []).append(run)
        else:
            note(f"{run.path} is left out: it has not finished an episode.")
    return [_on_one_measure(_without_copies(group, note), note) for group in runs_by_params.values()]


def _without_copies(group: RunGroup, note: Callable[[str], None]) -> RunGroup:
    """The runs, less those that repeat another's seed and scores. Of such copies, the one that got furthest stays."""
    originals: list[LoggedRun] = []
    for run in sorted(group, key=lambda run: (-len(run.scores), run.last_evaluation is None)):
        twins = [other for other in originals if _is_start_of(run, other)]
        if twins:
            note(f"{run.path} is left out: it is the same run as {twins[0].path}, and no further seed.")
        else:
            originals.append(run)
    paths = {run.path for run in originals}
    return [run for run in group if run.path in paths]


def _is_start_of(run: LoggedRun, other: LoggedRun) -> bool:
    """Whether a run has the other's seed and, as far as it got, its scores. A spreadsheet may have rounded those."""
    return run.seed == other.seed and np.allclose(run.scores, other.scores[: len(run.scores)], rtol=1e-6, atol=0)


def _on_one_measure(group: RunGroup, note: Callable[[str], None]) -> RunGroup:
    """The runs that have an evaluation or, if none has, all of them."""
    evaluated = [run for run in group if run.last_evaluation is not None]
    for run in group:
        if evaluated and run.last_evaluation is None:
            note(f"{run.path} is left out: it has no evaluation, and the other runs of its group have.")
    return evaluated or group


def by_task(groups: Sequence[RunGroup]) -> dict[str, dict[str, RunGroup]]:
    """The groups by their task, and within a task by a name that tells them apart."""
    tasks: dict[str, dict[str, RunGroup]] = {}
    for group in groups:
        named_groups = tasks.setdefault(group[0].task, {})
        name = _group_name(group)
        if name in named_groups:
            name = f"{name} ({len(named_groups) + 1})"
        named_groups[name] = group
    return tasks


def _find_runs(paths: Sequence[Path]) -> list[RunFolder]:
    """The runs at or under these paths. One that is named twice comes once."""
    folders: dict[Path, RunFolder] = {}
    for path in paths:
        run_paths = [folder.path for folder in RunFolder.all_under(path, "loss_logs.csv")]
        if not run_paths:
            run_paths = [path]  # `find` then says what is wrong with it.
        for run_path in run_paths:
            folder = RunFolder.find(run_path)
            folders[folder.path.resolve()] = folder
    return list(folders.values())


def _read_run(folder: RunFolder) -> LoggedRun:
    """Read a run's params and logs."""
    config = folder.read_config()
    # `find` is called for its error, which explains a missing log.
    log_path = RunFolder.find(folder.path, "loss_logs.csv").path / "loss_logs.csv"
    log = read_log(log_path, ["steps", "seconds", "score"])
    has_score = ~np.isnan(log["score"])

    params = essential_params(config)
    if config.score_threshold is not None:
        # With a threshold this key matters: it says over how many scores the threshold is judged.
        params["PLOT_INTERVAL"] = config.plot_interval

    return LoggedRun(
        path=folder.path,
        task=config.task_name,
        params=params,
        seed=config.seed,
        steps=log["steps"][has_score],
        seconds=log["seconds"][has_score],
        scores=log["score"][has_score],
        last_evaluation=_read_last_evaluation(folder),
        has_failed=_has_failed(folder, config),
    )


def _has_failed(folder: RunFolder, config: Config) -> bool:
    """Whether an error is known to have ended the run. A comparison does not need the files that say so."""
    try:
        return read_ending(folder, config) is Ending.FAILED
    except InputError:
        return False


def _read_last_evaluation(folder: RunFolder) -> float | None:
    """The mean score of a run's last evaluation. None if it had none."""
    path = folder.path / "eval_logs.csv"
    if not path.exists():
        return None
    means = read_log(path, ["mean"])["mean"]
    return float(means[-1]) if len(means) else None


def _group_name(group: RunGroup) -> str:
    """A name made from the runs' own: `walk` for `walk-seed1` and `walk-seed2`, or `walk*` for `walk1` and `walk2`."""
    names = [run.path.resolve().name for run in group]
    stems = {_SEED_SUFFIX.sub("", name) or name for name in names}
    if len(stems) == 1:
        return stems.pop()
    prefix = os.path.commonprefix(list(stems))  # noqa: RUF071
    if len(prefix) >= MIN_PREFIX_LENGTH:
        return f"{prefix}*"
    return f"{names[0]} and {len(names) - 1} more"

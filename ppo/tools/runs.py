"""`ppo runs`: list the runs in a folder."""

from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np

from ppo.base import Array, InputError, expanded
from ppo.config import Config
from ppo.reporting.tables import as_assignments, as_table, differing, rounded
from ppo.storage import RunFolder, is_locked, read_log
from ppo.storage.ending import Ending, read_ending
from ppo.tools.essential_params import incidental_keys


class RunSummary(TypedDict):
    """What the list says of one run. `--json` prints these."""

    task: str
    name: str
    path: str
    state: str
    """How the run stands, such as "training", "finished" or "unreadable"."""
    steps: int
    latest_score: float | None
    best_score: float | None
    """The latest and the best mean of 100 training episodes, which include the exploration noise."""
    latest_evaluation: float | None
    best_evaluation: float | None
    baseline: float | None
    """What the run's `BASELINE` scored on the evaluations' seeds."""
    params: dict[str, Any]
    error: NotRequired[str]
    """Why the run is unreadable, if it is."""


def list_runs(folder: Path) -> list[RunSummary]:
    """The runs in a folder, by task and name. Each has the `params` in which it differs from its task's other runs."""
    if not expanded(folder).is_dir():
        raise InputError(f"{folder}: no such folder. Name the one that holds your runs.")
    runs = [_summarise(run_folder) for run_folder in RunFolder.all_under(expanded(folder))]
    runs.sort(key=lambda run: (run["task"], run["name"]))

    for task in {run["task"] for run in runs}:
        comparable = [run for run in runs if run["task"] == task and "error" not in run]
        own_params = differing([run["params"] for run in comparable])
        for run, params in zip(comparable, own_params, strict=True):
            run["params"] = params
    return runs


def runs_table(runs: list[RunSummary]) -> str:
    """The list as a table, with a row for each run."""
    if not runs:
        return "No runs here."
    return as_table([_row(run) for run in runs])


def _row(run: RunSummary) -> dict[str, str]:
    """A run's cells, by column."""
    return {
        "Task": run["task"],
        "Name": run["name"],
        "State": run["state"],
        "Steps": f"{run['steps']:,}",
        "Evaluation": rounded(run["latest_evaluation"]),
        "Best evaluation": rounded(run["best_evaluation"]),
        "Baseline": "" if run["baseline"] is None else rounded(run["baseline"]),
        "Training": rounded(run["latest_score"]),
        "Params": run.get("error") or as_assignments(run["params"]),
    }


def _summarise(folder: RunFolder) -> RunSummary:
    """Read one run, with its seed and all the params that decide what it learns. A damaged run raises nothing."""
    try:
        config = folder.read_config()
        log = _read_loss_log(folder)
        evaluations = _read_evaluations(folder)
        state = _state(folder, config)
    except (InputError, OSError) as error:
        return _unreadable(folder, error)

    steps = log.get("steps", np.zeros(0))
    scores = _filled(log, "score")
    means = _filled(evaluations, "mean")
    baselines = _filled(evaluations, "baseline") if config.baseline else []
    hidden_keys = set(incidental_keys()) - {"SEED"}
    return RunSummary(
        task=config.task_name,
        name=folder.path.resolve().name,
        path=str(folder.path),
        state=state,
        steps=int(np.nanmax(steps, initial=0)),
        latest_score=scores[-1] if scores else None,
        best_score=max(scores, default=None),
        latest_evaluation=means[-1] if means else None,
        best_evaluation=max(means, default=None),
        baseline=baselines[-1] if baselines else None,
        params={key: value for key, value in config.as_params().items() if key not in hidden_keys},
    )


def _unreadable(folder: RunFolder, error: Exception) -> RunSummary:
    """The summary of a run that cannot be read. Its task is taken to be the name of the folder that it is in."""
    full_path = folder.path.resolve()
    return RunSummary(
        task=full_path.parent.name,
        name=full_path.name,
        path=str(folder.path),
        state="unreadable",
        steps=0,
        latest_score=None,
        best_score=None,
        latest_evaluation=None,
        best_evaluation=None,
        baseline=None,
        params={},
        error=str(error),
    )


def _read_loss_log(folder: RunFolder) -> dict[str, Array]:
    """Columns of the run's loss log, with `steps` and `score` if it has them. Empty if there is no log."""
    path = folder.path.resolve() / "loss_logs.csv"
    if not path.exists():
        return {}
    # The first list has the columns that any loss log must have, and the second those that it may lack.
    return read_log(path, ["actor loss"], ["steps", "score"])


def _read_evaluations(folder: RunFolder) -> dict[str, Array]:
    """The `mean` of each evaluation, and the `baseline` if there is one. Empty if there is no log."""
    path = folder.path / "eval_logs.csv"
    return read_log(path, ["mean"], ["baseline"]) if path.exists() else {}


def _filled(log: dict[str, Array], name: str) -> list[float]:
    """The cells of a column that are not empty. The log may lack the column."""
    column = log.get(name, np.zeros(0))
    return column[~np.isnan(column)].tolist()


def _state(folder: RunFolder, config: Config) -> str:
    """How a run stands, in a word or two."""
    has_log = (folder.path / "loss_logs.csv").exists()
    if not has_log and folder.policy_path.exists():
        return "policy only"
    if is_locked(folder.path):
        return "training"
    ending = read_ending(folder, config)
    if ending in (Ending.AT_LIMIT, Ending.AT_THRESHOLD):
        return "finished"
    return ending.value

"""List the runs in a folder."""

from pathlib import Path
from typing import Any

import numpy as np

from ppo.base import InputError, expanded
from ppo.config import Config, Is, fields_that, key_of
from ppo.reporting.tables import as_assignments, as_table, differing, rounded
from ppo.storage import RunFolder, is_locked, read_log
from ppo.storage.ending import Ending, read_ending


def list_runs(folder: Path) -> list[dict[str, Any]]:
    """Each has the `params` in which it differs from the other runs of its task."""
    if not expanded(folder).is_dir():
        raise InputError(f"{folder}: no such folder. Name the one that holds your runs.")
    runs = sorted(map(_summary, RunFolder.all_under(expanded(folder))), key=lambda run: (run["task"], run["name"]))
    for task in {run["task"] for run in runs}:
        own = [run for run in runs if run["task"] == task and run["params"]]
        for run, params in zip(own, differing([run["params"] for run in own]), strict=True):
            run["params"] = params
    return runs


def describe(runs: list[dict[str, Any]]) -> str:
    rows = [
        {"Task": run["task"], "Name": run["name"], "State": run["state"], "Steps": f"{run['steps']:,}"}
        | {"Latest": rounded(run["latest_score"]), "Best": rounded(run["best_score"])}
        | {"Params": run.get("error") or as_assignments(run["params"])}
        for run in runs
    ]
    return as_table(rows) if rows else "No runs here."


def _summary(folder: RunFolder) -> dict[str, Any]:
    path = folder.path.resolve()
    run: dict[str, Any] = {"task": path.parent.name, "name": path.name, "path": str(folder.path), "state": "unreadable"}
    run |= {"steps": 0, "latest_score": None, "best_score": None, "params": {}}
    try:
        config = folder.read_config()
        has_log = (log_path := path / "loss_logs.csv").exists()
        log = read_log(log_path, ["actor loss"], ["steps", "score"]) if has_log else {}
        steps, scores = log.get("steps", np.zeros(0)), log.get("score", np.zeros(0))
        run["state"] = _state(folder, config) if has_log or not folder.policy_path.exists() else "policy only"
    except (InputError, OSError) as error:
        return run | {"error": str(error)}
    if len(scores := scores[~np.isnan(scores)]):
        run |= {"latest_score": float(scores[-1]), "best_score": float(scores.max())}
    hidden = set(map(key_of, fields_that(Is.INCIDENTAL))) - {"SEED"}
    params = {key: value for key, value in config.as_params().items() if key not in hidden}
    return run | {"task": config.task_name, "steps": int(np.nanmax(steps, initial=0)), "params": params}


def _state(folder: RunFolder, config: Config) -> str:
    if is_locked(folder.path):
        return "training"
    ending = read_ending(folder, config)
    return "finished" if ending in (Ending.AT_LIMIT, Ending.AT_THRESHOLD) else ending.value

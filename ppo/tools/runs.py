"""List the runs in a folder."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ppo.base import Array, InputError, expanded
from ppo.config import Config, Is, fields_that, key_of
from ppo.reporting.tables import as_assignments, as_table, differing, rounded
from ppo.storage import RunFolder, is_locked, read_log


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
        run["state"] = _state(folder, config, steps) if has_log or not folder.policy_path.exists() else "policy only"
    except (InputError, OSError) as error:
        return run | {"error": str(error)}
    if len(scores := scores[~np.isnan(scores)]):
        run |= {"latest_score": float(scores[-1]), "best_score": float(scores.max())}
    hidden = set(map(key_of, fields_that(Is.INCIDENTAL))) - {"SEED"}
    params = {key: value for key, value in config.as_params().items() if key not in hidden}
    return run | {"task": config.task_name, "steps": int(np.nanmax(steps, initial=0)), "params": params}


def _state(folder: RunFolder, config: Config, steps: Array) -> str:
    if is_locked(folder.path):
        return "training"
    limits = ((len(steps), config.num_iterations), (np.nanmax(steps, initial=0), config.total_steps))
    is_saved = len(steps) in folder.checkpoints.iterations() or not folder.checkpoints.folder.exists()
    if is_saved and (any(done >= limit for done, limit in limits if limit) or _has_reached_threshold(folder, config)):
        return "finished"
    notes, log = folder.path / "train.log", folder.path / "loss_logs.csv"
    openings = re.findall(rb"^[\d-]{10} [\d:]{8} (.{6})", notes.read_bytes(), re.MULTILINE) if notes.exists() else []
    is_latest = openings and (not log.exists() or notes.stat().st_mtime >= log.stat().st_mtime)
    return "failed" if is_latest and openings[-1] == b"error:" else "stopped"


def _has_reached_threshold(folder: RunFolder, config: Config) -> bool:
    if config.score_threshold is None or not (path := folder.path / "score_logs.csv").exists():
        return False
    scores = read_log(path, ["scores"])["scores"][-config.plot_interval :]
    return len(scores) == config.plot_interval and scores.mean() > config.score_threshold

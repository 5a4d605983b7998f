"""How a run's training last ended, in `ending.json`. A run that is training, or was killed, has no such file."""

import json
import re
from enum import StrEnum
from pathlib import Path

import numpy as np

from ppo.base import Array, InputError
from ppo.config import Config
from ppo.storage.atomic import write_whole
from ppo.storage.history import RECENT_EPISODES
from ppo.storage.log_reader import read_log
from ppo.storage.run_folder import RunFolder

FILE = "ending.json"
VERSION = 1

_NOTE_OPENING = re.compile(rb"^[\d-]{10} [\d:]{8} (.{6})", re.MULTILINE)
"""A note in train.log: its date, its time, and as many characters as "error:" has."""


class Ending(StrEnum):
    """Why training ended. The values are stored, and `ppo runs` shows them."""

    AT_LIMIT = "at its limit"
    AT_THRESHOLD = "at its threshold"
    STOPPED = "stopped"
    FAILED = "failed"


def write_ending(folder: RunFolder, ending: Ending, iterations: int, config: Config) -> None:
    """Record how training ended, after how many iterations, and under which limits."""
    record = {"format version": VERSION, "ending": ending.value, "iterations": iterations, "limits": _limits(config)}
    text = json.dumps(record, indent=2) + "\n"
    write_whole(folder.path / FILE, text.encode())


def forget_ending(folder: RunFolder) -> None:
    """Remove the record of the last ending, as the run trains again."""
    (folder.path / FILE).unlink(missing_ok=True)


def read_ending(folder: RunFolder, config: Config) -> Ending:
    """How the run last ended.

    A run that had finished counts as stopped once it has other limits, or has gone back to an earlier checkpoint.
    """
    path = folder.path / FILE
    if not path.exists():
        # Version 1 of run_config.json lacks this entry, and a run of that age never wrote an ending.
        is_format_1 = "params layers" not in folder.read_run_config()
        return _infer_ending(folder, config) if is_format_1 else Ending.STOPPED

    unreadable = InputError(f"{path} is damaged, or was written by a later ppo. Remove it, or upgrade ppo.")
    try:
        record = json.loads(path.read_bytes())
        ending = Ending(record["ending"])
        still_holds = record["limits"] == _limits(config) and _is_latest(folder, record["iterations"])
        is_from_later_ppo = record["format version"] > VERSION
    except (ValueError, KeyError, TypeError):
        raise unreadable from None
    if is_from_later_ppo:
        raise unreadable
    if still_holds or ending is Ending.FAILED:
        return ending
    return Ending.STOPPED


def _limits(config: Config) -> list[float | None]:
    """The params that say when training ends."""
    return [config.num_iterations, config.total_steps, config.score_threshold]


def _is_latest(folder: RunFolder, iterations: int) -> bool:
    """Whether the run's latest checkpoint, if it has any, was saved after this many iterations."""
    saved = folder.checkpoints.iterations()
    return not saved or saved[-1] == iterations


def _infer_ending(folder: RunFolder, config: Config) -> Ending:
    """Work out from its logs how a run of format version 1 ended, since that format recorded no ending.

    A run is called finished only where the logs leave no doubt.
    """
    loss_log = folder.path / "loss_logs.csv"
    steps = _steps_of_iterations(loss_log)
    iterations = len(steps)
    if _is_latest(folder, iterations):
        if config.num_iterations and iterations >= config.num_iterations:
            return Ending.AT_LIMIT
        if config.total_steps and np.nanmax(steps, initial=0) >= config.total_steps:
            return Ending.AT_LIMIT
        if _has_surely_reached_threshold(folder, config):
            return Ending.AT_THRESHOLD
    if _ends_with_error(folder.path / "train.log", loss_log):
        return Ending.FAILED
    return Ending.STOPPED


def _steps_of_iterations(loss_log: Path) -> Array:
    """The run's total steps after each logged iteration. Empty if there is no log, or it has no such column."""
    if not loss_log.exists():
        return np.zeros(0)
    columns = read_log(loss_log, required=["actor loss"], optional=["steps"])
    return columns.get("steps", np.zeros(0))


def _has_surely_reached_threshold(folder: RunFolder, config: Config) -> bool:
    """Whether the last scores in the log show that the run ended by passing its `SCORE_THRESHOLD`."""
    score_log = folder.path / "score_logs.csv"
    if config.score_threshold is None or not score_log.exists():
        return False
    if config.curriculum or config.num_envs > RECENT_EPISODES:  # High scores alone do not end such a run.
        return False
    scores = read_log(score_log, required=["scores"])["scores"]
    # `SCORE_THRESHOLD` applies to the mean of the last `PLOT_INTERVAL` episodes.
    last_scores = scores[-config.plot_interval :]
    return len(last_scores) == config.plot_interval and last_scores.mean() > config.score_threshold


def _ends_with_error(train_log: Path, loss_log: Path) -> bool:
    """Whether the last note in train.log is an error, with no iteration logged after it."""
    if not train_log.exists():
        return False
    if loss_log.exists() and train_log.stat().st_mtime < loss_log.stat().st_mtime:
        return False
    openings = _NOTE_OPENING.findall(train_log.read_bytes())
    return bool(openings) and openings[-1] == b"error:"

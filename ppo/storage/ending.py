"""How a run's training last ended, in `ending.json`. A run that is training, or was killed, has none."""

import json
import re
from contextlib import suppress
from enum import StrEnum

import numpy as np

from ppo.base import InputError
from ppo.config import Config
from ppo.storage.atomic import write_whole
from ppo.storage.history import RECENT_EPISODES
from ppo.storage.log_reader import read_log
from ppo.storage.run_folder import RunFolder

FILE = "ending.json"
VERSION = 1


class Ending(StrEnum):
    AT_LIMIT = "at its limit"
    AT_THRESHOLD = "at its threshold"
    STOPPED = "stopped"
    FAILED = "failed"


def write_ending(folder: RunFolder, ending: Ending, iterations: int, config: Config) -> None:
    record = {"format version": VERSION, "ending": ending.value, "iterations": iterations, "limits": _limits(config)}
    write_whole(folder.path / FILE, (json.dumps(record, indent=2) + "\n").encode())


def forget_ending(folder: RunFolder) -> None:
    (folder.path / FILE).unlink(missing_ok=True)


def read_ending(folder: RunFolder, config: Config) -> Ending:
    """A run that had finished counts as stopped once it has other limits, or has gone back to an earlier checkpoint."""
    path = folder.path / FILE
    if not path.exists():
        is_old = "params layers" not in folder.read_record()
        return _ending_of_old_run(folder, config) if is_old else Ending.STOPPED
    with suppress(ValueError, KeyError, TypeError):
        record = json.loads(path.read_bytes())
        ending = Ending(record["ending"])
        is_current = record["limits"] == _limits(config) and _is_latest(folder, record["iterations"])
        if record["format version"] <= VERSION:
            return ending if is_current or ending is Ending.FAILED else Ending.STOPPED
    raise InputError(f"{path} is damaged, or was written by a later ppo. Remove it, or upgrade ppo.")


def _limits(config: Config) -> list[float | None]:
    return [config.num_iterations, config.total_steps, config.score_threshold]


def _is_latest(folder: RunFolder, iterations: int) -> bool:
    saved = folder.checkpoints.iterations()
    return not saved or saved[-1] == iterations


def _ending_of_old_run(folder: RunFolder, config: Config) -> Ending:
    """Format version 1 recorded none, so its logs are read. A run is called finished only where they leave no doubt."""
    log = folder.path / "loss_logs.csv"
    steps = read_log(log, ["actor loss"], ["steps"]).get("steps", np.zeros(0)) if log.exists() else np.zeros(0)
    if _is_latest(folder, len(steps)):
        limits = ((len(steps), config.num_iterations), (np.nanmax(steps, initial=0), config.total_steps))
        if any(done >= limit for done, limit in limits if limit):
            return Ending.AT_LIMIT
        if _has_surely_reached_threshold(folder, config):
            return Ending.AT_THRESHOLD
    notes = folder.path / "train.log"
    if not notes.exists() or (log.exists() and notes.stat().st_mtime < log.stat().st_mtime):
        return Ending.STOPPED
    openings = re.findall(rb"^[\d-]{10} [\d:]{8} (.{6})", notes.read_bytes(), re.MULTILINE)
    return Ending.FAILED if openings[-1:] == [b"error:"] else Ending.STOPPED


def _has_surely_reached_threshold(folder: RunFolder, config: Config) -> bool:
    """With a curriculum or very many copies, high scores are not enough."""
    path = folder.path / "score_logs.csv"
    if config.score_threshold is None or config.curriculum or config.num_envs > RECENT_EPISODES or not path.exists():
        return False
    scores = read_log(path, ["scores"])["scores"][-config.plot_interval :]
    return len(scores) == config.plot_interval and scores.mean() > config.score_threshold

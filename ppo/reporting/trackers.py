"""Weights & Biases and MLflow. Each runs in a child process, so that whatever goes wrong there, training goes on."""

import json
import math
import os
import re
import tempfile
import time
import uuid
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote

import filelock

from ppo.base import require

RESUME_SECONDS = 30.0
"""How long W&B may try to open an earlier run. It retries a deleted one for as long as it is allowed to."""
MAX_METRIC_NAME = 250
"""The most characters that MLflow takes in a metric's name."""


class Tracker(Protocol):
    """A service that keeps a copy of a run's params and logs. `open` is called first, and `finish` last."""

    def open(self, known_id: str | None, task: str, name: str, params: Mapping[str, object]) -> str:
        """Go on in the service's run with the `known_id`, or else start one. Returns the id of the run in use."""

    def log(self, steps: int, numbers: Mapping[str, float]) -> None:
        """Send named numbers, measured after this many steps of training."""

    def add_video(self, path: Path) -> None:
        """Send an .mp4 file."""

    def finish(self, has_failed: bool) -> None:
        """Mark the run as ended."""


class WeightsAndBiases:
    """The `Tracker` for Weights & Biases."""

    def open(self, known_id: str | None, task: str, name: str, params: Mapping[str, object]) -> str:
        """Go on in the W&B run with the `known_id`, or else start one. Returns the id of the run in use."""
        self._wandb = require("wandb", "wandb")
        if known_id is None:
            self._run = self._start(run_id=None, task=task, name=name)
        else:
            self._run = self._resume(known_id, task=task, name=name)
        self._run.config.update(params, allow_val_change=True)
        # W&B's own step may never go back, but a run's steps do when it is resumed after a kill.
        self._run.define_metric("*", step_metric="steps")
        return self._run.id

    def log(self, steps: int, numbers: Mapping[str, float]) -> None:
        """Send named numbers, measured after this many steps of training."""
        self._run.log({**numbers, "steps": steps})

    def add_video(self, path: Path) -> None:
        """Send an .mp4 file."""
        self._run.log({"video": self._wandb.Video(str(path), format="mp4")})

    def finish(self, has_failed: bool) -> None:
        """Mark the run as ended."""
        self._run.finish(exit_code=int(has_failed))

    def _resume(self, known_id: str, task: str, name: str) -> Any:
        """Open an earlier W&B run, and return it. If it has been deleted, a new one takes its place.

        After any other failure to connect, the same run is tried once more, with W&B's own timeout.
        """
        try:
            return self._start(known_id, task=task, name=name, init_timeout=RESUME_SECONDS)
        except self._wandb.errors.CommError as error:
            is_deleted = "deleted" in str(error)  # Such an id can never be used again.
            run_id = uuid.uuid4().hex if is_deleted else known_id
            return self._start(run_id, task=task, name=name)

    def _start(self, run_id: str | None, task: str, name: str, **settings: float) -> Any:
        """Open a W&B run, and return it. What the user has set in W&B's environment variables goes before our names."""
        users_settings = self._wandb.setup().settings
        return self._wandb.init(
            id=run_id,
            resume="allow",
            name=users_settings.run_name or name,
            group=users_settings.run_group or task,
            project=users_settings.project or "ppo",
            settings=self._wandb.Settings(console="off", **settings),
        )


class MLflow:
    """The `Tracker` for MLflow."""

    def open(self, known_id: str | None, task: str, name: str, params: Mapping[str, object]) -> str:
        """Go on in the MLflow run with the `known_id`, or else start one. Returns the id of the run in use."""
        self._mlflow = require("mlflow", "mlflow")
        # The first to come creates the database and the experiment, and MLflow does not keep others out meanwhile.
        with filelock.FileLock(_lock_path(self._mlflow.get_tracking_uri())):
            if known_id and self._is_alive(known_id):
                run = self._mlflow.start_run(run_id=known_id, tags={"task": task})
            else:
                run = self._mlflow.start_run(run_name=name, tags={"task": task})
        self._log_params(params, already_logged=run.data.params)
        return run.info.run_id

    def log(self, steps: int, numbers: Mapping[str, float]) -> None:
        """Send those of the named numbers that are finite, measured after this many steps of training."""
        metrics = {metric_name(name): number for name, number in numbers.items() if math.isfinite(number)}
        milliseconds = int(1000 * time.time())
        self._mlflow.log_metrics(metrics, step=steps, timestamp=milliseconds)

    def add_video(self, path: Path) -> None:
        """Send an .mp4 file, as an artifact."""
        self._mlflow.log_artifact(str(path))

    def finish(self, has_failed: bool) -> None:
        """Mark the run as ended."""
        self._mlflow.end_run("KILLED" if has_failed else "FINISHED")

    def _log_params(self, params: Mapping[str, object], already_logged: Mapping[str, str]) -> None:
        """Send the params as text. MLflow takes a param only once, so a value that a resume changed becomes a tag."""
        new_params = {}
        tags = {}
        for key, value in params.items():
            text = value if isinstance(value, str) else json.dumps(value)
            if key not in already_logged:
                new_params[key] = text
            elif text != already_logged[key]:
                tags[f"resumed with/{key}"] = text
        self._mlflow.log_params(new_params)
        self._mlflow.set_tags(tags)

    def _is_alive(self, run_id: str) -> bool:
        """Whether the store has a run of this id that is not deleted. A store that cannot be reached raises."""
        try:
            return self._mlflow.get_run(run_id).info.lifecycle_stage != "deleted"
        except self._mlflow.exceptions.MlflowException as error:
            if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                return False
            raise


def metric_name(name: str) -> str:
    """Make a name fit for an MLflow metric, which has few kinds of characters and must be a plain relative path.

    A name that had to change ends in a checksum of the original, so that two names never become one.
    """
    with_safe_characters = re.sub(r"[^\w./ -]", "_", name)
    parts = [part.rstrip(" .") or "_" for part in with_safe_characters.split("/")]
    safe_name = "/".join(parts)
    if safe_name == name and len(name) <= MAX_METRIC_NAME:
        return name
    suffix = f"_{zlib.crc32(name.encode()):08x}"
    return safe_name[: MAX_METRIC_NAME - len(suffix)] + suffix


def _lock_path(uri: str) -> Path:
    """The file that is locked while a run starts in the MLflow store at this URI.

    For SQLite it lies beside the database, so that all who reach that by any path share the lock. For other stores
    each user has one, among the temporary files.
    """
    scheme, _, location = uri.partition(":///")
    dialect = scheme.partition("+")[0]  # A scheme may name a driver, as `sqlite+pysqlite` does.
    if dialect == "sqlite" and location not in ("", ":memory:"):
        without_query = location.partition("?")[0]
        database = Path(unquote(without_query)).resolve()
        return database.with_name(f".{database.name}.lock")
    user_and_store = f"{os.path.expanduser('~')} {uri}"
    checksum = zlib.crc32(user_and_store.encode())
    return Path(tempfile.gettempdir(), f"ppo-mlflow-{checksum:08x}.lock")


TRACKERS: dict[str, type[Tracker]] = {"wandb": WeightsAndBiases, "mlflow": MLflow}
"""Each tracker's class, under the name that the param `TRACKERS` gives it."""

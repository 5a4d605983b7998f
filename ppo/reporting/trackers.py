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
from typing import Any
from urllib.parse import unquote

import filelock

from ppo.base import require

RESUME_SECONDS = 30.0
"""How long W&B may try to open an earlier run. It retries a deleted one for as long as it is allowed to."""
MAX_METRIC_NAME = 250
"""The most characters that MLflow takes in a metric's name."""


class WeightsAndBiases:
    def open(self, known_id: str | None, task: str, name: str, params: dict[str, Any]) -> str:
        """Go on in the known run, or else start one. Returns its id."""
        self._wandb = wandb = require("wandb", "wandb")
        if known_id is None:
            run = self._start(None, task, name)
        else:
            try:
                run = self._start(known_id, task, name, init_timeout=RESUME_SECONDS)
            except wandb.errors.CommError as error:
                is_deleted = "deleted" in str(error)  # Such an id can never be used again.
                run = self._start(uuid.uuid4().hex if is_deleted else known_id, task, name)
        self._run = run
        run.config.update(params, allow_val_change=True)
        # Not its own step, which may never go back, as a run's does when it is resumed after a kill.
        run.define_metric("*", step_metric="steps")
        return run.id

    def log(self, steps: int, numbers: Mapping[str, float]) -> None:
        self._run.log({**numbers, "steps": steps})

    def add_video(self, path: Path) -> None:
        self._run.log({"video": self._wandb.Video(str(path), format="mp4")})

    def finish(self, has_failed: bool) -> None:
        self._run.finish(exit_code=int(has_failed))

    def _start(self, run_id: str | None, task: str, name: str, **settings: float) -> Any:
        given = self._wandb.setup().settings  # As its own environment variables have them.
        return self._wandb.init(
            id=run_id,
            resume="allow",
            name=given.run_name or name,
            group=given.run_group or task,
            project=given.project or "ppo",
            settings=self._wandb.Settings(console="off", **settings),
        )


class MLflow:
    def open(self, known_id: str | None, task: str, name: str, params: dict[str, Any]) -> str:
        """Go on in the known run, or else start one. Returns its id."""
        self._mlflow = mlflow = require("mlflow", "mlflow")
        # The first to come creates the database and the experiment, and MLflow does not keep others out meanwhile.
        with filelock.FileLock(_lock_path(mlflow.get_tracking_uri())):
            run_id = known_id if known_id and self._is_alive(known_id) else None
            run = mlflow.start_run(run_id=run_id, run_name=None if run_id else name, tags={"task": task})
        texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in params.items()}
        # A param can be logged only once, so what a resume changed becomes a tag.
        before = run.data.params
        mlflow.log_params({key: text for key, text in texts.items() if key not in before})
        mlflow.set_tags({f"resumed with/{key}": text for key, text in texts.items() if before.get(key, text) != text})
        return run.info.run_id

    def log(self, steps: int, numbers: Mapping[str, float]) -> None:
        finite = {metric_name(name): number for name, number in numbers.items() if math.isfinite(number)}
        self._mlflow.log_metrics(finite, step=steps, timestamp=int(1000 * time.time()))

    def add_video(self, path: Path) -> None:
        self._mlflow.log_artifact(str(path))

    def finish(self, has_failed: bool) -> None:
        self._mlflow.end_run("KILLED" if has_failed else "FINISHED")

    def _is_alive(self, run_id: str) -> bool:
        """False if the run is deleted, or the store has none of that id. A store that cannot be reached raises."""
        try:
            return self._mlflow.get_run(run_id).info.lifecycle_stage != "deleted"
        except self._mlflow.exceptions.MlflowException as error:
            if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                return False
            raise


def metric_name(name: str) -> str:
    """A name that MLflow takes: of few signs, and no odd path. One that had to change ends in a checksum of itself."""
    parts = re.sub(r"[^\w./ -]", "_", name).split("/")
    plain = "/".join(part.rstrip(" .") or "_" for part in parts)
    if plain == name and len(name) <= MAX_METRIC_NAME:
        return name
    suffix = f"_{zlib.crc32(name.encode()):08x}"
    return plain[: MAX_METRIC_NAME - len(suffix)] + suffix


def _lock_path(uri: str) -> Path:
    """Beside an SQLite file, so that all who reach it by any path share the lock. For other stores, one to a user."""
    scheme, _, rest = uri.partition(":///")
    if scheme.partition("+")[0] == "sqlite" and rest not in ("", ":memory:"):
        database = Path(unquote(rest.partition("?")[0])).resolve()
        return database.with_name(f".{database.name}.lock")
    owner = f"{os.path.expanduser('~')} {uri}"
    return Path(tempfile.gettempdir(), f"ppo-mlflow-{zlib.crc32(owner.encode()):08x}.lock")


TRACKERS = {"wandb": WeightsAndBiases, "mlflow": MLflow}

"""Weights & Biases and MLflow. Each runs in a child process, so that whatever goes wrong there, training goes on."""

import json
import math
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ppo.base import require


class WeightsAndBiases:
    def open(self, known_id: str | None, task: str, name: str, params: dict[str, Any]) -> str:
        self._wandb = wandb = require("wandb", "wandb")
        settings = wandb.setup().settings  # As its own environment variables have them.
        self._run = run = wandb.init(
            id=known_id,
            resume="allow",
            name=settings.run_name or name,
            group=settings.run_group or task,
            project=settings.project or "ppo",
            settings=wandb.Settings(console="off"),
        )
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


class MLflow:
    def open(self, known_id: str | None, task: str, name: str, params: dict[str, Any]) -> str:
        self._mlflow = mlflow = require("mlflow", "mlflow")
        run = mlflow.start_run(run_id=known_id, run_name=None if known_id else name, tags={"task": task})
        texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in params.items()}
        # A param can be logged only once, so what a resume changed becomes a tag.
        before = run.data.params
        mlflow.log_params({key: text for key, text in texts.items() if key not in before})
        mlflow.set_tags({f"resumed with/{key}": text for key, text in texts.items() if before.get(key, text) != text})
        self._names: dict[str, str] = {}
        return run.info.run_id

    def log(self, steps: int, numbers: Mapping[str, float]) -> None:
        finite = {self._name(name): number for name, number in numbers.items() if math.isfinite(number)}
        self._mlflow.log_metrics(finite, step=steps, timestamp=int(1000 * time.time()))

    def add_video(self, path: Path) -> None:
        self._mlflow.log_artifact(str(path))

    def finish(self, has_failed: bool) -> None:
        self._mlflow.end_run("KILLED" if has_failed else "FINISHED")

    def _name(self, name: str) -> str:
        """MLflow takes few signs in a name, and none that would be an odd path."""
        if name not in self._names:
            plain = "/".join(part if part.strip(".") else "_" for part in re.sub(r"[^\w./ -]", "_", name).split("/"))
            self._names[name] = f"{plain}_{len(self._names)}" if plain in self._names.values() else plain
        return self._names[name]


TRACKERS = {"wandb": WeightsAndBiases, "mlflow": MLflow}

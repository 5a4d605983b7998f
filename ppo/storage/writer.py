"""Keep a run's folder current while it trains."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from ppo.acting.episodes import Episode
from ppo.arrays import State
from ppo.config import Config
from ppo.storage.archive import save_archive
from ppo.storage.atomic import PARTIAL, write_whole
from ppo.storage.events import Events
from ppo.storage.log_reader import read_log
from ppo.storage.logs import Cell, Log
from ppo.storage.run_folder import RunFolder

_COLUMNS = {
    "loss": (
        *("actor loss", "critic_loss", "steps", "seconds", "entropy", "approx_kl", "clip_fraction"),
        *("explained_variance", "actor_lr", "critic_lr", "clip", "entropy_loss_coef", "epochs"),
        *("score", "success_rate", "collect_seconds", "update_seconds", "policy_lag", "queue_depth", "dropped"),
    ),
    "score": ("scores", "steps", "length", "success"),
    "eval": ("steps", "seconds", "mean", "std", "success_rate", "iteration"),
}


class RunWriter:
    """Writes into a folder whose lock the caller holds."""

    def __init__(self, folder: RunFolder, config: Config, notify: Callable[[str], None]) -> None:
        self.folder, self._config, self._notify = folder, config, notify
        self._logs = {name: Log(folder.path, f"{name}_logs.csv", columns, notify) for name, columns in _COLUMNS.items()}
        self._milestones: list[State] = []
        self._events: Events | None = None

    def open(self, state: State | None, iterations: int, steps: int) -> None:
        """Put the folder as it was at `state`, or at a run's start. Later checkpoints are set aside."""
        checkpoints = self.folder.checkpoints
        checkpoints.folder.mkdir(exist_ok=True)
        for folder in (self.folder.path, checkpoints.folder):
            for leftover in folder.glob(f"{PARTIAL}*"):
                leftover.unlink()
        if later := [iteration for iteration in checkpoints.iterations() if iteration > iterations]:
            aside = checkpoints.folder / f"set-aside-{datetime.now():%Y-%m-%d_%H-%M-%S.%f}"
            (aside / "checkpoints").mkdir(parents=True)
            policies = (self.folder.config_path, self.folder.policy_path, self.folder.best_policy_path)
            for path in (*policies, *(path for log in self._logs.values() for path in (log.public, log.master))):
                with suppress(FileNotFoundError):
                    shutil.copy(path, aside / path.relative_to(self.folder.path))
            for iteration in reversed(later):
                checkpoints.path(iteration).rename(aside / "checkpoints" / checkpoints.path(iteration).name)
            self._notify(f"What came after iteration {iterations} is kept as a run of its own, in {aside}.")
        self.set_state(state)
        self._events = Events(self.folder.path / "tensorboard", steps)

    def close(self) -> None:
        if self._events:
            self._events.close()

    def read_history(self) -> State:
        return {
            "episodes": read_log(self._logs["score"].master, ("scores", "steps", "success")),
            "iterations": read_log(self._logs["loss"].master, ("actor loss", "critic_loss", "steps")),
        }

    def add_episodes(self, first_index: int, ended: Sequence[tuple[int, Episode]]) -> None:
        self._logs["score"].append(
            (index, score, steps, length, None if success is None else int(success))
            for index, (steps, (score, length, success)) in enumerate(ended, first_index)
        )

    def add_row(self, log: str, index: int, row: Mapping[str, Cell]) -> None:
        """A row of the `loss` or the `eval` log, which TensorBoard gets too."""
        assert self._events
        self._logs[log].append([(index, *(row[column] for column in _COLUMNS[log]))])
        prefix = "train" if log == "loss" else log
        scalars = {f"{prefix}/{name.replace(' ', '_')}": row[name] for name in _COLUMNS[log] if name != "steps"}
        self._events.add(int(row["steps"] or 0), scalars)

    def add_note(self, text: str) -> None:
        with suppress(OSError), (self.folder.path / "train.log").open("a", encoding="utf-8") as file:
            print(f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}", file=file)

    def save_checkpoint(self, state: State) -> None:
        iterations, seconds = state["counters"]["iterations"], state["counters"]["seconds"]
        last_kept = self._milestones[-1]["seconds"] if self._milestones else 0.0
        if self._config.keep_every_hours and seconds - last_kept >= 3600 * self._config.keep_every_hours:
            self._milestones.append({"iteration": iterations, "seconds": seconds})
        for log in self._logs.values():
            log.sync()
        self.folder.checkpoints.save(
            iterations, state | {"config": self._config.as_params(), "folder": self.get_state()}
        )
        keep = [kept["iteration"] for kept in (*self._milestones, state["best"]) if kept]
        self.folder.checkpoints.prune(self._config.keep_checkpoints, keep)

    def save_policies(self, policy: State, best: State | None) -> None:
        save_archive(self.folder.policy_path, "policy", policy)
        if best:
            save_archive(self.folder.best_policy_path, "policy", best["policy"])
        else:
            self.folder.best_policy_path.unlink(missing_ok=True)

    def save_file(self, name: str, content: bytes) -> None:
        write_whole(self.folder.path / name, content)

    def get_state(self) -> State:
        logs = {name: log.get_state() for name, log in self._logs.items()}
        return {"logs": logs, "milestones": list(self._milestones)}

    def set_state(self, state: State | None) -> None:
        self._milestones = list(state["milestones"]) if state else []
        for name, log in self._logs.items():
            log.set_state(state and state["logs"][name])

"""Keep a run's folder current while it trains."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from ppo.base import Snapshot
from ppo.config import Config
from ppo.storage.archive import save_archive
from ppo.storage.atomic import PARTIAL, InUseError, move, write_whole
from ppo.storage.log_reader import parse_log
from ppo.storage.logs import Log, as_table
from ppo.storage.run_folder import RunFolder


class RunWriter:
    """Writes into a folder whose lock the caller holds."""

    def __init__(
        self,
        folder: RunFolder,
        config: Config,
        columns: Snapshot,
        notify: Callable[[str], None],
        files_digest: str = "",
    ) -> None:
        """`files_digest` stands for the contents of the task's files. Each checkpoint records it."""
        self._files_digest = files_digest
        self.folder, self._config, self._notify = folder, config, notify
        self.logs = {name: Log(folder.path, f"{name}_logs.csv", names, notify) for name, names in columns.items()}
        self._milestones: list[Snapshot] = []
        self._stale: set[Path] = set()
        self.has_set_aside = False
        self.events: Any = None
        """TensorBoard's `Events`, once the folder is open."""

    def open(self, snapshot: Snapshot | None, iterations: int, steps: int, is_evaluation_due: bool) -> None:
        """Put the folder as it was at `snapshot`, or at a run's start. Later checkpoints are set aside."""
        checkpoints = self.folder.checkpoints
        checkpoints.folder.mkdir(exist_ok=True)
        for folder in (self.folder.path, checkpoints.folder):
            for leftover in folder.glob(f"{PARTIAL}*"):
                leftover.unlink()
        if later := [iteration for iteration in checkpoints.iterations() if iteration > iterations]:
            aside = checkpoints.folder / f"set-aside-{datetime.now():%Y-%m-%d_%H-%M-%S.%f}"
            (aside / "checkpoints").mkdir(parents=True)
            policies = (self.folder.config_path, self.folder.policy_path, self.folder.best_policy_path)
            for path in (*policies, *(path for log in self.logs.values() for path in (log.public, log.master))):
                with suppress(FileNotFoundError):
                    shutil.copy(path, aside / path.relative_to(self.folder.path))
            if (self.folder.path / "source").is_dir():
                shutil.copytree(self.folder.path / "source", aside / "source")
            for iteration in reversed(later):
                move(checkpoints.path(iteration), aside / "checkpoints" / checkpoints.path(iteration).name)
            self.has_set_aside = True
            self._notify(f"What came after iteration {iterations} is kept as a run of its own, in {aside}.")
        self.restore(snapshot)
        from ppo.storage.events import Events  # Slow to import, and a dry run does not need it.

        self.events = Events(self.folder.path / "tensorboard", steps, is_evaluation_due)

    def close(self) -> None:
        for log in self.logs.values():
            log.close()
        if self.events:
            self.events.close()

    def move_to(self, folder: RunFolder) -> None:
        self.folder = folder
        for log in self.logs.values():
            log.move_to(folder.path)

    def read_history(self) -> Snapshot:
        return read_history(self.folder, self.snapshot())

    def add_note(self, text: str) -> None:
        with suppress(OSError), (self.folder.path / "train.log").open("a", encoding="utf-8") as file:
            print(f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}", file=file)

    def save_checkpoint(self, snapshot: Snapshot, position: Snapshot) -> None:
        """`position` is this writer's snapshot at that iteration. Trouble with the logs does not prevent the save."""
        iterations, seconds = snapshot["counters"]["iterations"], snapshot["counters"]["seconds"]
        last_kept = self._milestones[-1]["seconds"] if self._milestones else 0.0
        if self._config.keep_every_hours and seconds - last_kept >= 3600 * self._config.keep_every_hours:
            self._milestones.append({"iteration": iterations, "seconds": seconds})
        position["milestones"] = list(self._milestones)
        position["files digest"] = self._files_digest
        for log in self.logs.values():
            with suppress(OSError):  # A resume checks each log against its position, and says if it is damaged.
                log.sync()
        self.folder.checkpoints.folder.mkdir(exist_ok=True)
        self.folder.checkpoints.save(iterations, snapshot | {"config": self._config.as_params(), "folder": position})
        keep = [kept["iteration"] for kept in (*self._milestones, snapshot["best"]) if kept]
        keep += snapshot["former_bests"]
        self.folder.checkpoints.prune(self._config.keep_checkpoints, keep)

    def save_policies(self, policy: Snapshot, best: Snapshot | None) -> None:
        task = {"task": json.dumps(self._config.task_params())}  # So that the file can be evaluated on its own.
        with self._unless_in_use(path := self.folder.policy_path, "latest"):
            save_archive(path, "policy", policy | task)
        if best:
            with self._unless_in_use(path := self.folder.best_policy_path, str(best["iteration"])):
                save_archive(path, "policy", best["policy"] | task)
        else:
            self.folder.best_policy_path.unlink(missing_ok=True)

    def save_weights(self, networks: Mapping[str, Any]) -> None:
        for name, network in networks.items():
            with tempfile.TemporaryDirectory() as scratch:  # HDF5 does not fail cleanly on a full disk.
                network.save_weights(path := Path(scratch) / f"{name}.weights.h5")
                self.save_file(path.name, path.read_bytes())

    def save_file(self, name: str, content: bytes) -> None:
        with self._unless_in_use(path := self.folder.path / name):
            write_whole(path, content)

    @contextmanager
    def _unless_in_use(self, path: Path, checkpoint: str = "") -> Iterator[None]:
        """The checkpoint holds all that these files do, so a viewer that has one open does not end the run."""
        try:
            yield
        except InUseError:
            if path not in self._stale:
                instead = f' Until then, play the checkpoint "{checkpoint}".' * bool(checkpoint)
                self._notify(f"{path} is open in another program, and is out of date until a later save.{instead}")
            self._stale.add(path)
        else:
            self._stale.discard(path)

    def snapshot(self) -> Snapshot:
        logs = {name: log.snapshot() for name, log in self.logs.items()}
        return {"logs": logs, "milestones": list(self._milestones)}

    def restore(self, snapshot: Snapshot | None) -> None:
        self._milestones = list(snapshot["milestones"]) if snapshot else []
        for name, log in self.logs.items():
            log.restore(snapshot and snapshot["logs"].get(name))


def read_history(folder: RunFolder, position: Snapshot) -> Snapshot:
    """The logs as a `History` takes them, up to this snapshot of a `RunWriter`."""
    tables, names = {}, {"score": "episodes", "loss": "iterations"}
    for name, end in position["logs"].items():
        master = folder.checkpoints.folder / f"{name}_logs.csv.master"
        tables[names.get(name, name)] = parse_log(
            as_table(master.read_bytes()[: end["bytes"]]), master, ["steps"], None
        )
    return tables

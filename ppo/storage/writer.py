"""Keep a run's folder current while it trains.

A snapshot is an object's contents as nested dicts of arrays. Each log has a public CSV file, which users may edit, and
a master copy under checkpoints/, which only grows.
"""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypedDict

from ppo.base import Snapshot
from ppo.config import Config
from ppo.storage.archive import save_archive
from ppo.storage.atomic import PARTIAL, InUseError, move, write_whole
from ppo.storage.log_reader import parse_whole_log
from ppo.storage.logs import Log
from ppo.storage.master_format import as_plain_csv
from ppo.storage.run_folder import RunFolder

if TYPE_CHECKING:
    from ppo.storage.events import Events

_SECONDS_IN_AN_HOUR = 3600
_HISTORY_KEYS = {"score": "episodes", "loss": "iterations"}
"""The two logs that have another name in a `History`'s snapshot."""


class Milestone(TypedDict):
    """A checkpoint that is kept for good because of `KEEP_EVERY_HOURS`."""

    iteration: int
    seconds: float
    """How long the run had trained by then."""


class Network(Protocol):
    """What the writer needs of a Keras model."""

    def save_weights(self, path: Path, /) -> None:
        """Write the weights to a `.weights.h5` file."""


class RunWriter:
    """Writes logs, checkpoints and policies into a run's folder, whose lock the caller holds.

    Its snapshot is called a position: how long each log is, and which checkpoints are milestones.
    """

    def __init__(
        self,
        folder: RunFolder,
        config: Config,
        columns: Mapping[str, Sequence[str]],
        notify: Callable[[str], None],
        files_digest: str = "",
    ) -> None:
        """`columns` has each log's name, such as "loss", with its first columns. `notify` shows a line to the user.

        `files_digest` stands for the contents of the task's files. Each checkpoint records it.
        """
        self.folder = folder
        self.logs = {log: Log(folder.path, f"{log}_logs.csv", names, notify) for log, names in columns.items()}
        self.has_set_aside = False
        """Whether `open` found later checkpoints than the one to go on from, and moved them away."""
        self._config = config
        self._notify = notify
        self._files_digest = files_digest
        self._milestones: list[Milestone] = []
        self._stale_files: set[Path] = set()
        """The files whose last save failed because another program had them open."""
        self._events: Events | None = None

    @property
    def events(self) -> "Events":
        """The run's event file for TensorBoard."""
        assert self._events is not None, "The writer has not been opened."
        return self._events

    def open(self, snapshot: Snapshot | None, iterations: int, steps: int, is_evaluation_due: bool) -> None:
        """Put the folder as it was at the position `snapshot` or, given None, at a run's start.

        `iterations` and `steps` say how far the run had got by then, and `is_evaluation_due` that its next act is to
        evaluate. Later checkpoints are set aside.
        """
        from ppo.storage.events import Events  # Slow to import, and a dry run does not need it.

        self.folder.checkpoints.folder.mkdir(exist_ok=True)
        self._remove_partial_files()
        self._set_aside_all_after(iterations)
        self.restore(snapshot)
        self._events = Events(self.folder.path / "tensorboard", steps, is_evaluation_due)

    def close(self) -> None:
        """Close the logs and the event file."""
        for log in self.logs.values():
            log.close()
        if self._events:
            self._events.close()

    def move_to(self, folder: RunFolder) -> None:
        """Write into this folder from now on, as when the user has renamed the run's."""
        self.folder = folder
        for log in self.logs.values():
            log.move_to(folder.path)

    def read_history(self) -> Snapshot:
        """Read back all that has been logged, as a snapshot for `History.restore`."""
        return read_history(self.folder, self.snapshot())

    def add_note(self, text: str) -> None:
        """Append a dated line to train.log, if that can be done."""
        path = self.folder.path / "train.log"
        with suppress(OSError), path.open("a", encoding="utf-8") as file:
            print(f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}", file=file)

    def save_checkpoint(self, snapshot: Snapshot, position: Snapshot) -> None:
        """Save the run's `snapshot` as a checkpoint, and delete the checkpoints that are no longer to be kept.

        `position` is this writer's own snapshot from the same iteration, and gets the present milestones.
        """
        iterations = snapshot["counters"]["iterations"]
        self._add_milestone_if_due(iterations, seconds=snapshot["counters"]["seconds"])
        position["milestones"] = list(self._milestones)
        position["files digest"] = self._files_digest

        for log in self.logs.values():
            # Trouble with a log must not prevent the save. A resume checks each log, and says if it is damaged.
            with suppress(OSError):
                log.sync()

        checkpoints = self.folder.checkpoints
        checkpoints.folder.mkdir(exist_ok=True)
        checkpoints.save(iterations, snapshot | {"config": self._config.as_params(), "folder": position})

        kept_for_good = [milestone["iteration"] for milestone in self._milestones]
        if snapshot["best"]:
            kept_for_good.append(snapshot["best"]["iteration"])
        # These iterations were the best before the task was changed.
        kept_for_good += snapshot["former_bests"]
        checkpoints.prune(keep_last=self._config.keep_checkpoints, keep_too=kept_for_good)

    def save_policies(self, policy: Snapshot, best: Snapshot | None) -> None:
        """Write policy.npz, and best_policy.npz from the "policy" in `best`. With no `best`, that file is removed."""
        task = {"task": json.dumps(self._config.task_params())}  # So that the file can be evaluated on its own.
        latest_path = self.folder.policy_path
        with self._unless_in_use(latest_path, checkpoint="latest"):
            save_archive(latest_path, "policy", policy | task)

        best_path = self.folder.best_policy_path
        if best:
            with self._unless_in_use(best_path, checkpoint=str(best["iteration"])):
                save_archive(best_path, "policy", best["policy"] | task)
        else:
            best_path.unlink(missing_ok=True)

    def save_weights(self, networks: Mapping[str, Network]) -> None:
        """Write each network's weights in Keras's format, as `NAME.weights.h5`."""
        for name, network in networks.items():
            with tempfile.TemporaryDirectory() as scratch:  # HDF5 does not fail cleanly on a full disk.
                path = Path(scratch) / f"{name}.weights.h5"
                network.save_weights(path)
                self.save_file(path.name, path.read_bytes())

    def save_file(self, name: str, content: bytes) -> None:
        """Write a file in the run's folder, unless another program has it open."""
        path = self.folder.path / name
        with self._unless_in_use(path):
            write_whole(path, content)

    def snapshot(self) -> Snapshot:
        """The present position: how long each log is, and which checkpoints are milestones."""
        logs = {name: log.snapshot() for name, log in self.logs.items()}
        return {"logs": logs, "milestones": list(self._milestones)}

    def restore(self, snapshot: Snapshot | None) -> None:
        """Cut the logs and the milestones back to a position or, given None, to a run's start."""
        self._milestones = list(snapshot["milestones"]) if snapshot else []
        log_positions = snapshot["logs"] if snapshot else {}
        for name, log in self.logs.items():
            log.restore(log_positions.get(name))

    def _remove_partial_files(self) -> None:
        """Delete the half-written files that a killed trainer left."""
        for folder in (self.folder.path, self.folder.checkpoints.folder):
            for leftover in folder.glob(f"{PARTIAL}*"):
                leftover.unlink()

    def _set_aside_all_after(self, iterations: int) -> None:
        """Move any checkpoints from after this many iterations into a new folder, and make that a run of its own."""
        checkpoints = self.folder.checkpoints
        later = [iteration for iteration in checkpoints.iterations() if iteration > iterations]
        if not later:
            return
        aside = RunFolder(checkpoints.folder / f"set-aside-{datetime.now():%Y-%m-%d_%H-%M-%S.%f}")
        aside.checkpoints.folder.mkdir(parents=True)
        self._copy_files_to(aside.path)
        for iteration in reversed(later):
            move(checkpoints.path(iteration), aside.checkpoints.path(iteration))
        self.has_set_aside = True
        self._notify(f"What came after iteration {iterations} is kept as a run of its own, in {aside.path}.")

    def _copy_files_to(self, target: Path) -> None:
        """Copy the run's params, policies, logs and `source/` into another run's folder."""
        paths = [self.folder.config_path, self.folder.policy_path, self.folder.best_policy_path]
        for log in self.logs.values():
            paths += [log.public, log.master]
        for path in paths:
            with suppress(FileNotFoundError):
                shutil.copy(path, target / path.relative_to(self.folder.path))
        source = self.folder.path / "source"
        if source.is_dir():
            shutil.copytree(source, target / "source")

    def _add_milestone_if_due(self, iterations: int, seconds: float) -> None:
        """Make this iteration a milestone if the run has trained for `KEEP_EVERY_HOURS` since the last one."""
        hours = self._config.keep_every_hours
        last_milestone_seconds = self._milestones[-1]["seconds"] if self._milestones else 0.0
        if hours and seconds - last_milestone_seconds >= _SECONDS_IN_AN_HOUR * hours:
            self._milestones.append(Milestone(iteration=iterations, seconds=seconds))

    @contextmanager
    def _unless_in_use(self, path: Path, checkpoint: str = "") -> Iterator[None]:
        """Let the block fail to write `path` if another program has that open, and tell the user once.

        A checkpoint holds all that such files do, so a viewer need not end the run. `checkpoint` names one that the
        user can play in the file's place.
        """
        try:
            yield
        except InUseError:
            if path not in self._stale_files:
                message = f"{path} is open in another program, and is out of date until a later save."
                if checkpoint:
                    message += f' Until then, play the checkpoint "{checkpoint}".'
                self._notify(message)
            self._stale_files.add(path)
        else:
            self._stale_files.discard(path)


def read_history(folder: RunFolder, position: Snapshot) -> Snapshot:
    """Read the logs' master copies up to a `RunWriter`'s position, as a snapshot for `History.restore`."""
    history = {}
    for log, log_position in position["logs"].items():
        path = folder.checkpoints.folder / f"{log}_logs.csv.master"
        master = path.read_bytes()[: log_position["bytes"]]
        key = _HISTORY_KEYS.get(log, log)
        history[key] = parse_whole_log(as_plain_csv(master), path)
    return history

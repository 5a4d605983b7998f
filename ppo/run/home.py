"""Take a run's folder for training: a new one, or one to go on in."""

from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace

from ppo.base import InputError, RunError, Snapshot
from ppo.config import key_of
from ppo.envs import user_files
from ppo.reporting.console import Console
from ppo.run.run import Run
from ppo.storage import History, RunFolder, claim, lock
from ppo.storage.source_copies import keep_copies
from ppo.storage.whereabouts import Whereabouts
from ppo.storage.writer import RunWriter, read_history


@dataclass
class Home:
    """A run's folder, and how far the run had got when it was last written."""

    folder: RunFolder
    is_started: bool = False
    position: Snapshot | None = None
    """A snapshot of the `RunWriter`."""
    changes: list[Snapshot] = field(default_factory=list)
    """The params that were changed on resuming."""

    def open(self, run: Run, columns: Snapshot, console: Console, stack: ExitStack) -> RunWriter:
        """Lock the folder until `stack` closes, and put it as it was at the run's present iteration."""
        if self.is_started:
            stack.enter_context(lock(self.folder.path))
        else:
            self.folder, held = claim(self.folder, may_rename=not run.plan.is_named)
            stack.enter_context(held)
            run.plan = replace(run.plan, config=run.plan.config.changed({"exp_name": self.folder.path.name}))
        writer = stack.enter_context(closing(RunWriter(self.folder, run.plan.config, columns, console.warn)))
        self._stack, self._whereabouts = stack, stack.enter_context(closing(Whereabouts(self.folder.path)))
        if not self.is_started:
            self._write_record(run)
        console.log = writer.add_note  # Only now: a folder with a train.log but no record could not be used again.
        writer.open(self.position, run.counters.iterations, run.counters.steps, run.counters.is_evaluation_due)
        if self.is_started:  # Only now, so that a run that `open` has set aside keeps its own params.
            self._write_record(run)
        keep_copies(self.folder.path, user_files(run.plan.source), run.counters.iterations)
        if self.position:
            run.history.restore(writer.read_history())
        self.is_started = True
        return writer

    def recall(self, history: History) -> None:
        """Before the folder is opened, which is when a damaged log is mended or reported."""
        with suppress(OSError, InputError, KeyError):
            history.restore(read_history(self.folder, self.position or {}))

    def check_in_place(self) -> None:
        """Another run may since have taken the path, and must not get our rows."""
        if self._whereabouts.has_moved():
            raise RunError(f"the run's folder {self.folder.path} has been moved or removed.")

    def follow(self, run: Run, writer: RunWriter) -> None:
        """Point at the folder where it is now. If it is gone, make it again."""
        if self._whereabouts.has_moved():
            if found := self._whereabouts.find():
                self.folder = RunFolder(found)
            else:
                self.folder, held = claim(self.folder, may_rename=True)
                self._stack.enter_context(held)
                run.saved_iterations = 0
            writer.move_to(self.folder)
        if not self.folder.config_path.exists():
            self._write_record(run)

    def _write_record(self, run: Run) -> None:
        self.folder.write_record(
            run.plan.config, run.plan.env_from_python, self.changes, sorted(map(key_of, run.plan.given))
        )

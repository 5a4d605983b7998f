"""Take a run's folder for training: a new one, or one to go on in."""

from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, field
from types import TracebackType

from ppo.base import InputError, RunError, Snapshot
from ppo.config.layers import Kind, Layer
from ppo.reporting.console import Console
from ppo.run.run import Run
from ppo.storage import History, RunFolder, claim, lock, write_whole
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
    is_tentative: bool = False
    """A resume has yet to train or save. If it fails before that, the folder is left as it was."""
    brings_changes: bool = False
    """That resume has other params or files than the run had."""
    _source_files: Snapshot | None = None
    """What the record says that `source/` holds."""

    def go_on_from(self, record: Snapshot, brings_changes: bool) -> None:
        """Note that this is a resume of the run with this record."""
        self.is_tentative = True
        self.brings_changes = brings_changes
        self._source_files = record.get("source files")

    def open(self, run: Run, columns: Snapshot, console: Console, stack: ExitStack) -> RunWriter:
        """Lock the folder until `stack` closes, and put it as it was at the run's present iteration."""
        if self.is_started:
            stack.enter_context(lock(self.folder.path))
        else:
            self._claim(run, stack)
        writer = RunWriter(self.folder, run.plan.config, columns, console.warn, run.plan.files.digest())
        stack.enter_context(closing(writer))
        self._stack = stack
        self._whereabouts = stack.enter_context(closing(Whereabouts(self.folder.path)))
        self._first_iteration = run.counters.iterations
        if not self.is_started:
            self._source_files = asdict(run.plan.files)
            self._write_record(run)
        console.log = writer.add_note  # Only now: a folder with a train.log but no record could not be used again.
        writer.open(self.position, run.counters.iterations, run.counters.steps, run.counters.is_evaluation_due)
        if self.is_tentative:  # Only now, so that a run that `open` has set aside keeps its own params.
            self._earlier_record = self.folder.config_path.read_bytes()
            stack.push(self._undo_after_error)
            self._write_record(run)
        elif not self.is_started:
            keep_copies(self.folder.path, run.plan.files, self._first_iteration)
        if self.position:
            run.history.restore(writer.read_history())
        self.is_started = True
        return writer

    def commit(self, run: Run) -> None:
        """A resume has shown that it works, so its params and files take the place of the earlier ones."""
        if self.is_tentative:
            keep_copies(self.folder.path, run.plan.files, self._first_iteration)
            if self._source_files != asdict(run.plan.files):
                self._source_files = asdict(run.plan.files)
                self._write_record(run)
            self.is_tentative = False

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
            found = self._whereabouts.find()
            if found:
                self.folder = RunFolder(found)
            else:
                self.folder, held = claim(self.folder, may_rename=True)
                self._stack.enter_context(held)
                self.is_tentative = False
                self._source_files = asdict(run.plan.files)
                keep_copies(self.folder.path, run.plan.files, self._first_iteration)
                run.saved_iterations = 0
            writer.move_to(self.folder)
        if not self.folder.config_path.exists():
            self._write_record(run)

    def _claim(self, run: Run, stack: ExitStack) -> None:
        self.folder, held = claim(self.folder, may_rename=not run.plan.is_named)
        stack.enter_context(held)
        if self.folder.path.name != run.plan.config.exp_name:
            renamed = Layer(Kind.KEPT, "the date and time", {"exp_name": self.folder.path.name})
            run.plan = run.plan.with_layer(renamed)

    def _undo_after_error(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        """An interrupt is no fault of the changes, and the command that goes on from it does not repeat them."""
        if self.is_tentative and isinstance(error, Exception):
            with suppress(OSError):
                write_whole(self.folder.config_path, self._earlier_record)

    def _write_record(self, run: Run) -> None:
        plan = run.plan
        self.folder.write_record(plan.config, plan.layers, plan.env_from_python, self.changes, self._source_files)

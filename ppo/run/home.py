"""Take a run's folder for training: a new one, or one to go on in.

The record is the folder's run_config.json. A resume is tentative until it has trained or saved: if it fails before
that, its record is put back.
"""

from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from types import TracebackType

from ppo.base import InputError, RunError, Snapshot
from ppo.config.layers import Kind, Layer
from ppo.reporting.console import Console
from ppo.run.planning import Plan, Resume
from ppo.run.run import Run
from ppo.storage import History, RunFolder, claim, lock, write_whole
from ppo.storage.source_copies import keep_copies
from ppo.storage.whereabouts import Whereabouts
from ppo.storage.writer import RunWriter, read_history


class Home:
    """A run's folder, and how far the run had got when it was last written. Its record is `run_config.json`."""

    def __init__(self, folder: RunFolder) -> None:
        """The home of a new run. Nothing is made before `open`."""
        self.folder = folder
        self.is_started = False
        """Whether the folder exists, and is this run's."""
        self.position: Snapshot | None = None
        """How far its files had been written at the run's present iteration: a snapshot of the `RunWriter`."""
        self.is_tentative = False
        """A resume has yet to train or save. If it fails before that, the folder is left as it was."""
        self.brings_changes = False
        """That resume has other params or files than the run had."""
        self._changes: list[Snapshot] = []
        """For the record: the params that each resume has changed."""
        self._source_files: Snapshot | None = None
        """For the record: what `source/` holds."""
        self._had_evaluation_env = False
        """For the record: whether the run has ever been given an `eval_env`."""

    @classmethod
    def of_resume(cls, resume: Resume) -> "Home":
        """The home of a stored run that is to go on."""
        home = cls(resume.stored.folder)
        home.is_started = True
        home.position = resume.snapshot["folder"] if resume.snapshot else None
        home.is_tentative = True
        home.brings_changes = resume.brings_changes
        home._changes = resume.changes
        home._source_files = resume.stored.record.get("source files")
        home._had_evaluation_env = resume.stored.had_evaluation_env
        return home

    def open(
        self, run: Run, columns: Snapshot, console: Console, stack: ExitStack, is_evaluation_due: bool
    ) -> RunWriter:
        """Lock the folder until `stack` closes, and put it as it was at the run's present iteration.

        `columns` are those that each new log starts with. A new run gets another name if its own is taken.

        `is_evaluation_due` says that the present iteration has yet to be evaluated. Returns the writer of the folder's
        files.
        """
        self._stack = stack
        self._first_iteration = run.counters.iterations
        if self.is_started:
            stack.enter_context(lock(self.folder.path))
        else:
            run.plan = self._claim(run.plan)
        plan = run.plan
        writer = RunWriter(self.folder, plan.config, columns, console.warn, plan.files.digest())
        stack.enter_context(closing(writer))
        self._whereabouts = stack.enter_context(closing(Whereabouts(self.folder.path)))

        if not self.is_started:
            self._source_files = asdict(plan.files)
            self._write_record(plan)
        console.log = writer.add_note  # Only now: a folder with a train.log but no record could not be used again.
        writer.open(self.position, run.counters.iterations, run.counters.steps, is_evaluation_due)

        # Only now: the writer has moved any later checkpoints into a run of their own, which needs the old record.
        if self.is_tentative:
            self._earlier_record = self.folder.config_path.read_bytes()
            stack.push(self._undo_after_error)
            self._write_record(plan)
        elif not self.is_started:
            keep_copies(self.folder.path, plan.files, self._first_iteration)
        if self.position:
            run.history.restore(writer.read_history())
        self.is_started = True
        return writer

    def commit(self, plan: Plan) -> None:
        """A resume has shown that it works, so its params and files take the place of the earlier ones."""
        if not self.is_tentative:
            return
        keep_copies(self.folder.path, plan.files, self._first_iteration)
        if self._source_files != asdict(plan.files):
            self._source_files = asdict(plan.files)
            self._write_record(plan)
        self.is_tentative = False

    def recall(self, history: History) -> None:
        """Fill the history from the logs, if they can be read. A damaged one is mended or reported only by `open`."""
        with suppress(OSError, InputError, KeyError):
            history.restore(read_history(self.folder, self.position or {}))

    def check_in_place(self) -> None:
        """Raise `RunError` if the open folder has been moved. Another run may have its path, and must not get rows."""
        if self._whereabouts.has_moved():
            raise RunError(f"the run's folder {self.folder.path} has been moved or removed.")

    def is_gone(self) -> bool:
        """Whether the open folder has been removed, or moved to where it cannot be found."""
        return self._whereabouts.has_moved() and not self._whereabouts.find()

    def follow(self, plan: Plan, writer: RunWriter) -> None:
        """Point at the open folder where it is now. If it is gone, make it again."""
        if self._whereabouts.has_moved():
            found = self._whereabouts.find()
            if found:
                self.folder = RunFolder(found)
            else:
                self._make_again(plan)
            writer.move_to(self.folder)
        if not self.folder.config_path.exists():
            self._write_record(plan)

    def _claim(self, plan: Plan) -> Plan:
        """Make and lock a new run's folder. Returns the plan, with the name that the folder got."""
        self.folder, held = claim(self.folder, may_rename=not plan.is_named)
        self._stack.enter_context(held)
        if self.folder.path.name == plan.config.exp_name:
            return plan
        return plan.with_layer(Layer(Kind.KEPT, "the date and time", {"exp_name": self.folder.path.name}))

    def _make_again(self, plan: Plan) -> None:
        """Make and lock a new folder in place of one that was removed, and copy the task's files into it."""
        self.folder, held = claim(self.folder, may_rename=True)
        self._stack.enter_context(held)
        self.is_tentative = False
        self._source_files = asdict(plan.files)
        keep_copies(self.folder.path, plan.files, self._first_iteration)

    def _undo_after_error(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        """An `ExitStack`'s callback: put the earlier record back if a resume fails before it has trained.

        After an interrupt, which is no `Exception`, the new record stays. The resume's changes were not at fault,
        and the command that the user is given to go on with does not repeat them.
        """
        if self.is_tentative and isinstance(error, Exception):
            with suppress(OSError):
                write_whole(self.folder.config_path, self._earlier_record)

    def _write_record(self, plan: Plan) -> None:
        self.folder.write_run_config(
            plan.config,
            plan.layers,
            plan.env_from_python,
            self._changes,
            self._source_files,
            has_evaluation_env=self._had_evaluation_env or plan.eval_env is not None,
        )

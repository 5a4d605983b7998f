"""Take a run's folder for training: a new one, or one to go on in."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace

from ppo.base import Snapshot
from ppo.envs import user_files
from ppo.reporting.console import Console
from ppo.run.run import Run
from ppo.storage import RunFolder, claim, lock
from ppo.storage.source_copies import keep_copies
from ppo.storage.writer import RunWriter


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
        console.log = writer.add_note
        if not self.is_started:
            self.folder.write_record(run.plan.config, run.plan.env_from_python, self.changes)
        writer.open(self.position, run.counters.iterations, run.counters.steps)
        if self.is_started:  # Only now, so that a run that `open` has set aside keeps its own params.
            self.folder.write_record(run.plan.config, run.plan.env_from_python, self.changes)
        keep_copies(self.folder.path, user_files(run.plan.source), run.counters.iterations)
        if self.position:
            run.history.restore(writer.read_history())
        self.is_started = True
        return writer

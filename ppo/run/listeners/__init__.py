"""What happens after each iteration. To add something, write a `Listener` and list it in `Listeners`."""

from collections.abc import Iterator

from ppo.base import Snapshot
from ppo.run.listeners.endings import Endings
from ppo.run.listeners.evaluations import Evaluations
from ppo.run.listeners.levels import Levels
from ppo.run.listeners.listener import Listener, Outlets
from ppo.run.listeners.logs import COLUMNS, Logs
from ppo.run.listeners.plots import Plots
from ppo.run.listeners.progress import Progress
from ppo.run.listeners.saves import Saves
from ppo.run.listeners.signs import Signs
from ppo.run.listeners.task_logs import TaskLogs
from ppo.run.listeners.trackers import Trackers
from ppo.run.listeners.verdicts import Verdicts
from ppo.run.run import Run


class Listeners:
    """All of one run's listeners, in the order in which they are told."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.evaluations = Evaluations(run)
        self.saves = Saves(run, self.evaluations, whole=self)
        self.progress = Progress(run)
        # Whatever adds to a checkpoint or the logs comes before the saves. Whatever only shows the run comes after, so
        # that it cannot hold up a save.
        self._in_order = [
            self.evaluations,
            Logs(run),
            TaskLogs(run),
            Levels(run),
            Signs(run),
            self.saves,
            Plots(run),
            Verdicts(run, self.evaluations),
            Endings(run),
            self.progress,
            Trackers(run, self.evaluations),
        ]

    def __iter__(self) -> Iterator[Listener]:
        return iter(self._in_order)

    def snapshot(self) -> Snapshot:
        """The run's snapshot, with each listener's own state added. A checkpoint holds this."""
        snapshot = self._run.snapshot()
        for listener in self:
            listener.add_state_to(snapshot)
        return snapshot

    def restore(self, snapshot: Snapshot) -> None:
        """Put the run and each listener back to such a snapshot."""
        self._run.restore(snapshot)
        for listener in self:
            listener.restore(snapshot)

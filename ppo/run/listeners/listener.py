"""What a listener is given, and when it is called."""

from dataclasses import dataclass

from ppo.base import Snapshot
from ppo.config import Config
from ppo.reporting.console import Console
from ppo.run.home import Home
from ppo.run.run import Record, Run
from ppo.storage.writer import RunWriter


@dataclass(frozen=True, kw_only=True)
class Outlets:
    """Where the listeners may write during one call of `train`. A run without a folder has only the console."""

    console: Console
    home: Home | None
    writer: RunWriter | None


class Listener:
    """Follows a run, for as long as its agent lives. It reads the `Run`, and changes nothing in it but the logs.

    What it has to remember across a resume, it saves in `add_state_to` and takes up again in `restore`.
    """

    console: Console
    home: Home | None
    writer: RunWriter | None

    def __init__(self, run: Run) -> None:
        self.run = run
        self.warned: list[str] = []
        """The topics of the warnings that have been given, and are not to be given again."""

    @property
    def config(self) -> Config:
        return self.run.plan.config

    def open(self, outlets: Outlets) -> None:
        """A call of `train` begins."""
        self.console = outlets.console
        self.home = outlets.home
        self.writer = outlets.writer
        self.on_start()

    def warn_once(self, topic: str, text: str) -> None:
        """Give a warning, unless one on this topic has been given in this run, also before a resume."""
        if topic not in self.warned:
            self.warned.append(topic)
            self.console.warn(text)

    def add_state_to(self, snapshot: Snapshot) -> None:
        """Add this listener's own entries to a snapshot of the run."""
        topics = snapshot.setdefault("warned", [])
        topics += [topic for topic in self.warned if topic not in topics]

    def restore(self, snapshot: Snapshot) -> None:
        """Take up those entries again. A checkpoint of an earlier release may lack some."""
        self.warned = list(snapshot.get("warned", ()))

    def on_start(self) -> None:
        """Called before the first iteration of each call of `train`."""

    def on_iteration(self, record: Record) -> None:
        """The run has counted this iteration. Interrupts wait for this, so it is for quick work only."""

    def after_iteration(self) -> None:
        """Every listener has had the record. This may take long, and may be interrupted."""

    def on_callback(self) -> None:
        """The user's callback has changed the environments, or has returned."""

    def on_finish(self) -> None:
        """The run has reached its end, or the callback has stopped it."""

    def on_failure(self) -> None:
        """An error or an interrupt is ending the run."""

    def close(self) -> None:
        """The call of `train` ends, in whatever way. This comes last."""

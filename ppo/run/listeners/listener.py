"""What a listener is given, and when it is called."""

from dataclasses import dataclass

from ppo.base import Episode
from ppo.memory import Rollout
from ppo.reporting.console import Console
from ppo.run.home import Home
from ppo.run.run import Run
from ppo.storage.writer import RunWriter


@dataclass
class Record:
    """What happened in one iteration."""

    rollout: Rollout
    ended: list[tuple[int, Episode]]
    """The episodes that ended, each with the run's steps at its end."""
    figures: dict[str, float]
    """The update's losses and rates, and where the time went."""


class Listener:
    def __init__(self, run: Run, home: Home | None, writer: RunWriter | None, console: Console) -> None:
        """`home` and `writer` are None in a run that writes nothing."""
        self.run, self.config, self.home, self.writer, self.console = run, run.plan.config, home, writer, console
        self.on_start()

    def warn_once(self, topic: str, text: str) -> None:
        """In the whole run, however often it is resumed."""
        if topic not in self.run.warned:
            self.run.warned.append(topic)
            self.console.warn(text)

    def on_start(self) -> None:
        """Before the first iteration."""

    def on_iteration(self, record: Record) -> None:
        """The run has counted this iteration. Interrupts wait for this, so it is for quick work only."""

    def after_iteration(self) -> None:
        """Once every listener has had the record. This may take long, and may be interrupted."""

    def on_callback(self) -> None:
        """The user's callback has changed the environments, or has returned."""

    def on_finish(self) -> None:
        """The run has reached its end, or the callback has stopped it."""

    def on_failure(self) -> None:
        """An error or an interrupt is ending the run."""

    def close(self) -> None:
        """Always called, last."""

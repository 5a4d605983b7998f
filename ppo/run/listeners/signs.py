"""Warn of the signs that a run is not learning."""

from ppo.reporting.signs import signs_in
from ppo.run.listeners.listener import Listener
from ppo.run.run import Record


class Signs(Listener):
    """Looks through the loss log after each iteration, and warns of each sign once."""

    def on_iteration(self, record: Record) -> None:
        losses = self.run.history.tables["loss"]
        for topic, text in signs_in(losses, self.config, self.run.plan.spaces, self.warned):
            self.warn_once(topic, f"Warning at {self.run.counters.steps:,} steps: {text}")

"""Warn of the signs that a run is not learning."""

from ppo.reporting.signs import signs_in
from ppo.run.listeners.listener import Listener, Record


class Signs(Listener):
    def on_iteration(self, record: Record) -> None:
        tables, spaces = self.run.history.tables, self.run.plan.spaces
        for topic, text in signs_in(tables["loss"], self.config, spaces, self.run.warned):
            self.warn_once(topic, f"Warning at {self.run.counters.steps:,} steps: {text}")

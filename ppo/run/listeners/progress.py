"""Keep the console's progress line current, and say how the run ended."""

from ppo.base import command, remedy
from ppo.reporting.console import Status
from ppo.run.listeners.listener import Listener, Record
from ppo.storage import RECENT_EPISODES


class Progress(Listener):
    def on_start(self) -> None:
        self.run.pace.restart()

    def on_iteration(self, record: Record) -> None:
        self.run.pace.add(len(record.rollout))

    def after_iteration(self) -> None:
        run, history = self.run, self.run.history
        if not run.pace.rate:  # A resume has caught up with an evaluation, and has yet to collect.
            return
        scores = history.scores.recent(RECENT_EPISODES), history.success_rate()
        self.console.show_status(Status(run.counters.steps, self.config.planned_steps, *scores, run.pace.rate))

    def on_finish(self) -> None:
        run, console = self.run, self.console
        console.end_status()
        reason = ": the latest scores average above SCORE_THRESHOLD" if run.has_reached_threshold else ""
        console.say(f"Finished {run.counters.steps:,} steps in {run.counters.seconds:,.0f} s{reason}.")
        way = remedy(command("evaluate", self.home.folder.path), "agent.test()") if self.home else "agent.test()"
        console.say(f"Watch it with: {way}")

    def on_failure(self) -> None:
        self.console.end_status()

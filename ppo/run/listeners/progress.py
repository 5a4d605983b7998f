"""Keep the console's progress line current, and say how the run ended."""

from ppo.base import command, remedy
from ppo.reporting.console import Status
from ppo.run.listeners.listener import Listener, Record


class Progress(Listener):
    def on_start(self) -> None:
        self.run.pace.restart()

    def on_iteration(self, record: Record) -> None:
        self.run.pace.add(len(record.rollout))

    def after_iteration(self) -> None:
        run = self.run
        if not run.pace.rate:  # A resume has caught up with an evaluation, and has yet to collect.
            return
        score, success_rate, _ = run.history.recent()
        status = Status(run.counters.steps, self.config.planned_steps, score, success_rate, run.pace.rate)
        self.console.show_status(status)

    def on_finish(self) -> None:
        run, console = self.run, self.console
        console.end_status()
        reason = ": the latest scores average above SCORE_THRESHOLD" if run.has_reached_threshold else ""
        console.say(f"Finished {run.counters.steps:,} steps in {run.counters.seconds:,.0f} s{reason}.")
        way = remedy(command("evaluate", self.home.folder.path), "agent.test()") if self.home else "agent.test()"
        console.say(f"Watch it with: {way}")

    def on_failure(self) -> None:
        self.console.end_status()

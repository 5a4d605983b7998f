"""Keep the console's progress line current, and say how the run ended."""

from pathlib import Path

from ppo.base import command, remedy
from ppo.reporting.console import Status
from ppo.run.listeners.listener import Listener, Record


class Progress(Listener):
    def on_start(self) -> None:
        self.run.pace.restart()
        self._had_finished = self.run.is_finished

    def on_iteration(self, record: Record) -> None:
        self.run.pace.add(len(record.rollout))

    def after_iteration(self) -> None:
        run = self.run
        if not run.pace.rate:  # A resume has caught up with an evaluation, and has yet to collect.
            return
        score, success_rate, _ = run.history.recent()
        total = self.config.expected_steps(run.counters.steps, run.counters.iterations)
        status = Status(run.counters.steps, total, score, success_rate, run.pace.rate)
        self.console.show_status(status)

    def on_finish(self) -> None:
        run, console = self.run, self.console
        console.end_status()
        reason = ": the latest scores average above SCORE_THRESHOLD" if run.has_reached_threshold else ""
        console.say(f"Finished {run.counters.steps:,} steps in {run.counters.seconds:,.0f} s{reason}.")
        way = remedy(command("evaluate", self.home.folder.path), "agent.test()") if self.home else "agent.test()"
        console.say(f"Watch it with: {way}")
        if self._had_finished and self.home:
            console.tell(f"This run had finished already. To train it longer: {self._longer(self.home.folder.path)}")

    def _longer(self, folder: Path) -> str:
        """The command that doubles the run."""
        counters = self.run.counters
        key = "TOTAL_STEPS" if self.config.total_steps else "NUM_ITERATIONS"
        total = 2 * (counters.steps if self.config.total_steps else counters.iterations)
        needs_env = self.run.plan.env_from_python
        python = f"Agent.resume({str(folder)!r}{', env' if needs_env else ''}, changes={{{key!r}: {total}}}).train()"
        return python if needs_env else remedy(command("train", folder, "--resume", "--set", f"{key}={total}"), python)

    def on_failure(self) -> None:
        self.console.end_status()

"""Keep the console's progress line current, and say how the run ended."""

from pathlib import Path

from ppo.base import command, remedy
from ppo.reporting.console import Status
from ppo.reporting.pace import Pace
from ppo.run.listeners.listener import Listener
from ppo.run.run import Record, Run


class Progress(Listener):
    """Measures the steps a second, and shows them with the recent score."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.pace = Pace()

    def on_start(self) -> None:
        self.pace.restart()
        self._had_finished = self.run.is_finished

    def on_iteration(self, record: Record) -> None:
        self.pace.add(len(record.rollout))

    def after_iteration(self) -> None:
        if not self.pace.rate:  # A resume has caught up with an evaluation, and has yet to collect.
            return
        counters = self.run.counters
        score, success_rate, _ = self.run.history.present(counters.steps)
        total = self.config.expected_steps(counters.steps, counters.iterations)
        self.console.show_status(Status(counters.steps, total, score, success_rate, self.pace.rate))

    def on_finish(self) -> None:
        """Say that the run has ended and how to watch it. If there was nothing left to train, say how to go further."""
        counters = self.run.counters
        self.console.end_status()
        reason = ": the latest scores average above SCORE_THRESHOLD" if self.run.has_reached_threshold else ""
        self.console.say(f"Finished {counters.steps:,} steps in {counters.seconds:,.0f} s{reason}.")
        if not self.home:
            self.console.say("Watch it with: agent.test()")
            return
        folder = self.home.folder.path
        self.console.say(f"Watch it with: {remedy(command('evaluate', folder), 'agent.test()')}")
        if self._had_finished:
            self.console.tell(f"This run had finished already. To train it longer: {self._how_to_double(folder)}")

    def on_failure(self) -> None:
        self.console.end_status()

    def _how_to_double(self, folder: Path) -> str:
        """The command, or the line of Python, that trains the run in this folder for as long again."""
        if self.config.total_steps:
            key = "TOTAL_STEPS"
            total = 2 * self.run.counters.steps
        else:
            key = "NUM_ITERATIONS"
            total = 2 * self.run.counters.iterations
        changes = {key: total}
        if self.run.plan.env_from_python:
            return f"Agent.resume({str(folder)!r}, env, changes={changes}).train()"
        in_a_shell = command("train", folder, "--resume", "--set", f"{key}={total}")
        return remedy(in_a_shell, f"Agent.resume({str(folder)!r}, changes={changes}).train()")

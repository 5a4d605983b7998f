"""Say how the curriculum's levels go.

An attribute of the environment rises to its next level when the mean score or the success rate reaches a mark.
"""

from ppo.run.listeners.listener import Listener
from ppo.run.run import Record


class Levels(Listener):
    """Reports each rise of a level, and warns of levels that cannot be earned or were not."""

    def on_start(self) -> None:
        self._risen: list[str] = []

    def on_iteration(self, record: Record) -> None:
        self._risen = record.risen
        for name in self.run.curriculum.unfinished():
            if self.run.curriculum.is_judged_blind(name):
                self.warn_once(
                    f"no success for {name}",
                    f"Warning: the CURRICULUM of {name} waits for a success rate, but no episode has set "
                    'info["is_success"]. Set that at the last step, or give a score as the mark.',
                )

    def after_iteration(self) -> None:
        for name in self._risen:
            self.console.say(f"Curriculum at {self.run.counters.steps:,} steps: {self._standing_of(name)}")

    def on_finish(self) -> None:
        if not self.run.is_finished:  # The callback has stopped it, and it may go on.
            return
        for name in self.run.curriculum.unfinished():
            self.console.warn(
                f"The curriculum did not reach its end: {self._standing_of(name)}. Evaluation plays its last level. "
                "Raise TOTAL_STEPS, or lower the mark in CURRICULUM."
            )

    def _standing_of(self, name: str) -> str:
        curriculum = self.run.curriculum
        return f"{name} is {curriculum.values()[name]}, at level {curriculum.level(name) + 1}"

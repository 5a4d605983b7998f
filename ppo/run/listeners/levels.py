"""Move the curriculum on, and say how it goes."""

from ppo.run.listeners.listener import Listener, Record


class Levels(Listener):
    def on_start(self) -> None:
        self._risen: list[str] = []

    def on_iteration(self, record: Record) -> None:
        run, curriculum = self.run, self.run.curriculum
        self._risen = curriculum.advance(run.counters.steps, record.ended)
        run.follow_curriculum()
        for name in filter(curriculum.is_judged_blind, curriculum.unfinished()):
            self.warn_once(
                f"no success for {name}",
                f"Warning: the CURRICULUM of {name} waits for a success rate, but no episode has set "
                'info["is_success"]. Set that at the last step, or give a score as the mark.',
            )

    def after_iteration(self) -> None:
        for name in self._risen:
            self.console.say(f"Curriculum at {self.run.counters.steps:,} steps: {self._described(name)}")

    def on_finish(self) -> None:
        for name in self.run.curriculum.unfinished() if self.run.is_finished else ():
            self.console.warn(
                f"The curriculum did not reach its end: {self._described(name)}. Evaluation plays its last level. "
                "Raise TOTAL_STEPS, or lower the mark in CURRICULUM."
            )

    def _described(self, name: str) -> str:
        curriculum = self.run.curriculum
        return f"{name} is {curriculum.values()[name]}, at level {curriculum.level(name) + 1}"

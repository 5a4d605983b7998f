"""End a run by comparing its policy with the baseline, or with random play."""

from statistics import fmean

from ppo.base.differences import paired_difference
from ppo.reporting.verdict import judgement
from ppo.run.listeners.evaluations import Evaluations
from ppo.run.listeners.listener import Listener
from ppo.run.listeners.rounds import Rounds
from ppo.run.run import Record, Run
from ppo.storage import verdict as stored

CLEAR_CHANCE = 0.01
"""A result that luck would give more often than this gets a second look, on more episodes. It is stricter than the
test itself, so that looking twice adds few false wins."""
MOST_EPISODES = 50
MOST_SHARE_OF_STEPS = 0.05
"""A second look has at most this many episodes, and takes each subject at most this share of training's steps."""


class Verdicts(Listener):
    """Says who won when the run has reached its end, and keeps that in the run's folder."""

    def __init__(self, run: Run, evaluations: Evaluations) -> None:
        super().__init__(run)
        self._evaluations = evaluations

    def on_start(self) -> None:
        self._is_outdated = False

    def on_iteration(self, record: Record) -> None:
        self._forget_the_last()

    def on_finish(self) -> None:
        has_changed = bool(self.home and self.home.brings_changes)
        if has_changed or self._evaluations.latest:
            self._forget_the_last()
        lacks_one = self.home is not None and not (self.home.folder.path / stored.FILE).exists()
        is_wanted = self._is_outdated or (lacks_one and self.run.plan.baseline is not None)
        if not (is_wanted and self.run.is_finished and self.config.eval_every):
            return
        self.console.end_status()
        verdict = self._verdict()
        if verdict is None:
            return
        if self.writer:
            self.writer.save_file(stored.FILE, verdict.as_file())
        _, headline, evidence = judgement(verdict)
        self.console.say(headline)
        self.console.say(evidence)

    def _forget_the_last(self) -> None:
        """A verdict from an earlier end is of another policy, task or baseline."""
        if self.home and not self._is_outdated:
            (self.home.folder.path / stored.FILE).unlink(missing_ok=True)
        self._is_outdated = True

    def _verdict(self) -> stored.Verdict | None:
        """Both subjects' scores on the evaluations' seeds and, if those leave doubt, on more. None if one failed."""
        count = self.config.eval_episodes
        iteration, own = self._evaluations.latest or (None, None)
        if iteration != self.run.counters.iterations:
            own = self._evaluations.rounds_of(self.run.policy(), count)
        verdict = self._beside_rival(own, count)
        if own is None or verdict is None:
            return None

        is_clear = paired_difference(verdict.scores, verdict.baseline_scores).chance < CLEAR_CHANCE
        length = fmean(episode.length for episode in own.episodes)
        count = min(int(MOST_SHARE_OF_STEPS * verdict.steps / length), MOST_EPISODES)
        if is_clear or count <= len(own.scores):
            return verdict
        return self._beside_rival(self._evaluations.rounds_of(self.run.policy(), count), count) or verdict

    def _beside_rival(self, own: Rounds | None, count: int) -> stored.Verdict | None:
        """The verdict for the policy's `own` rounds, which were played for `count` episodes."""
        rivals = own and self._evaluations.rival.rounds(self.run.policy(), count)
        if own is None or rivals is None:
            return None
        baseline = self.run.plan.baseline
        return stored.Verdict(
            steps=self.run.counters.steps,
            baseline=baseline.name if baseline and not baseline.is_random else None,
            seeds=own.seeds,
            scores=own.scores,
            baseline_scores=rivals.scores,
        )

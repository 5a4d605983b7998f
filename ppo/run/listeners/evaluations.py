"""Score the deterministic policy every `EVAL_EVERY` iterations, on the same seeds each time, and keep the best.

An evaluation is first noted as due, and that is saved with the iteration. So an interrupt in the middle of one loses no
training, and a resume does it again.
"""

import math
from dataclasses import replace

from ppo.base import Snapshot
from ppo.base.processes import CrashError, HangError
from ppo.config.arithmetic import (
    EVALUATIONS_PER_RUN,
    LEAST_ITERATIONS_BETWEEN_EVALUATIONS,
    MOST_STEPS_BETWEEN_EVALUATIONS,
)
from ppo.envs import RealBatch, open_batch
from ppo.playing import Player, results_in_words, summarise
from ppo.playing.limits import cut_short_note
from ppo.policy import Policy
from ppo.run.listeners.listener import Listener
from ppo.run.listeners.logs import add_row
from ppo.run.listeners.rounds import Rival, Rounds, play_evaluation
from ppo.run.planning.changed_task import former_best_note
from ppo.run.run import Record, Run


class Evaluations(Listener):
    """Plays the evaluations, writes their log, and knows the best policy so far."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.count = 0
        self.is_due = False
        """The last iteration is to be evaluated, and that has not been done yet."""
        self.best: Snapshot | None = None
        """The `iteration`, `mean` and `policy` of the best evaluation. It `is_in_doubt` once files have changed."""
        self._former_bests: list[int] = []
        """The iterations of the best policies for the task as it once was. Their checkpoints are kept."""
        self._batch: RealBatch | None = None
        self.latest: tuple[int, Rounds] | None = None
        """The iteration of the last evaluation in this call of `train`, and its episodes."""

    def add_state_to(self, snapshot: Snapshot) -> None:
        super().add_state_to(snapshot)
        snapshot["counters"] |= {"evaluations": self.count, "is_evaluation_due": self.is_due}
        snapshot["best"] = self.best
        snapshot["former_bests"] = list(self._former_bests)

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self.count = snapshot["counters"].get("evaluations", 0)
        self.is_due = snapshot["counters"].get("is_evaluation_due", False)
        self.best = snapshot["best"]
        self._former_bests = list(snapshot.get("former_bests", ()))

    def on_start(self) -> None:
        """Choose the environments to evaluate in, and whether some evaluations come before the first `EVAL_EVERY`."""
        self._source = self.run.plan.evaluation_source
        # A run with workers survives a hang or a crash of the user's environment. So must its evaluations, which
        # therefore give it a process of its own. Stock tasks (Gymnasium's, PyBullet's and ours) are known to behave.
        if self.config.num_workers and not (self._source.is_stock or self._source.is_lent):
            self._source = replace(self._source, is_isolated=True)
        self.latest = None
        self.rival = Rival(self.run.plan, self._source, self.console.warn)
        is_long = self.config.planned_steps > EVALUATIONS_PER_RUN * MOST_STEPS_BETWEEN_EVALUATIONS
        may_stop_early = is_long or self.config.score_threshold is not None  # The user may well cut a long run short.
        self._starts_early = may_stop_early and "eval_every" not in self.run.plan.given

    def on_iteration(self, record: Record) -> None:
        """Note whether this iteration is to be evaluated. The last one always is, unless `EVAL_EVERY` is 0."""
        every = self.config.eval_every
        if not every:
            self.is_due = False
            return
        iterations = self.run.counters.iterations
        self.is_due = iterations % every == 0 or self._is_early_turn(iterations) or self.run.is_finished

    def after_iteration(self) -> None:
        """Play the evaluation that is due. First, if a resume has put the best score in doubt, check that it holds."""
        was_due = self.is_due
        self.is_due = False
        if not self.config.eval_every:
            return
        if self.best and self.best.get("is_in_doubt"):
            self._judge_the_old_best(self.best)
        if was_due:
            self._evaluate()

    def close(self) -> None:
        batch = self._batch
        self._batch = None
        if batch:
            batch.close()

    def _is_early_turn(self, iterations: int) -> bool:
        """A run that may stop early is also evaluated after 10, 20, 40 iterations and so on, up to `EVAL_EVERY`."""
        multiple, rest = divmod(iterations, LEAST_ITERATIONS_BETWEEN_EVALUATIONS)
        is_power_of_two = rest == 0 and multiple.bit_count() == 1
        return self._starts_early and is_power_of_two and iterations < self.config.eval_every

    def _evaluate(self) -> None:
        """Score the present policy, log the result, and keep the policy if it is the best."""
        counters = self.run.counters
        policy = self.run.policy()
        rounds = self.rounds_of(policy, self.config.eval_episodes)
        if rounds is None:
            return
        self.latest = (counters.iterations, rounds)
        results = summarise(rounds.episodes)
        row = {
            "mean": results["mean"],
            "std": results["std"],
            "success_rate": results["success_rate"],
            "iteration": counters.iterations,
            "seconds": round(counters.seconds, 3),
        }
        line = f"Evaluation at {counters.steps:,} steps: {results_in_words(results)}"
        if self.run.plan.baseline:
            rivals_rounds = self.rival.rounds(policy, self.config.eval_episodes)
            row["baseline"] = summarise(rivals_rounds.episodes)["mean"] if rivals_rounds else None
            if rivals_rounds:
                line += f"; baseline {row['baseline']:.2f}"
        add_row(self.run, self.writer, "eval", self.count, row)
        self.count += 1
        if not self.best or results["mean"] >= self.best["mean"]:
            self.best = {"iteration": counters.iterations, "mean": results["mean"], "policy": policy.snapshot()}
        self.console.say(line)

    def _judge_the_old_best(self, best: Snapshot) -> None:
        """The task's files have changed. If the best policy scores just as it did, they have not changed the task."""
        rounds = self.rounds_of(Policy.from_snapshot(best["policy"]), self.config.eval_episodes)
        if rounds and math.isclose(summarise(rounds.episodes)["mean"], best["mean"], rel_tol=1e-9):
            self.best = {name: value for name, value in best.items() if name != "is_in_doubt"}
            return
        self.best = None
        self._former_bests.append(best["iteration"])
        self.console.warn(former_best_note(best["iteration"]))

    def rounds_of(self, policy: Policy, count: int) -> Rounds | None:
        """The policy's episodes. An environment in its own process gets a second try; if that hangs, there are none."""
        for is_second_try in (False, True):
            try:
                return self._play(policy, count)
            except CrashError as error:
                has_hung = isinstance(error, HangError)
                if not self._source.is_isolated or (is_second_try and not has_hung):
                    raise
                fault = "hung past WORKER_TIMEOUT" if has_hung else "crashed"
                what_next = "Skipping it" if is_second_try else "Trying again"
                self.console.warn(f"Warning: the evaluation {fault}. {what_next}.", str(error))
                self.close()
        return None

    def _play(self, policy: Policy, count: int) -> Rounds:
        if self._batch is None:
            self._batch = open_batch(self._source, policy.spaces)
        player = Player(policy.spaces, policy)
        rounds = play_evaluation(self._batch, player, self.run.plan.seed, count)
        note = cut_short_note(rounds.episodes, self._batch, player)
        if note:
            self.warn_once("evaluations cut short", note)
        return rounds

"""Score the deterministic policy every `EVAL_EVERY` iterations, on the same seeds each time, and keep the best.

An evaluation is first noted as due, and that is saved with the iteration. So an interrupt in the middle of one loses no
training, and a resume does it again.
"""

import math
from dataclasses import replace

from ppo.base import Snapshot, Stream, derive
from ppo.base.processes import CrashError, HangError
from ppo.config.arithmetic import (
    EVALUATIONS_PER_RUN,
    LEAST_ITERATIONS_BETWEEN_EVALUATIONS,
    MOST_STEPS_BETWEEN_EVALUATIONS,
)
from ppo.envs import RealBatch, open_batch
from ppo.playing import Player, Results, describe, play_round, summarise
from ppo.playing.limits import cut_short_note
from ppo.policy import Policy
from ppo.run.listeners.listener import Listener, Record
from ppo.run.listeners.logs import add_row
from ppo.run.resuming import former_best_note


class Evaluations(Listener):
    _env: RealBatch | None = None

    def on_start(self) -> None:
        self._source = self.run.plan.evaluation_source
        if self.config.num_workers and not self._source.is_stock:  # As in a worker, a hang or a crash is then survived.
            self._source = replace(self._source, is_isolated=True)
        is_long = self.config.planned_steps > EVALUATIONS_PER_RUN * MOST_STEPS_BETWEEN_EVALUATIONS
        may_stop_early = is_long or self.config.score_threshold is not None
        self._starts_early = may_stop_early and "eval_every" not in self.run.plan.given
        """Whether it is also evaluated after 10, 20, 40 iterations and so on, until the regular ones begin."""

    def on_iteration(self, record: Record) -> None:
        every = self.config.eval_every
        iterations = self.run.counters.iterations
        is_due = bool(every) and (iterations % every == 0 or self._is_early_turn(iterations) or self.run.is_finished)
        self.run.counters.is_evaluation_due = is_due

    def after_iteration(self) -> None:
        run = self.run
        counters = run.counters
        is_due = counters.is_evaluation_due and self.config.eval_every
        counters.is_evaluation_due = False
        if run.best and run.best.get("is_in_doubt") and self.config.eval_every:
            self._judge_the_old_best(run.best)
        if not is_due:
            return
        policy = run.policy()
        results = self._results(policy)
        if results:
            row = {"mean": results["mean"], "std": results["std"], "success_rate": results["success_rate"]}
            row |= {"iteration": counters.iterations, "seconds": round(counters.seconds, 3)}
            add_row(run, self.writer, "eval", counters.evaluations, row)
            counters.evaluations += 1
            if not run.best or results["mean"] >= run.best["mean"]:
                run.best = {"iteration": counters.iterations, "mean": results["mean"], "policy": policy.snapshot()}
            self.console.say(f"Evaluation at {counters.steps:,} steps: {describe(results)}")

    def _is_early_turn(self, iterations: int) -> bool:
        tens, rest = divmod(iterations, LEAST_ITERATIONS_BETWEEN_EVALUATIONS)
        is_doubling = rest == 0 and tens.bit_count() == 1
        return self._starts_early and is_doubling and iterations < self.config.eval_every

    def _judge_the_old_best(self, best: Snapshot) -> None:
        """The task's files have changed. If that policy scores just as it did, they have not changed the task."""
        results = self._results(Policy.from_snapshot(best["policy"]))
        if results and math.isclose(results["mean"], best["mean"], rel_tol=1e-9):
            self.run.best = {name: value for name, value in best.items() if name != "is_in_doubt"}
            return
        self.run.best = None
        self.run.former_bests.append(best["iteration"])
        self.console.warn(former_best_note(best["iteration"]))

    def close(self) -> None:
        env, self._env = self._env, None
        if env:
            env.close()

    def _results(self, policy: Policy, is_retry: bool = False) -> Results | None:
        """A copy in a process of its own gets a second try. If that hangs too, training goes on without a result."""
        seed, source, player = self.run.plan.task.seed, self._source, Player(policy.spaces, policy)
        try:
            self._env = self._env or open_batch(source, policy.spaces)
            rows = self._env.worlds
            seeds = (derive(seed, Stream.EVALUATION, index) for index in range(0, self.config.eval_episodes, rows))
            episodes = [episode for one in seeds for episode in play_round(self._env, player, one, rows)]
            cut = cut_short_note(episodes, self._env, policy)
            if cut:
                self.warn_once("evaluations cut short", cut)
            return summarise(episodes)
        except CrashError as error:
            if not source.is_isolated or (is_retry and not isinstance(error, HangError)):
                raise
            what = "hung past WORKER_TIMEOUT" if isinstance(error, HangError) else "crashed"
            self.console.warn(
                f"Warning: the evaluation {what}. {'Skipping it' if is_retry else 'Trying again'}.", str(error)
            )
            self.close()
            return None if is_retry else self._results(policy, is_retry=True)

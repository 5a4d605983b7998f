"""Score the deterministic policy every `EVAL_EVERY` iterations, on the same seeds each time, and keep the best.

An evaluation is first noted as due, and that is saved with the iteration. So an interrupt in the middle of one loses no
training, and a resume does it again.
"""

from dataclasses import replace

from ppo.base import Stream, derive
from ppo.base.processes import CrashError, HangError
from ppo.envs import Env
from ppo.playing import Player, Results, describe, summarise
from ppo.playing.rounds import episodes_at_once, play_round
from ppo.policy import Policy
from ppo.run.listeners.listener import Listener, Record
from ppo.run.listeners.logs import add_row


class Evaluations(Listener):
    _env: Env | None = None

    def on_start(self) -> None:
        self._source = self.run.plan.evaluation_source
        if self.config.num_workers and not self._source.is_stock:  # As in a worker, a hang or a crash is then survived.
            self._source = replace(self._source, is_isolated=True)

    def on_iteration(self, record: Record) -> None:
        every, counters = self.config.eval_every, self.run.counters
        counters.is_evaluation_due = bool(every) and (counters.iterations % every == 0 or self.run.is_finished)

    def after_iteration(self) -> None:
        run, counters = self.run, self.run.counters
        is_due, counters.is_evaluation_due = counters.is_evaluation_due and self.config.eval_every, False
        if is_due and (results := self._results(policy := run.learner.policy())):
            row = {"mean": results["mean"], "std": results["std"], "success_rate": results["success_rate"]}
            row |= {"iteration": counters.iterations, "seconds": round(counters.seconds, 3)}
            add_row(run, self.writer, "eval", counters.evaluations, row)
            counters.evaluations += 1
            if not run.best or results["mean"] >= run.best["mean"]:
                run.best = {"iteration": counters.iterations, "mean": results["mean"], "policy": policy.snapshot()}
            self.console.say(f"Evaluation at {counters.steps:,} steps: {describe(results)}")

    def close(self) -> None:
        env, self._env = self._env, None
        if env:
            env.close()

    def _results(self, policy: Policy, is_retry: bool = False) -> Results | None:
        """A copy in a process of its own gets a second try. If that hangs too, training goes on without a result."""
        seed, source, player = self.run.plan.task.seed, self._source, Player(policy.spaces, policy)
        try:
            self._env = self._env or source.make()
            rows = episodes_at_once(self._env)
            seeds = (derive(seed, Stream.EVALUATION, index) for index in range(0, self.config.eval_episodes, rows))
            return summarise([episode for one in seeds for episode in play_round(source, self._env, player, one, rows)])
        except CrashError as error:
            if not source.is_isolated or (is_retry and not isinstance(error, HangError)):
                raise
            what = "hung past WORKER_TIMEOUT" if isinstance(error, HangError) else "crashed"
            self.console.warn(
                f"Warning: the evaluation {what}. {'Skipping it' if is_retry else 'Trying again'}.", str(error)
            )
            self.close()
            return None if is_retry else self._results(policy, is_retry=True)

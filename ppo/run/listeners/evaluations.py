"""Score the deterministic policy every `EVAL_EVERY` iterations, on the same seeds each time, and keep the best."""

from ppo.base import Stream, derive
from ppo.envs import Env
from ppo.playing import Player, describe, play, summarise
from ppo.run.listeners.listener import Listener, Record


class Evaluations(Listener):
    _env: Env | None = None

    def on_iteration(self, record: Record) -> None:
        run, config, counters = self.run, self.config, self.run.counters
        if not config.eval_every or (counters.iterations % config.eval_every and not run.is_finished):
            return
        source = run.plan.source
        self._env, policy = self._env or source.make(), run.learner.policy()
        seeds = (derive(run.plan.task.seed, Stream.EVALUATION, index) for index in range(config.eval_episodes))
        player = Player(policy.spaces, policy)
        results = record.evaluation = summarise(
            [one for seed in seeds for one in play(source, self._env, player, seed)]
        )
        self.console.say(f"Evaluation at {counters.steps:,} steps: {describe(results)}")
        counters.evaluations += 1
        if not run.best or results["mean"] >= run.best["mean"]:
            run.best = {"iteration": counters.iterations, "mean": results["mean"], "policy": policy.snapshot()}

    def close(self) -> None:
        if self._env:
            self._env.close()
        self._env = None

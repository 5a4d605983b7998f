"""One iteration's update, in the steps that `Agent._update` names.

Each call into XLA has a fixed cost, so `step` only queues its minibatch. The queue runs in one call when it is full,
or when its result is needed.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ppo.advantages import explained_variance, rewards_beyond, standardised, vtrace
from ppo.base import Array
from ppo.memory import Rollout

if TYPE_CHECKING:
    from ppo.learning.learner import Learner, Losses, Surrogate


class Update:
    def __init__(
        self, learner: "Learner", rollout: Rollout, steps: int, shuffler: np.random.Generator, iterations: int = 0
    ) -> None:
        """`steps` and `iterations` are those of the run before this rollout. They fix the schedules' values."""
        config = learner.config
        self._learner = learner
        self._config = config
        self._newest = rollout
        self._steps = steps
        self._iterations = iterations
        self._shuffler = shuffler
        self._rates = config.rates_at(steps, iterations)
        self._gamma = config.at(config.gamma, steps, iterations)
        self._rollout, self._ratios = learner.before_update(rollout, self._gamma)
        self._sequences = self._rollout.sequences(config.steps_in_a_row)
        newest = self._sequences if self._rollout is rollout else rollout.sequences(config.steps_in_a_row)
        self._epoch_size = max(len(newest), math.ceil(len(self._sequences) / config.num_train_epochs))
        """In sequences. It is one rollout's worth, or more if the epochs would else leave some unused."""
        self._waiting = np.zeros(0, int)
        """The sequences that have yet to be taken, before any is taken again."""
        self._queue: list[Array] = []
        self._losses: list[Losses] = []
        self._figures: dict[str, float] = {"epochs": 0}

    def estimate_advantages(self) -> None:
        """By GAE with the critic as it is now or, where workers lag, by V-trace."""
        self._run_queue()
        self._samples: Any = None  # Free the old ones first: they are as large as the rollout.
        config, learner, rollout = self._config, self._learner, self._rollout
        rollout.estimate_values(learner.values)
        rewards = rewards_beyond(learner.critic.offset, rollout.rewards, rollout.terminated, self._gamma)
        real_ratios = self._ratios * rollout.is_real  # So nothing is carried back from a step that blew up.
        estimates = vtrace(
            rewards, rollout.values, rollout.next_values, rollout.terminated, rollout.dones,
            self._gamma, config.lambda_, real_ratios, config.rho_bar, config.c_bar,
        )  # fmt: skip
        advantages, returns, values, ratios = map(rollout.samples, (*estimates, rollout.values, self._ratios))
        if not config.normalize_advantages:
            advantages = advantages / learner.scale
        elif learner.variety.has_differed:
            advantages = standardised(advantages, ratios.clip(max=config.rho_bar), learner.scale)
        else:  # They are only the critic's errors. At unit size, the policy would follow those and stop exploring.
            advantages = np.zeros_like(advantages)
        self._samples = learner.samples(rollout, advantages, returns)
        self._figures.setdefault("explained_variance", explained_variance(values, returns))

    def shuffled_minibatches(self) -> Iterator[Array]:
        """One epoch. A recurrent network's sequences stay whole."""
        if len(self._waiting) < self._epoch_size:
            self._waiting = np.concatenate([self._waiting, self._shuffler.permutation(len(self._sequences))])
        taken, self._waiting = np.split(self._waiting, [self._epoch_size])
        yield from self._learner.minibatches(self._sequences[taken].ravel())
        self._figures["epochs"] += 1
        if self._figures["epochs"] % self._learner.epochs_at_once == 0:
            self._run_queue()

    def step(self, surrogate: "Surrogate", minibatch: Array) -> None:
        """Queue one Adam step for the actor, on this loss, and one for the critic, on its squared error."""
        self._surrogate = surrogate
        self._queue.append(minibatch)

    def approx_kl(self) -> float:
        """How far the policy has moved from the one that collected, over the steps since this was last asked."""
        self._run_queue()
        return self._losses[-1].approx_kl

    def finish(self) -> dict[str, float]:
        """Get the learner ready for the next rollout. Every figure returned becomes a column of the loss log."""
        self._run_queue()
        self._samples = None
        self._learner.after_update(self._newest, self._steps + len(self._newest), self._iterations + 1)
        names = ("actor loss", *self._losses[0]._fields[1:])
        means = dict(zip(names, np.mean(self._losses, axis=0).tolist(), strict=True))
        return means | self._rates._asdict() | self._figures

    def _run_queue(self) -> None:
        if self._queue:
            self._losses.append(self._learner.steps(self._surrogate, self._samples, np.array(self._queue), self._rates))
            self._queue.clear()

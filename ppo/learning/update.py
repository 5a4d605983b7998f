"""One iteration's update, in the steps that `Agent._update` names. Importing this file loads no TensorFlow.

A sample is one step to learn from. The critic's values have a constant part that is not learned, the offset; the values
and returns here are without it.
"""

from typing import TYPE_CHECKING

import numpy as np

from ppo.advantages import explained_variance, rewards_beyond, standardised, vtrace
from ppo.base import Array
from ppo.learning.adapting.feedback import Feedback
from ppo.learning.epochs import Epochs
from ppo.learning.off_policy import relevance
from ppo.memory import Rollout

if TYPE_CHECKING:
    from ppo.learning.learner import Learner
    from ppo.learning.minibatches import Samples
    from ppo.learning.optimiser import Losses
    from ppo.losses import Surrogate


class Update:
    """The work of learning from one rollout. Making it brings the learner's statistics up to date."""

    def __init__(
        self, learner: "Learner", rollout: Rollout, steps: int, shuffler: np.random.Generator, iterations: int = 0
    ) -> None:
        """`steps` and `iterations` are those of the run before this rollout. They fix the schedules' values."""
        config = learner.config
        self._learner = learner
        self._config = config
        self._newest_rollout = rollout
        self._steps = steps
        self._iterations = iterations
        self._settings = learner.adapter.settings(steps, iterations)
        self._rates = self._settings.rates
        # From here on a step is one choice of an action, however long that was held.
        self._gamma = self._settings.gamma**rollout.hold
        self._lambda = self._settings.lambda_**rollout.hold
        self.epochs_at_once = learner.shapes.epochs_at_once
        """The most epochs whose minibatches one call of `take_gradient_steps` can take."""

        weighted_steps = learner.before_update(rollout, self._gamma)
        self._rollout = weighted_steps.rollout
        """The steps to learn from: the newest rollout, with any reused ones beside it."""
        self._ratios = weighted_steps.ratios
        self._epochs = Epochs(
            sequences=self._rollout.sequences(config.steps_in_a_row),
            least_size=len(rollout.sequences(config.steps_in_a_row)),
            planned=config.num_train_epochs,
            shuffler=shuffler,
        )

        self._samples: Samples | None = None
        self._losses: list[Losses] = []
        self._explained_variance: float | None = None
        """How well the critic predicted the returns before its first gradient step."""
        self._feedback: Feedback | None = None
        self._is_critic_new = False

    def estimate_advantages(self) -> None:
        """Estimate advantages and returns with the critic as it is now: by GAE or, for older steps, by V-trace."""
        self._samples = None  # Free the old ones first: they are as large as the rollout.
        learner = self._learner
        rollout = self._rollout
        rollout.estimate_values(learner.values)
        if learner.follows_targets:
            learner.value_units.recentre(rollout, self._gamma, self._ratios)
        estimates = vtrace(
            rewards=rewards_beyond(learner.critic.offset, rollout.rewards, rollout.terminated, self._gamma),
            values=rollout.values,
            next_values=rollout.next_values,
            terminated=rollout.terminated,
            dones=rollout.dones,
            gamma=self._gamma,
            lambda_=self._lambda,
            ratios=self._ratios * rollout.is_real,  # Nothing is carried back from a reset or failed physics.
            rho_bar=self._config.rho_bar,
            c_bar=self._config.c_bar,
        )
        raw_advantages = rollout.samples(estimates.advantages)
        advantages = self._normalised(raw_advantages)
        returns = rollout.samples(estimates.returns)
        if self._explained_variance is None:
            self._explained_variance = explained_variance(rollout.samples(rollout.values), returns)
        if learner.variety.is_waiting and self._config.scale_rewards:
            returns = np.zeros_like(returns)  # The offset is the whole value. Adam would magnify the rounding.
        if learner.follows_targets:
            returns = learner.value_units.follow_targets(returns, learner.newest_share)
            self._is_critic_new |= learner.critic_renewal.renew_if_worn(self._settings.progress)
        if self._config.adapt:
            self._feedback = Feedback(learner, rollout, self._ratios, raw_advantages, self._settings)
            advantages = self._feedback.with_curiosity(advantages)
        self._samples = learner.optimiser.samples(
            rollout, advantages, returns, relevance(rollout.samples(self._ratios))
        )

    def _normalised(self, advantages: Array) -> Array:
        """The [N] advantages, from the reward's own unit to the size at which the actor's loss takes them."""
        scale = self._learner.value_units.scale
        if not self._config.normalize_advantages:
            return advantages / scale
        if not self._learner.variety.has_differed:
            # Every reward so far was the same, so the advantages are only the critic's errors. At unit size, the
            # policy would follow those and stop exploring.
            return np.zeros_like(advantages)
        rhos = self._rollout.samples(self._ratios).clip(max=self._config.rho_bar)  # V-trace's importance weights.
        return standardised(advantages, rhos, scale)

    def shuffled_minibatches(self, epochs: int = 1) -> Array:
        """The next epochs' minibatches, as [minibatches, minibatch_size] indices of samples. Each epoch is shuffled."""
        shapes = self._learner.shapes
        return np.concatenate([shapes.cut_into_minibatches(self._epochs.draw()) for _ in range(epochs)])

    def take_gradient_steps(self, surrogate: "Surrogate", minibatches: Array) -> "Losses":
        """On each minibatch, take one Adam step on `losses.actor_loss` and one on `losses.critic_loss`.

        Returns the means of the losses over these minibatches.
        """
        assert self._samples is not None, "estimate_advantages comes first"
        optimiser = self._learner.optimiser
        losses = optimiser.take_steps(surrogate, self._samples, minibatches, self._rates, self._settings.input_boost)
        self._losses.append(losses)
        return losses

    def finish(self) -> dict[str, float]:
        """Get the learner ready for the next rollout. Every figure returned becomes a column of the loss log."""
        assert self._explained_variance is not None, "estimate_advantages comes first"
        self._samples = None
        rollout = self._newest_rollout
        actor_loss, entropy, approx_kl, clip_fraction, critic_loss = np.mean(self._losses, axis=0).tolist()
        adapted = {}
        if self._feedback:
            adapted = self._feedback.apply(approx_kl)
            adapted["reused"] = len(self._rollout.env_ids) // len(rollout.env_ids) - 1
            adapted["new_critic"] = int(self._is_critic_new)
        self._learner.after_update(rollout, self._steps + len(rollout), self._iterations + 1)
        return {
            "actor loss": actor_loss,
            "entropy": entropy,
            "approx_kl": approx_kl,
            "clip_fraction": clip_fraction,
            "critic_loss": critic_loss,
            **self._rates._asdict(),
            "epochs": self._epochs.drawn,
            "explained_variance": self._explained_variance,
            **adapted,
        }

"""One gradient step on one minibatch, on the losses of `ppo.losses`.

A figure is a number for the log, with a value for each sample. `rate_vector` holds the `Rates`, and then the boost of
the actor's first kernel.
"""

from typing import NamedTuple

from ppo import losses
from ppo.base import Array, Tensor
from ppo.base.backend import tf
from ppo.config import Config, Rates
from ppo.learning.adam import Adam, Boost
from ppo.learning.building import Networks
from ppo.learning.compiling import Mode
from ppo.learning.minibatches import Minibatch
from ppo.networks import States


class _Loss(NamedTuple):
    """A network's loss on a minibatch."""

    total: Tensor
    """The one number whose gradient is taken."""
    figures: list[Tensor]


class Steps:
    """The steps of the actor and of the critic. Each returns its figures, from before the step."""

    def __init__(self, config: Config, networks: Networks, sequence_length: int, is_bounded: Array, mode: Mode) -> None:
        """`is_bounded` says for each of the actor's outputs whether it is the mean of an action that has bounds."""
        self._config = config
        self._actor = networks.actor
        self._critic = networks.critic
        self._sequence_length = sequence_length
        self._is_bounded = is_bounded
        with tf.device(networks.device):
            self.actor_adam = Adam(self._actor.trainable_variables, config.max_grad_norm, mode)
            self.critic_adam = Adam(networks.critics_own_weights, config.max_grad_norm, mode)

    def of_actor(self, surrogate: losses.Surrogate, minibatch: Minibatch, rate_vector: Tensor) -> list[Tensor]:
        """A step of the actor alone."""
        rates, input_boost = _unpacked(rate_vector)
        with tf.GradientTape() as tape:
            loss = self._actor_loss(surrogate, minibatch.samples.states, minibatch, rates)
        gradients = tape.gradient(loss.total, self.actor_adam.variables)
        boost = Boost(self._actor.stack[1].kernel, input_boost) if self._config.has_plain_networks else None
        self.actor_adam.apply(gradients, rates.actor_lr, boost)
        return loss.figures

    def of_critic(self, minibatch: Minibatch, rate_vector: Tensor) -> list[Tensor]:
        """A step of the critic alone."""
        rates, _ = _unpacked(rate_vector)
        with tf.GradientTape() as tape:
            loss = self._critic_loss(minibatch.samples.states, minibatch)
        gradients = tape.gradient(loss.total, self.critic_adam.variables)
        self.critic_adam.apply(gradients, rates.critic_lr)
        return loss.figures

    def of_both(self, surrogate: losses.Surrogate, minibatch: Minibatch, rate_vector: Tensor) -> list[Tensor]:
        """A step of two networks that share convolutions. Those run once, and the actor's Adam moves them."""
        rates, _ = _unpacked(rate_vector)
        with tf.GradientTape() as tape:
            states = self._actor.convolved(minibatch.samples.states)
            actor_loss = self._actor_loss(surrogate, states, minibatch, rates)
            critic_loss = self._critic_loss(states, minibatch)
            total = actor_loss.total + critic_loss.total
        variables = (self.actor_adam.variables, self.critic_adam.variables)
        actor_gradients, critic_gradients = tape.gradient(total, variables)
        self.actor_adam.apply(actor_gradients, rates.actor_lr)
        self.critic_adam.apply(critic_gradients, rates.critic_lr)
        return actor_loss.figures + critic_loss.figures

    def _actor_loss(self, surrogate: losses.Surrogate, states: States, minibatch: Minibatch, rates: Rates) -> _Loss:
        """Its figures are the loss, the entropy, the KL divergence, and whether the ratio is clipped."""
        samples = minibatch.samples
        outputs = self._actor.forward(states, self._sequence_length)
        log_probs, entropy = self._actor.log_prob_and_entropy(outputs, samples.actions)
        sample_losses = losses.actor_loss(
            surrogate,
            log_probs=log_probs,
            old_log_probs=samples.log_probs,
            advantages=samples.advantages,
            clip=rates.clip,
            entropy=entropy,
            entropy_coef=rates.entropy_loss_coef,
            outputs=outputs,
            is_bounded=self._is_bounded,
            bound_coef=self._config.bound_loss_coef,
            noise_stds=self._actor.noise_stds() if self._config.adapts_noise else None,
        )
        total = losses.minibatch_loss(sample_losses, minibatch.weights, penalties=self._actor.losses)

        # An old action that the policy would no longer take has a huge ratio after the smallest of moves.
        log_ratios = log_probs - samples.log_probs
        approx_kl = samples.relevance * losses.approx_kl(log_ratios)
        is_clipped = samples.relevance * losses.is_clipped(log_ratios, rates.clip)
        return _Loss(total, figures=[sample_losses, entropy, approx_kl, is_clipped])

    def _critic_loss(self, states: States, minibatch: Minibatch) -> _Loss:
        """Its one figure is the loss."""
        # The critic's values have a constant part that is not learned, the offset. The returns are also without it.
        values = self._critic.beyond_offset(states, self._sequence_length)[:, 0]
        sample_losses = losses.critic_loss(
            values=values,
            returns=minibatch.samples.returns,
            scale=self._critic.scale,
            value_coef=self._config.value_loss_coef,
        )
        total = losses.minibatch_loss(sample_losses, minibatch.weights, penalties=self._critic.losses)
        return _Loss(total, figures=[sample_losses])


def _unpacked(rate_vector: Tensor) -> tuple[Rates, Tensor]:
    """The rates, and the boost of the actor's first kernel."""
    *rates, input_boost = tf.unstack(rate_vector)
    return Rates._make(rates), input_boost

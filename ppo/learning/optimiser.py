"""Gradient steps for the actor and the critic, on the losses of `ppo.losses`."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from ppo import losses
from ppo.base import Array, Tensor
from ppo.base.backend import tf
from ppo.config import Config, Rates
from ppo.learning.adam import Adam, Boost
from ppo.learning.building import Networks
from ppo.learning.compiling import Mode, Step, StepLoop, step_loop
from ppo.learning.minibatches import Minibatch, Samples, samples_of
from ppo.learning.shapes import NO_SAMPLE, Shapes
from ppo.memory import Rollout


class Losses(NamedTuple):
    """Means over the samples of some minibatches. Each is a column of the loss log."""

    actor_loss: float
    entropy: float
    approx_kl: float
    clip_fraction: float
    critic_loss: float


CRITIC_FIGURES = 1
"""How many of the `Losses` come from the critic's step: the last."""
ACTOR_FIGURES = len(Losses._fields) - CRITIC_FIGURES
"""How many of the `Losses` come from the actor's step: all the others."""


class Optimiser:
    """Takes many gradient steps in one call. Each network has its own Adam, and its own compiled loop."""

    def __init__(self, config: Config, networks: Networks, shapes: Shapes, is_bounded: Array, mode: Mode) -> None:
        """`is_bounded` says for each of the actor's outputs whether it is the mean of an action that has bounds."""
        self._config = config
        self._actor = networks.actor
        self._critic = networks.critic
        self._device = networks.device
        self._shapes = shapes
        self._is_bounded = is_bounded
        self._mode = mode
        with tf.device(self._device):
            self.actor_adam = Adam(self._actor.trainable_variables, config.max_grad_norm)
            self.critic_adam = Adam(self._critic.trainable_variables, config.max_grad_norm)
        self._actor_loops: dict[losses.Surrogate, StepLoop] = {}
        self._critic_loop = self._loop_of(self._critic_step, CRITIC_FIGURES)
        self._critic_thread = ThreadPoolExecutor(max_workers=1)

    def samples(self, rollout: Rollout, advantages: Array, returns: Array, relevance: Array) -> Samples:
        """The rollout's steps to learn from, with these [N] fields of `Samples`, as `take_steps` needs them."""
        with tf.device(self._device):
            return samples_of(rollout, advantages, returns, relevance, self._shapes.samples)

    def take_steps(
        self, surrogate: losses.Surrogate, samples: Samples, minibatches: Array, rates: Rates, input_boost: float = 1.0
    ) -> Losses:
        """Take a gradient step of each network on each minibatch, in order.

        `minibatches` holds indices of `samples`, as [minibatches, minibatch_size]. `input_boost` multiplies the
        learning rate of the actor's first kernel.
        """
        shapes = self._shapes
        # The loop is compiled for one shape. It takes only the first `row_count` rows, and the rest are padding.
        rows = np.zeros((shapes.minibatches_at_once, shapes.minibatch_size), np.int32)
        rows[: len(minibatches)] = minibatches
        row_tensor = tf.constant(rows)
        row_count = tf.constant(np.int32(len(minibatches)))
        rate_vector = tf.constant(np.array([*rates, input_boost], np.float32))

        def run(loop: StepLoop) -> Tensor:
            with tf.device(self._device):
                return loop(samples, row_tensor, row_count, rate_vector)

        actor_loop = self._actor_loop(surrogate)
        if self._mode is Mode.EAGER:
            actor_sums = run(actor_loop)
            critic_sums = run(self._critic_loop)
        else:  # The two networks share nothing, so each takes a core.
            critic_job = self._critic_thread.submit(run, self._critic_loop)
            actor_sums = run(actor_loop)
            critic_sums = critic_job.result()

        # In the sums, each sample has a weight of 1 / minibatch_size.
        sums = np.concatenate([actor_sums, critic_sums], dtype=float)
        means = sums * shapes.minibatch_size / np.count_nonzero(minibatches != NO_SAMPLE)
        return Losses._make(means.tolist())

    def forget_gradients(self) -> None:
        """Start both Adams afresh."""
        self.actor_adam.reset()
        self.critic_adam.reset()

    def wait(self) -> None:
        """Return once no step is under way. After an interrupt, the critic's thread may still be taking some."""
        self._critic_thread.submit(lambda: None).result()

    def _actor_step(self, surrogate: losses.Surrogate, minibatch: Minibatch, rate_vector: Tensor) -> list[Tensor]:
        """One gradient step of the actor. Returns its figures of `Losses` for each sample, from before the step."""
        samples = minibatch.samples
        *rate_list, input_boost = tf.unstack(rate_vector)
        rates = Rates._make(rate_list)
        with tf.GradientTape() as tape:
            outputs = self._actor.forward(samples.states, self._shapes.sequence_length)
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
            loss = losses.minibatch_loss(sample_losses, minibatch.weights, penalties=self._actor.losses)
        gradients = tape.gradient(loss, self.actor_adam.variables)
        boost = Boost(self._actor.stack[1].kernel, input_boost) if self._config.has_plain_networks else None
        self.actor_adam.apply(gradients, rates.actor_lr, boost)

        # An old action that the policy would no longer take has a huge ratio after the smallest of moves.
        log_ratios = log_probs - samples.log_probs
        approx_kl = samples.relevance * losses.approx_kl(log_ratios)
        is_clipped = samples.relevance * losses.is_clipped(log_ratios, rates.clip)
        return [sample_losses, entropy, approx_kl, is_clipped]

    def _critic_step(self, minibatch: Minibatch, rate_vector: Tensor) -> list[Tensor]:
        """One gradient step of the critic. Returns its loss for each sample, from before the step."""
        samples = minibatch.samples
        rates = Rates._make(tf.unstack(rate_vector)[:-1])
        with tf.GradientTape() as tape:
            # The critic's values have a constant part that is not learned, the offset. The returns are also without it.
            values = self._critic.beyond_offset(samples.states, self._shapes.sequence_length)[:, 0]
            sample_losses = losses.critic_loss(
                values=values,
                returns=samples.returns,
                scale=self._critic.scale,
                value_coef=self._config.value_loss_coef,
            )
            loss = losses.minibatch_loss(sample_losses, minibatch.weights, penalties=self._critic.losses)
        gradients = tape.gradient(loss, self.critic_adam.variables)
        self.critic_adam.apply(gradients, rates.critic_lr)
        return [sample_losses]

    def _actor_loop(self, surrogate: losses.Surrogate) -> StepLoop:
        """The actor's loop for this surrogate. It is made once, and so compiled once."""
        if surrogate not in self._actor_loops:
            self._actor_loops[surrogate] = self._loop_of(partial(self._actor_step, surrogate), ACTOR_FIGURES)
        return self._actor_loops[surrogate]

    def _loop_of(self, step: Step, figure_count: int) -> StepLoop:
        """A compiled loop of this `step`, which returns `figure_count` of the `Losses`."""
        config = self._config
        # A user's own network may hold convolutions too.
        may_convolve = bool(config.conv_layers or config.actor_body or config.critic_body)
        return step_loop(step, figure_count, self._mode, may_convolve=may_convolve)

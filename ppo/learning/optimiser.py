"""Many gradient steps of the actor and the critic in one call. `steps.py` has the step itself."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from ppo import losses
from ppo.base import Array, Tensor
from ppo.base.backend import tf
from ppo.config import Config, Rates
from ppo.learning.building import Networks
from ppo.learning.compiling import Mode, Step, StepLoop, step_loop
from ppo.learning.minibatches import Samples, samples_of
from ppo.learning.shapes import NO_SAMPLE, Shapes
from ppo.learning.steps import Steps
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
    """Takes many gradient steps in one call. Each network has its own Adam and, if they share nothing, its own loop."""

    def __init__(self, config: Config, networks: Networks, shapes: Shapes, is_bounded: Array, mode: Mode) -> None:
        """`is_bounded` says for each of the actor's outputs whether it is the mean of an action that has bounds."""
        self._config = config
        self._device = networks.device
        self._shapes = shapes
        self._mode = mode
        self._steps = Steps(config, networks, shapes.sequence_length, is_bounded, mode)
        self.actor_adam = self._steps.actor_adam
        self.critic_adam = self._steps.critic_adam
        self._loops: dict[losses.Surrogate, list[StepLoop]] = {}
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

        first_loop, *other_loops = self._loops_for(surrogate)
        if self._mode is Mode.EAGER:
            sums_by_loop = [run(loop) for loop in (first_loop, *other_loops)]
        else:  # Two loops share nothing, so each takes a core.
            jobs = [self._critic_thread.submit(run, loop) for loop in other_loops]
            sums_by_loop = [run(first_loop), *(job.result() for job in jobs)]

        # In the sums, each sample has a weight of 1 / minibatch_size.
        sums = np.concatenate(sums_by_loop, dtype=float)
        means = sums * shapes.minibatch_size / np.count_nonzero(minibatches != NO_SAMPLE)
        return Losses._make(means.tolist())

    def forget_gradients(self) -> None:
        """Start both Adams afresh."""
        self.actor_adam.reset()
        self.critic_adam.reset()

    def wait(self) -> None:
        """Return once no step is under way. After an interrupt, the critic's thread may still be taking some."""
        self._critic_thread.submit(lambda: None).result()

    def _loops_for(self, surrogate: losses.Surrogate) -> list[StepLoop]:
        """The actor's loop and the critic's, or the one loop of both. They are made once, and so compiled once."""
        if surrogate in self._loops:
            return self._loops[surrogate]
        steps = self._steps
        if self._config.share_convolutions:
            loops = [self._loop_of(partial(steps.of_both, surrogate), ACTOR_FIGURES + CRITIC_FIGURES)]
        else:
            actor_loop = self._loop_of(partial(steps.of_actor, surrogate), ACTOR_FIGURES)
            loops = [actor_loop, self._loop_of(steps.of_critic, CRITIC_FIGURES)]
        self._loops[surrogate] = loops
        return loops

    def _loop_of(self, step: Step, figure_count: int) -> StepLoop:
        """A compiled loop of this `step`, which returns `figure_count` of the `Losses`."""
        config = self._config
        # A user's own network may hold convolutions too.
        may_convolve = bool(config.conv_layers or config.actor_body or config.critic_body)
        return step_loop(step, figure_count, self._mode, may_convolve=may_convolve)

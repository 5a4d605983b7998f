"""The action distributions in NumPy. `ppo.networks` has them in TensorFlow.

A draw takes two steps, so that a rollout's noise can be made beforehand: `sample(outputs + noise)`. Noise of 0 gives
the most likely action. Each distribution has `size` of the actor's outputs, and the same three methods.
"""

from dataclasses import dataclass

import numpy as np

from ppo.base import Array

HALF_LOG_TAU = 0.5 * np.log(2 * np.pi)
"""Minus the log density of the standard normal distribution at 0."""


@dataclass(frozen=True)
class Gaussian:
    """Independent normal distributions, for a Box. The outputs are their means."""

    log_std: Array
    """[size] logarithms of the standard deviations, which do not depend on the state."""

    def noise(self, rng: np.random.Generator, rows: int, size: int) -> Array:
        """[rows, size] of normal noise, with this distribution's standard deviations."""
        return rng.standard_normal((rows, size)) * np.exp(self.log_std)

    def sample(self, noisy_means: Array) -> Array:
        """[..., size] samples. The means with their noise are the samples already."""
        return noisy_means

    def log_prob(self, means: Array, samples: Array) -> Array:
        """[...] log densities of [..., size] samples, given [..., size] means."""
        z_scores = (samples - means) / np.exp(self.log_std)
        log_normaliser = float(np.sum(self.log_std + HALF_LOG_TAU))
        return -0.5 * np.vecdot(z_scores, z_scores) - log_normaliser


class Categorical:
    """One choice among `size`, for a Discrete or one dimension of a MultiDiscrete. The outputs are its logits."""

    def noise(self, rng: np.random.Generator, rows: int, size: int) -> Array:
        """[rows, size] of Gumbel noise. With that added, each logit is the largest as often as the softmax says."""
        return rng.gumbel(size=(rows, size))

    def sample(self, noisy_logits: Array) -> Array:
        """[..., 1] indices of the largest of [..., size] logits."""
        return noisy_logits.argmax(axis=-1, keepdims=True)

    def log_prob(self, logits: Array, samples: Array) -> Array:
        """[...] log probabilities of [..., 1] chosen indices, under the softmax of [..., size] logits."""
        shifted = logits - logits.max(axis=-1, keepdims=True)  # So that `exp` cannot overflow.
        chosen = np.take_along_axis(shifted, samples.astype(int), axis=-1)[..., 0]
        return chosen - np.log(np.exp(shifted).sum(axis=-1))


class Bernoulli:
    """Independent switches, for a MultiBinary. The outputs are the logits of their being 1."""

    def noise(self, rng: np.random.Generator, rows: int, size: int) -> Array:
        """[rows, size] of logistic noise. With that added, each logit is positive as often as the sigmoid says."""
        return rng.logistic(size=(rows, size))

    def sample(self, noisy_logits: Array) -> Array:
        """[..., size] switches, which are on where their logits are positive."""
        return noisy_logits > 0

    def log_prob(self, logits: Array, samples: Array) -> Array:
        """[...] log probabilities of [..., size] switches, given [..., size] logits."""
        # log P(1) is logit - log(1 + e^logit), and log P(0) is 0 - log(1 + e^logit).
        return np.sum(samples * logits - np.logaddexp(0, logits), axis=-1)


Distribution = Gaussian | Categorical | Bernoulli

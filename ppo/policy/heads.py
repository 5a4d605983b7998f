"""The action distributions in NumPy. `ppo.networks` has them in TensorFlow.

A sample is a function of the network's outputs and of noise drawn beforehand. Noise of 0 gives
the most likely action.
"""

from dataclasses import dataclass

import numpy as np

from ppo.base import Array


@dataclass(frozen=True)
class Gaussian:
    log_std: Array

    def noise(self, rng: np.random.Generator, rows: int, size: int) -> Array:
        return rng.standard_normal((rows, size)) * np.exp(self.log_std)

    def sample(self, noisy_means: Array) -> Array:
        return noisy_means

    def log_prob(self, means: Array, samples: Array) -> Array:
        z = (samples - means) / np.exp(self.log_std)
        return -0.5 * np.vecdot(z, z) - float(np.sum(self.log_std + 0.5 * np.log(2 * np.pi)))


class Categorical:
    def noise(self, rng: np.random.Generator, rows: int, size: int) -> Array:
        return rng.gumbel(size=(rows, size))

    def sample(self, noisy_logits: Array) -> Array:
        return noisy_logits.argmax(axis=-1, keepdims=True)

    def log_prob(self, logits: Array, samples: Array) -> Array:
        shifted = logits - logits.max(axis=-1, keepdims=True)
        chosen = np.take_along_axis(shifted, samples.astype(int), axis=-1)[..., 0]
        return chosen - np.log(np.exp(shifted).sum(axis=-1))


class Bernoulli:
    def noise(self, rng: np.random.Generator, rows: int, size: int) -> Array:
        return rng.logistic(size=(rows, size))

    def sample(self, noisy_logits: Array) -> Array:
        return noisy_logits > 0

    def log_prob(self, logits: Array, samples: Array) -> Array:
        return np.sum(samples * logits - np.logaddexp(0, logits), axis=-1)


Distribution = Gaussian | Categorical | Bernoulli

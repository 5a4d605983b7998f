"""The noise of a rollout. It depends on the run's seed, the rollout's number and each row's id, and on nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ppo.base import Array, Stream, generator
from ppo.policy import Policy

BLOCK = 1024
"""Rows that share a generator. A worker draws its block from the start, and keeps its own rows."""


@dataclass(frozen=True)
class Exploration:
    beta: float
    stride: int
    """The steps in a whole rollout."""
    is_by_row: bool
    """Each row has a generator, and each rollout starts afresh. That suits a few rows with long rollouts."""

    @classmethod
    def suited_to(cls, beta: float, rows: int, stride: int) -> "Exploration":
        return cls(beta, stride, rows <= 32 and stride >= 64)

    def noise(self, policy: Policy, seed: int, env_ids: Sequence[int], number: int, steps: int) -> Array:
        """[steps, rows, outputs] for successive `env_ids`."""
        if self.is_by_row:
            rngs = (generator(seed, Stream.NOISE, env_id, number) for env_id in env_ids)
            return np.stack([policy.noise(rng, steps, self.beta) for rng in rngs], axis=1)
        first, stop, parts = env_ids[0], env_ids[-1] + 1, []
        for begin in range(first - first % BLOCK, stop, BLOCK):
            own, start = partial(generator, seed, Stream.WIDE_NOISE, begin), number * max(self.stride, steps)
            block = policy.noise_of_rows(own, start, steps, min(stop - begin, BLOCK), self.beta)
            parts.append(block[:, max(first - begin, 0) :])
        return np.concatenate(parts, axis=1)

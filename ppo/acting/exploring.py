"""The noise of a rollout. It depends on the run's seed, the rollout's number and each row's id, and on nothing else.

A row is one environment. The noise is a sum of curves that glide from one random value, a knot, to the next. Each
rollout takes its own stretch of those endless curves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ppo.base import Array, Stream, generator
from ppo.policy import Policy
from ppo.policy.noise import Stretch

BLOCK_ROWS = 1024
"""How many rows share their generators. A worker draws its block from the first row on, and keeps its own rows."""
FEW_ROWS = 32
LONG_ROLLOUT = 64
KNOTS_FOR_FEW_ROWS = 64
"""With few rows and long rollouts, making generators costs more than drawing. So each then draws this many knots."""


@dataclass(frozen=True)
class Exploration:
    """The settings of a run's exploration noise."""

    beta: float
    """The noise's colour: 0 is white, and more is smoother in time."""
    rollout_length: int
    """The steps in a whole rollout."""
    total_rows: int
    """The rows of all workers together."""

    def noise(self, policy: Policy, seed: int, env_ids: Sequence[int], number: int, steps: int) -> Array:
        """[steps, rows, outputs] to add to the policy's outputs in rollout `number`, for successive `env_ids`."""
        first_row = env_ids[0]
        end_row = env_ids[-1] + 1
        is_narrow = self.total_rows <= FEW_ROWS and self.rollout_length >= LONG_ROLLOUT
        blocks = []
        for block_start in range(first_row - first_row % BLOCK_ROWS, end_row, BLOCK_ROWS):
            stretch = Stretch(
                generator=partial(generator, seed, Stream.NOISE, block_start),
                start=number * max(self.rollout_length, steps),
                steps=steps,
                rows=min(end_row - block_start, BLOCK_ROWS),
                knots_per_generator=KNOTS_FOR_FEW_ROWS if is_narrow else 1,
            )
            others_rows = max(first_row - block_start, 0)
            blocks.append(policy.rollout_noise(stretch, self.beta)[:, others_rows:])
        return np.concatenate(blocks, axis=1)

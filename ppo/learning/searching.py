"""The policy that acts while no reward has differed yet. Workers import this file, so it loads no TensorFlow."""

from typing import Any

import numpy as np

from ppo.base import Array
from ppo.policy import Policy

HOLDS = (1, 2, 4, 8, 16, 32)
"""For how many steps an environment keeps each draw of the noise. Which of them suits a task is not known."""


class SearchingPolicy(Policy):
    """Keeps each draw of its noise for several steps, as ez-greedy does (Dabney et al. 2020, arXiv 2006.01782).

    Each action is as likely as under the plain policy. But actions that change at every step mostly cancel out, and
    these do not: on Acrobot, 2% of episodes reach the goal with a hold of 1, and half with a hold of 8.
    """

    def noise(self, rng: np.random.Generator, steps: int, beta: float) -> Array:
        noise = super().noise(rng, steps, beta)
        hold = rng.choice(HOLDS)
        return noise[np.arange(steps) // hold * hold]

    def noise_of_rows(self, *arguments: Any, **keywords: Any) -> Array:
        """[steps, rows, outputs]. The rows take the holds in turn."""
        noise = super().noise_of_rows(*arguments, **keywords)
        steps, rows, _ = noise.shape
        holds = np.resize(HOLDS, rows)
        drawn_at = np.arange(steps)[:, None] // holds * holds
        return noise[drawn_at, np.arange(rows)]

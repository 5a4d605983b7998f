"""The policy that acts while no reward has differed yet. Workers import this file, so it loads no TensorFlow."""

import numpy as np

from ppo.base import Array
from ppo.policy import Policy
from ppo.policy.noise import Stretch

HOLDS = (1, 2, 4, 8, 16, 32)
"""For how many steps an environment keeps each draw of the noise. Which of them suits a task is not known."""


class SearchingPolicy(Policy):
    """Keeps each draw of its noise for several steps, as ez-greedy does (Dabney et al. 2020, arXiv 2006.01782).

    Each action is as likely as under the plain policy. But actions that change at every step mostly cancel out, and
    these do not: on Acrobot, 2% of episodes reach the goal with a hold of 1, and half with a hold of 8.
    """

    def rollout_noise(self, stretch: Stretch, beta: float) -> Array:
        """[steps, rows, outputs] of noise, in which each row keeps each draw for a random one of `HOLDS` steps.

        The `stretch` says which steps and environments (rows) it is for, and makes the seeded generators. `beta` is the
        noise's colour: 0 is white.
        """
        noise = super().rollout_noise(stretch, beta)
        holds = stretch.generator(stretch.start).choice(HOLDS, stretch.rows)
        drawn_at = np.arange(stretch.steps)[:, None] // holds * holds
        return noise[drawn_at, np.arange(stretch.rows)]

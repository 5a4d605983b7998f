"""Start the critic afresh once its returns have shrunk far below those that it first learned.

Following a smaller scale keeps the values by making the last layer larger. After a start that was a thousand times
worse than the present, that layer magnifies every step of the others, and what those learned is of states that are
gone. The critic is then little more than a noisy straight line, and the actor follows its errors.
"""

import numpy as np

from ppo.base.backend import read, write
from ppo.config import Config
from ppo.learning.adam import Adam
from ppo.networks import Critic

WORN_LENGTH = 8.0
"""The length of the last layer's kernel at which the critic is renewed. It starts at 1."""
NEW_LENGTH = 0.1
"""That length in a renewed critic. Its values then start out nearly flat, at the mean of the targets."""
LAST_PROGRESS = 0.8
"""Later in the run, the learning rate is too low for a new critic to learn."""


class CriticRenewal:
    """Keeps the critic's first weights. They follow from the seed, so a resumed run has the same."""

    def __init__(self, config: Config, critic: Critic, adam: Adam) -> None:
        self._critic = critic
        self._adam = adam
        # Convolutions, a memory or the user's own layers would take far more than one update to learn again.
        self._is_possible = config.has_plain_networks and bool(config.critic_hu)
        self._first_weights = [read(variable) for variable in adam.variables] if self._is_possible else []

    def renew_if_worn(self, progress: float) -> bool:
        """Call it once an update has its targets, which the old critic gave. Returns whether it renewed the critic."""
        if not self._is_possible or progress > LAST_PROGRESS:
            return False
        last_kernel = self._critic.stack[-1].kernel
        if np.linalg.norm(read(last_kernel)) <= WORN_LENGTH:
            return False
        for variable, weights in zip(self._adam.variables, self._first_weights, strict=True):
            write(variable, weights)
        write(last_kernel, NEW_LENGTH * read(last_kernel))
        self._adam.reset()
        return True

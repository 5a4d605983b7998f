"""The critic's values of any number of states, from one compiled function of a fixed size."""

import numpy as np

from ppo.base import Array
from ppo.base.backend import tf
from ppo.learning.building import Networks
from ppo.learning.compiling import Mode, compiled
from ppo.learning.minibatches import padded


class ValueFunction:
    """Called on N states in NumPy, it returns the critic's [N] values of them, less the critic's offset."""

    def __init__(self, networks: Networks, states_at_once: int, mode: Mode) -> None:
        self._critic = compiled(networks.critic.beyond_offset, mode)
        self._device = networks.device
        self._states_at_once = states_at_once

    def __call__(self, states: Array) -> Array:
        size = self._states_at_once
        pieces = []
        for start in range(0, len(states), size):
            inputs = padded(states[start : start + size], size)
            with tf.device(self._device):
                pieces.append(self._critic(inputs))
        return np.concatenate(pieces)[: len(states), 0]

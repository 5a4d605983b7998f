"""Both networks normalise their input in their first layer. This sets that layer, between updates.

A frame is one observation as numbers, and a state, the networks' input, stacks the latest frames.
"""

import numpy as np

from ppo.base.backend import write
from ppo.config import Config
from ppo.learning.building import Networks
from ppo.learning.normalisers import ObservationScale
from ppo.memory import Rollout
from ppo.policy import StateLayout
from ppo.spaces import Spaces, numbers_of


class InputUnits:
    """Keeps the networks' inputs near unit size, by running statistics of the observations."""

    def __init__(self, config: Config, spaces: Spaces, states: StateLayout, networks: Networks) -> None:
        self.statistics = ObservationScale(states.size, is_damped=config.damp_sparse_observations)
        self._is_on = config.normalize_observations
        self._states = states
        self._networks = networks
        self._is_continuous = np.tile(spaces.observations.continuous, states.frames)
        """[size]: which of a state's numbers are normalised. The others are one-hot, and are left alone."""

    @property
    def lacks_statistics(self) -> bool:
        """Whether any number of the observation has yet to be seen."""
        return not np.all(self.statistics.moments.count)

    def follow(self, rollout: Rollout) -> None:
        """Take the rollout's observations into the statistics, and give the networks the result."""
        stacked_frames = rollout.samples(numbers_of(rollout.states))
        # Each frame is counted once, when it is the newest. All places in the stack share those statistics.
        self.statistics.add(self._states.newest(stacked_frames), repeats=self._states.frames)
        self.apply()

    def apply(self) -> None:
        """Write the statistics into the networks' first layers, unless `NORMALIZE_OBSERVATIONS` is off."""
        if not self._is_on:
            return
        mean = np.where(self._is_continuous, self.statistics.moments.mean, 0)
        inverse_std = np.where(self._is_continuous, self.statistics.factors, 1)

        critic_layer = self._networks.critic.standardise
        write(critic_layer.mean, mean)
        write(critic_layer.inverse_std, inverse_std)

        actor_columns = self._states.actor_columns
        if actor_columns is not None:  # The other columns are CRITIC_ONLY.
            mean = mean[actor_columns]
            inverse_std = inverse_std[actor_columns]
        actor_layer = self._networks.actor.standardise
        write(actor_layer.mean, mean)
        write(actor_layer.inverse_std, inverse_std)

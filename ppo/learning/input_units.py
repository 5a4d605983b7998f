"""Both networks normalise their input in their first layer. This sets that layer, between updates.

A frame is one observation as numbers, and a state, the networks' input, stacks the latest frames.
"""

import numpy as np

from ppo.base import Array
from ppo.base.backend import read, write
from ppo.config import Config
from ppo.learning.building import Networks
from ppo.learning.normalisers import ObservationScale, damping_power, share_when_forgetting
from ppo.memory import Rollout
from ppo.networks import Actor, Critic
from ppo.policy import StateLayout
from ppo.spaces import Spaces, numbers_of

MOST_GROWTH = 1.5
"""The most that a first weight is multiplied by in one iteration. An input whose spread grows faster than that was
clipped, or was constant, so its weights say nothing of the new range."""


class InputUnits:
    """Keeps the networks' inputs near unit size, by running statistics of the observations."""

    def __init__(self, config: Config, spaces: Spaces, states: StateLayout, networks: Networks) -> None:
        self._forgets = config.adapts("statistics") and config.has_plain_networks
        self.statistics = ObservationScale(states.size, damping_power(config), self._forgets)
        self._is_on = config.normalize_observations
        self._states = states
        self._networks = networks
        self._is_continuous = np.tile(spaces.observations.continuous, states.frames)
        """[size]: which of a state's numbers are normalised. The others are one-hot, and are left alone."""

    @property
    def lacks_statistics(self) -> bool:
        """Whether any number of the observation has yet to be seen."""
        return not np.all(self.statistics.moments.count)

    @property
    def inverse_stds(self) -> Array:
        """[size]: what brings each continuous number to unit size, and 0 for the one-hot ones."""
        return np.where(self._is_continuous, self.statistics.factors, 0)

    def share_of(self, rollout: Rollout) -> float:
        """The weight of the newest rollout in statistics that forget. It is 1 for a run's first."""
        earlier_steps = np.max(self.statistics.moments.count, initial=0)
        return float(share_when_forgetting(len(rollout), earlier_steps))

    def follow(self, rollout: Rollout) -> None:
        """Take the rollout's observations into the statistics, and give the networks the result.

        Statistics that forget move too fast for learning to keep up, so the networks' outputs are then kept.
        """
        keeps_outputs = self._forgets and not self.lacks_statistics
        stacked_frames = rollout.samples(numbers_of(rollout.states))
        # Each frame is counted once, when it is the newest. All places in the stack share those statistics.
        self.statistics.add(self._states.newest(stacked_frames), repeats=self._states.frames)
        self.apply(keeps_outputs)

    def apply(self, keeps_outputs: bool = False) -> None:
        """Write the statistics into the networks' first layers, unless `NORMALIZE_OBSERVATIONS` is off."""
        if not self._is_on:
            return
        mean = np.where(self._is_continuous, self.statistics.moments.mean, 0)
        inverse_std = np.where(self._is_continuous, self.statistics.factors, 1)
        _standardise_by(self._networks.critic, mean, inverse_std, keeps_outputs)

        actor_columns = self._states.actor_columns
        if actor_columns is not None:  # The other columns are CRITIC_ONLY.
            mean = mean[actor_columns]
            inverse_std = inverse_std[actor_columns]
        _standardise_by(self._networks.actor, mean, inverse_std, keeps_outputs)


def _standardise_by(network: Actor | Critic, mean: Array, inverse_std: Array, keeps_outputs: bool) -> None:
    """Give a network these statistics. With `keeps_outputs`, its first dense layer makes up for the change."""
    layer = network.standardise
    if keeps_outputs:
        dense = network.stack[1]
        kernel = read(dense.kernel)
        old_inverse_std = read(layer.inverse_std)
        shift = (mean.astype(np.float32) - read(layer.mean)) * old_inverse_std
        growth = np.minimum(old_inverse_std / inverse_std, MOST_GROWTH)
        # Where the growth is limited, the shift is limited alike. A constant's inverse deviation is huge.
        shift *= growth * inverse_std / old_inverse_std
        write(dense.bias, read(dense.bias) + shift @ kernel)
        write(dense.kernel, kernel * growth[:, None])
    write(layer.mean, mean)
    write(layer.inverse_std, inverse_std)

"""The critic's values are `offset + scale * output`. This sets the two, and the last layer with them, between updates.

`scale` follows the spread of the returns. `offset` is 0, unless a constant reward makes up nearly all of each value.
"""

from collections.abc import Callable

import numpy as np

from ppo.advantages import constant_value, rewards_beyond
from ppo.base import Array, Snapshot
from ppo.base.backend import read, write
from ppo.learning.normalisers import SHARE_OF_MEAN, ReturnScale
from ppo.memory import Rollout
from ppo.networks import Critic

LARGEST_WEIGHT = 100.0
"""The most that a change of scale may make of a weight in the last layer. They start below 1, and Adam moves them by
about 0.001 a step, so the critic could never undo more."""
FAINT = 0.05
"""Where the returns' spread falls below this share once a constant reward is taken out, that constant is the offset.
The errors of a new critic, which are about one unit, would drown the rest."""


class ValueUnits:
    """Keeps the critic's outputs and targets near unit size, at any scale of reward."""

    def __init__(self, critic: Critic, num_envs: int, values: Callable[[Array], Array]) -> None:
        """`values` gives the critic's values of N states, less its offset."""
        self._critic = critic
        self._num_envs = num_envs
        self._values = values
        self._returns = ReturnScale(num_envs)

    def hold_constant(self, rollout: Rollout, gamma: float) -> None:
        """Give every state the value of this rollout's rewards, which are all alike. No gradient is left."""
        self._flatten()
        self._critic.offset = _constant_value(rollout, gamma)
        write(self._critic.scale, SHARE_OF_MEAN * abs(self._critic.offset) or 1.0)

    def start_flat(self, rollout: Rollout, gamma: float) -> None:
        """Give every state the same value, and measure only how the returns differ from that."""
        self._flatten()
        self._critic.offset = _constant_value(rollout, gamma)
        self._returns = ReturnScale(self._num_envs)
        _add_returns(self._returns, rollout, gamma, self._critic.offset)
        write(self._critic.scale, self._returns.scale)

    def follow(self, rollout: Rollout, gamma: float) -> None:
        """Take this rollout's returns into the scale."""
        last_layer = self._critic.stack[-1]
        is_untrained = not read(last_layer.bias).any()
        if is_untrained and self._is_faint(rollout, gamma):
            self.start_flat(rollout, gamma)
            return

        _add_returns(self._returns, rollout, gamma, self._critic.offset)
        growth = float(read(self._critic.scale)) / self._returns.scale
        largest_weight = growth * np.abs(read(last_layer.kernel)).max()
        if is_untrained:
            write(self._critic.scale, self._returns.scale)
            self._centre(rollout, gamma)
        elif growth > 1 and largest_weight > LARGEST_WEIGHT:  # What it knows is of far larger rewards than these.
            self.start_flat(rollout, gamma)
        else:  # Keep every value, as PopArt does: van Hasselt et al. 2016, arXiv 1602.07714.
            write(last_layer.kernel, read(last_layer.kernel) * growth)
            write(last_layer.bias, read(last_layer.bias) * growth)
            write(self._critic.scale, self._returns.scale)

    def snapshot(self) -> Snapshot:
        """The offset is among the moments, because they are measured from it."""
        snapshot = self._returns.snapshot()
        snapshot["moments"]["offset"] = self._critic.offset
        return snapshot

    def restore(self, snapshot: Snapshot) -> None:
        self._returns.restore(snapshot)
        self._critic.offset = float(snapshot["moments"].get("offset", 0.0))

    def _is_faint(self, rollout: Rollout, gamma: float) -> bool:
        """Whether the rewards are a constant, with only small differences on top."""
        whole = ReturnScale(self._num_envs)
        _add_returns(whole, rollout, gamma, offset=0.0)
        differences = ReturnScale(self._num_envs)
        _add_returns(differences, rollout, gamma, offset=_constant_value(rollout, gamma))
        return differences.scale < FAINT * whole.scale

    def _flatten(self) -> None:
        last_layer = self._critic.stack[-1]
        write(last_layer.kernel, np.zeros(last_layer.kernel.shape))
        write(last_layer.bias, np.zeros(last_layer.bias.shape))

    def _centre(self, rollout: Rollout, gamma: float) -> None:
        """Add the constant to all values that makes the rollout's mean TD error 0.

        From values near 0, a reward that ends an episode would look better than any stream of small ones, and the
        actor could settle on it before the critic had caught up.
        """
        rollout.estimate_values(self._values)
        rewards = rewards_beyond(self._critic.offset, rollout.rewards, rollout.terminated, gamma)
        errors = rewards + np.where(rollout.terminated, 0, gamma * rollout.next_values) - rollout.values
        shift = constant_value(errors[rollout.is_real], rollout.terminated[rollout.is_real], gamma)
        bias = self._critic.stack[-1].bias
        write(bias, read(bias) + shift / read(self._critic.scale))


def _constant_value(rollout: Rollout, gamma: float) -> float:
    return constant_value(rollout.rewards[rollout.is_real], rollout.terminated[rollout.is_real], gamma)


def _add_returns(returns: ReturnScale, rollout: Rollout, gamma: float, offset: float) -> None:
    """Count the rollout's rewards, less what an `offset` of the values stands for."""
    rewards = rewards_beyond(offset, rollout.rewards, rollout.terminated, gamma)
    returns.add(rewards, rollout.dones, rollout.env_ids, gamma, rollout.is_real)

"""The critic's values are `offset + scale * output`. This sets the two, and the last layer with them, between updates.

`scale` follows the spread of the returns, by the functions of `popart.py`. `offset` is 0, unless a constant reward
makes up nearly all of each value. With statistics that adapt, the two are the mean and the spread of the critic's
latest targets instead.
"""

from collections.abc import Callable

import numpy as np

from ppo.advantages import LEAST_MEAN_WEIGHT, constant_value, rewards_beyond
from ppo.base import Array, Snapshot
from ppo.base.backend import read, write
from ppo.learning import popart
from ppo.learning.normalisers import ReturnScale
from ppo.memory import Rollout
from ppo.networks import Critic

FAINT = 0.05
"""Where the returns' spread falls below this share once a constant reward is taken out, that constant is the offset.
The errors of a new critic, which are about one unit, would drown the rest."""
CENTRING_RATE = 0.1
"""The share of the values' common error that `recentre` takes out in an update."""


class ValueUnits:
    """Keeps the critic's outputs and targets near unit size, at any scale of reward."""

    def __init__(self, critic: Critic, num_envs: int, values: Callable[[Array], Array]) -> None:
        """`values` gives the critic's values of N states, less its offset."""
        self._critic = critic
        self._num_envs = num_envs
        self._values = values
        self._returns = ReturnScale(num_envs)

    @property
    def scale(self) -> float:
        """The amount of reward that one unit of the critic's output stands for."""
        return float(read(self._critic.scale))

    @property
    def is_untrained(self) -> bool:
        """Whether the critic has yet to learn. Its last bias starts at exactly 0, and any learning moves it."""
        return not self._last_layer().bias.any()

    def hold_constant(self, rollout: Rollout, gamma: float) -> None:
        """While all rewards are alike, give every state exactly the value of those, so that the critic has no error."""
        self._critic.offset = _constant_value(rollout, gamma)
        scale = popart.scale_of(mean=self._critic.offset, variance=0.0)
        self._set(popart.zeroed(self._last_layer()), scale)

    def start_flat(self, rollout: Rollout, gamma: float) -> None:
        """Give every state the same value, and from now on measure only how the returns differ from that."""
        self._critic.offset = _constant_value(rollout, gamma)
        self._returns = self._returns_of(rollout, gamma, self._critic.offset)
        self._set(popart.zeroed(self._last_layer()), self._returns.scale)

    def follow(self, rollout: Rollout, gamma: float) -> None:
        """Take this rollout's returns into the scale. A critic that has learned keeps its values, if it can."""
        layer = self._last_layer()
        is_untrained = self.is_untrained
        if is_untrained and self._is_faint(rollout, gamma):
            self.start_flat(rollout, gamma)
            return

        _add_returns(self._returns, rollout, gamma, self._critic.offset)
        old_scale = self.scale
        new_scale = self._returns.scale
        if is_untrained:
            self._set(layer, new_scale)
            self._centre(rollout, gamma)
        elif popart.can_rescale(layer, old_scale, new_scale):
            self._set(popart.rescaled(layer, old_scale, new_scale), new_scale)
        else:  # What the critic knows is of far larger rewards than these.
            self.start_flat(rollout, gamma)

    def recentre(self, rollout: Rollout, gamma: float, ratios: Array) -> None:
        """Move all values towards a mean TD error of 0, by the offset. The rollout's values must be filled in.

        Bootstrapping takes out an error that all values share at a rate of 1 - gamma, so it would take hundreds of
        updates over what is one number. This is reward centring: Naik et al. 2024, arXiv 2405.09999.
        """
        weights = rollout.samples(np.minimum(ratios, 1.0))
        weights = weights / max(weights.mean(), LEAST_MEAN_WEIGHT)
        errors = weights * rollout.samples(self._td_errors(rollout, gamma))
        self._critic.offset += CENTRING_RATE * constant_value(errors, rollout.samples(rollout.terminated), gamma)

    def follow_targets(self, returns: Array, share: float) -> Array:
        """Make the offset the mean of these [N] targets, and move the scale this `share` of the way to their spread.

        No value changes. The targets are measured from the old offset, and are returned as measured from the new.
        """
        mean = float(returns.mean())
        old_scale = self.scale
        variance = (1 - share) * old_scale**2 + share * float(returns.var())
        layer = popart.shifted(self._last_layer(), -mean, old_scale)
        least_scale = old_scale * float(np.abs(layer.kernel).max()) / popart.LARGEST_WEIGHT
        new_scale = max(popart.scale_of(mean=0.0, variance=variance), min(least_scale, old_scale))
        self._critic.offset += mean
        self._set(popart.rescaled(layer, old_scale, new_scale), new_scale)
        return returns - mean

    def snapshot(self) -> Snapshot:
        """The statistics of the returns. The offset is among their moments, because those are measured from it."""
        snapshot = self._returns.snapshot()
        snapshot["moments"]["offset"] = self._critic.offset
        return snapshot

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a `snapshot()`. The scale is not in it: that is one of the critic's variables."""
        self._returns.restore(snapshot)
        self._critic.offset = float(snapshot["moments"].get("offset", 0.0))

    def _is_faint(self, rollout: Rollout, gamma: float) -> bool:
        """Whether the rewards are a constant, with only small differences on top."""
        whole = self._returns_of(rollout, gamma, offset=0.0)
        differences = self._returns_of(rollout, gamma, offset=_constant_value(rollout, gamma))
        return differences.scale < FAINT * whole.scale

    def _returns_of(self, rollout: Rollout, gamma: float, offset: float) -> ReturnScale:
        """The statistics of this one rollout's returns, measured from `offset`."""
        returns = ReturnScale(self._num_envs)
        _add_returns(returns, rollout, gamma, offset)
        return returns

    def _centre(self, rollout: Rollout, gamma: float) -> None:
        """Add the constant to all values that makes the rollout's mean TD error 0.

        From values near 0, a reward that ends an episode would look better than any stream of small ones, and the
        actor could settle on it before the critic had caught up.
        """
        rollout.estimate_values(self._values)
        td_errors = self._td_errors(rollout, gamma)
        shift = constant_value(td_errors[rollout.is_real], rollout.terminated[rollout.is_real], gamma)
        self._set(popart.shifted(self._last_layer(), shift, self.scale), self.scale)

    def _td_errors(self, rollout: Rollout, gamma: float) -> Array:
        """[T, B]: each step's reward and next value, less its own value."""
        rewards = rewards_beyond(self._critic.offset, rollout.rewards, rollout.terminated, gamma)
        future_values = np.where(rollout.terminated, 0, gamma * rollout.next_values)
        return rewards + future_values - rollout.values

    def _last_layer(self) -> popart.LastLayer:
        """A copy of the weights of the critic's last layer."""
        dense = self._critic.stack[-1]
        return popart.LastLayer(kernel=read(dense.kernel), bias=read(dense.bias))

    def _set(self, layer: popart.LastLayer, scale: float) -> None:
        """Give the critic this last layer and this scale."""
        dense = self._critic.stack[-1]
        write(dense.kernel, layer.kernel)
        write(dense.bias, layer.bias)
        write(self._critic.scale, scale)


def _constant_value(rollout: Rollout, gamma: float) -> float:
    """The one value for all states that best fits the rollout's rewards."""
    return constant_value(rollout.rewards[rollout.is_real], rollout.terminated[rollout.is_real], gamma)


def _add_returns(returns: ReturnScale, rollout: Rollout, gamma: float, offset: float) -> None:
    """Count the rollout's rewards in `returns`, less what an `offset` of the values stands for."""
    rewards = rewards_beyond(offset, rollout.rewards, rollout.terminated, gamma)
    returns.add(rewards, dones=rollout.dones, env_ids=rollout.env_ids, gamma=gamma, is_real=rollout.is_real)

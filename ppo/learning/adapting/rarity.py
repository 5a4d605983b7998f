"""Which environments found no reward to follow in a rollout.

That is so where every reward was the lowest yet, as before a sparse prize. It is also so everywhere while the rewards
are only a price on the actions, which would teach the policy to do nothing.
"""

import math

import numpy as np

from ppo.base import Array, Snapshot
from ppo.memory import Rollout

NEAR_LOWEST = 0.001
"""A reward counts as the lowest within this share of the range of all rewards so far."""
LEFT_UNEXPLAINED = 0.01
"""Rewards are only a price on the actions if a fit to those leaves less than this share of their deviation."""
STEPS_FOR_EACH_TERM = 10
"""With fewer steps for each of its terms, a fit would explain any rewards."""


def is_price_of_actions(rewards: Array, actions: Array) -> bool:
    """Whether [N] rewards are a sum of multiples of the [N, width] clipped actions, their sizes and their squares."""
    clipped = actions.clip(-1, 1).astype(float)
    terms = np.column_stack([np.ones(len(clipped)), clipped, np.abs(clipped), np.square(clipped)])
    if len(terms) < STEPS_FOR_EACH_TERM * terms.shape[1]:
        return False
    weights = np.linalg.lstsq(terms, rewards)[0]
    unexplained = rewards - terms @ weights
    return bool(unexplained.std() < LEFT_UNEXPLAINED * rewards.std())


class Rarity:
    """Remembers what rewards a run has seen."""

    def __init__(self, has_box: bool) -> None:
        self._lowest = math.inf
        self._highest = -math.inf
        self._has_only_prices = has_box
        """Whether the rewards of every rollout so far were only a price on the actions."""
        self.rewarded_share = 0.0
        """The share of the latest steps whose environment had a reward to follow."""

    def add(self, rollout: Rollout, is_waiting: bool) -> None:
        """Take in a rollout. `is_waiting` says that all rewards so far were alike."""
        rewards = rollout.rewards[rollout.is_real]
        self._lowest = min(self._lowest, float(rewards.min()))
        self._highest = max(self._highest, float(rewards.max()))
        if self._has_only_prices and not is_waiting:
            self._has_only_prices = is_price_of_actions(rewards, rollout.actions[rollout.is_real])

    def follow_rewarded_share(self, rewarded_share: float, weight: float) -> None:
        """Take in a rollout's share of steps with a reward to follow, by its `weight` in the running statistics."""
        self.rewarded_share += weight * (rewarded_share - self.rewarded_share)

    def unrewarded_columns(self, decisions: Rollout) -> Array:
        """[B]: whether each environment found nothing. A step of `decisions` sums `decisions.hold` rewards."""
        if self._has_only_prices:
            return np.ones(len(decisions.env_ids), bool)
        if self._lowest >= self._highest:  # Only the endings differ, as on CartPole, and those can be followed.
            return np.zeros(len(decisions.env_ids), bool)
        near_lowest = self._lowest + NEAR_LOWEST * (self._highest - self._lowest)
        is_lowest = decisions.rewards <= decisions.hold * near_lowest
        is_cut = decisions.dones & ~decisions.terminated  # Its sum may have fewer rewards.
        return np.all(is_lowest | is_cut | ~decisions.is_real, axis=0)

    def snapshot(self) -> Snapshot:
        has_rewards = self._lowest <= self._highest
        return {
            "range": [self._lowest, self._highest] if has_rewards else None,
            "has_only_prices": self._has_only_prices,
            "rewarded_share": self.rewarded_share,
        }

    def restore(self, snapshot: Snapshot) -> None:
        self._lowest, self._highest = snapshot["range"] or (math.inf, -math.inf)
        self._has_only_prices = bool(snapshot["has_only_prices"])
        self.rewarded_share = float(snapshot["rewarded_share"])

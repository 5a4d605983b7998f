"""Whether any reward has differed from the others yet. Until one has, every policy is as good as any other."""

import numpy as np

from ppo.base import Snapshot
from ppo.memory import Rollout

ROUNDING = 1e-14
"""Rewards that differ by less than this share of their size are the same number, computed in two ways."""


class RewardVariety:
    """Compares each step's reward with the run's first.

    An ending counts as a difference too, since it stops the rewards: CartPole pays 1 in every step. It does not count
    where the rewards are 0, or where every step ends an episode.
    """

    def __init__(self, has_differed: bool) -> None:
        """`has_differed` is True from the start for networks that have learned from rewards elsewhere."""
        self.has_differed = has_differed
        self._first_reward: float | None = None
        self._first_terminated = False

    @property
    def is_waiting(self) -> bool:
        """Whether there have been rewards, and all were alike."""
        return self._first_reward is not None and not self.has_differed

    def add(self, rollout: Rollout) -> None:
        """Look for a difference in the rollout's steps."""
        if self.has_differed:
            return
        rewards = rollout.rewards[rollout.is_real]
        terminated = rollout.terminated[rollout.is_real]
        if self._first_reward is None:
            self._first_reward = float(rewards[0])
            self._first_terminated = bool(terminated[0])
        rewards_differ = not np.allclose(rewards, self._first_reward, rtol=ROUNDING, atol=0)
        endings_differ = bool(np.any(terminated != self._first_terminated))
        self.has_differed = rewards_differ or (endings_differ and self._first_reward != 0)

    def snapshot(self) -> Snapshot:
        """Whether a reward has differed, and the first step that the others are compared with."""
        return {
            "has_differed": self.has_differed,
            "first_reward": self._first_reward,
            "first_terminated": self._first_terminated,
        }

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a `snapshot()`."""
        self.has_differed = bool(snapshot["has_differed"])
        self._first_reward = snapshot["first_reward"]
        self._first_terminated = bool(snapshot["first_terminated"])

"""`REUSE_ROLLOUTS`: learn from the last few rollouts too, as GePPO does (Queeney et al. 2021, arXiv 2111.00072)."""

from copy import copy

import numpy as np

from ppo.base import Snapshot
from ppo.memory import Rollout

_FIELDS = ("states", "actions", "log_probs", "rewards", "dones", "terminated", "is_real", "is_dropped", "last_states")
"""What an update reads of a rollout, beside its `cuts`."""


class EarlierRollouts:
    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: list[Snapshot] = []
        """The newest first. Nothing writes to their arrays, so a snapshot need not copy them."""

    def beside(self, rollout: Rollout) -> Rollout:
        """The rollout, with the earlier ones as further columns that lag. One of another length is left out."""
        fitting = [kept for kept in self._kept if kept["dones"].shape == rollout.dones.shape]
        if not fitting:
            return rollout
        parts = [rollout]
        for age, kept in enumerate(fitting, 1):
            parts.append(part := copy(rollout))
            vars(part).update(kept, lags=np.full_like(rollout.lags, age), info={})
        return Rollout.joined(parts)

    def add(self, rollout: Rollout) -> None:
        """Its `log_probs` must still be those of the policy that acted."""
        kept = {name: getattr(rollout, name) for name in _FIELDS} | {"cuts": rollout.cuts}
        self._kept = [kept, *self._kept][: self._most]

    def snapshot(self) -> Snapshot:
        return {"kept": self._kept}

    def restore(self, snapshot: Snapshot) -> None:
        self._kept = snapshot["kept"][: self._most]

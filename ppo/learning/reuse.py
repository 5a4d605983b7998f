"""`REUSE_ROLLOUTS`: learn from the last few rollouts too, as GePPO does (Queeney et al. 2021, arXiv 2111.00072)."""

from copy import copy

import numpy as np

from ppo.base import Snapshot
from ppo.learning.off_policy import WeightedSteps
from ppo.memory import Rollout

KEPT_FIELDS = (
    "states",
    "actions",
    "log_probs",
    "rewards",
    "dones",
    "terminated",
    "is_real",
    "is_dropped",
    "last_states",
    "cuts",
)
"""The fields of a `Rollout` that an update reads."""
LEAST_OVERLAP = 0.75
"""The share of its distribution of actions that a rollout must have in common with the policy, to be used again."""


class EarlierRollouts:
    """The last few rollouts, kept for later updates."""

    def __init__(self, most: int) -> None:
        """`most` counts rollouts that chose an action at every step."""
        self._most = most
        self._kept: list[Snapshot] = []
        """Each rollout's `KEPT_FIELDS`, newest first. Nothing writes to them, so a snapshot need not copy them."""

    def beside(self, rollout: Rollout) -> Rollout:
        """The rollout, with the earlier ones as further columns that lag. One of another length is left out.

        A column is one environment's steps, and its lag is how many updates ago they were collected. A run's last
        rollout may be shorter than the others.
        """
        fitting = [kept for kept in self._kept if _fits(kept, rollout)][: self._room(rollout.hold)]
        if not fitting:
            return rollout
        earlier = [_as_rollout(kept, lag=age, like=rollout) for age, kept in enumerate(fitting, start=1)]
        return Rollout.joined([rollout, *earlier])

    def add(self, rollout: Rollout) -> None:
        """Keep the rollout, in place of the oldest. Its `log_probs` must still be those of the policy that acted."""
        kept = {name: getattr(rollout, name) for name in KEPT_FIELDS}
        kept["hold"] = rollout.hold
        with_same_hold = [earlier for earlier in self._kept if earlier.get("hold", 1) == rollout.hold]
        self._kept = [kept, *with_same_hold][: self._room(rollout.hold)]

    def drop_stale(self, steps: WeightedSteps, newest_columns: int) -> None:
        """Forget the rollouts whose actions the policy would seldom take any more. Call it after `add`.

        `steps` are those of `beside`: the `newest_columns`, and then as many for each earlier rollout. Stale steps have
        next to no weight, and they cut the returns short, so that the actor follows the critic's errors.
        """
        overlaps = np.minimum(steps.ratios, 1.0)
        is_real = steps.rollout.is_real
        for age in range(1, overlaps.shape[1] // newest_columns):
            columns = slice(age * newest_columns, (age + 1) * newest_columns)
            if overlaps[:, columns].mean(where=is_real[:, columns]) < LEAST_OVERLAP:
                self._kept = self._kept[:age]
                return

    def _room(self, hold: int) -> int:
        """How many rollouts are reused. With held actions each has fewer choices, so more fit in the same room."""
        return (1 + self._most) * hold - 1 if self._most else 0

    def snapshot(self) -> Snapshot:
        """The kept rollouts."""
        return {"kept": self._kept}

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a `snapshot()`. If that has more rollouts than are now reused, the oldest are dropped."""
        kept = snapshot["kept"]
        hold = kept[0].get("hold", 1) if kept else 1
        self._kept = kept[: self._room(hold)]


def _fits(kept: Snapshot, rollout: Rollout) -> bool:
    """Whether a kept rollout can stand beside this one. Those of an old checkpoint do not record their hold."""
    return kept["dones"].shape == rollout.dones.shape and kept.get("hold", 1) == rollout.hold


def _as_rollout(kept: Snapshot, lag: int, like: Rollout) -> Rollout:
    """A rollout with the `kept` fields, `lag` updates old. The fields that no update reads are those of `like`."""
    rollout = copy(like)
    for name, field in kept.items():
        setattr(rollout, name, field)
    rollout.lags = np.full_like(like.lags, lag)
    rollout.info = {}
    return rollout

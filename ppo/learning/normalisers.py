"""Running statistics that keep the networks' inputs and targets near unit size."""

from typing import Any

import numpy as np

from ppo.base import PIECE_BYTES, Array, Snapshot

LEAST_ACTIVITY = 1e-4
"""Above 0, so that the statistics can be worked out again from a stored policy."""
SHARE_OF_MEAN = 0.1
"""The least scale of the returns, as a share of their mean. If they hardly vary, the targets would else be huge."""


class Moments:
    """Mean and variance of all the rows seen so far, merged a batch at a time."""

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        self.count: Any = 0
        """One number or, after a start from weights that knew only some columns, one for each column."""
        self.mean: Array = np.zeros(shape)
        self.variance: Array = np.ones(shape)

    def add(self, rows: Array, repeats: int = 1) -> None:
        """Each row stands for `repeats` of itself, side by side."""
        mean, variance = (np.tile(moment, repeats).reshape(np.shape(self.mean)) for moment in _moments_of(rows))
        share = len(rows) / (self.count + len(rows))
        shift = mean - self.mean
        within = (1 - share) * self.variance + share * variance
        self.variance = within + share * (1 - share) * shift**2
        self.mean = self.mean + share * shift
        self.count = self.count + len(rows)

    def snapshot(self) -> Snapshot:
        return {"count": self.count, "mean": np.array(self.mean), "variance": np.array(self.variance)}

    def restore(self, snapshot: Snapshot) -> None:
        self.count, self.mean, self.variance = snapshot["count"], snapshot["mean"], snapshot["variance"]


def _moments_of(rows: Array) -> tuple[Array, Array]:
    """In float64. Wide rows are taken a few columns at a time."""
    if rows.ndim == 2 and rows.nbytes > PIECE_BYTES and (width := rows.shape[1]) > 3:
        halves = _moments_of(rows[:, : width // 2]), _moments_of(rows[:, width // 2 :])
        mean, variance = map(np.concatenate, zip(*halves, strict=True))
        return mean, variance
    rows = rows.astype(np.float64)
    return rows.mean(axis=0), rows.var(axis=0)


class ObservationScale:
    """What is taken from each observation, and what it is then multiplied by."""

    def __init__(self, size: int, is_damped: bool) -> None:
        self.moments, self._is_damped = Moments((size,)), is_damped
        self._activity = Moments((size,))
        """Its mean is the share of steps in which each observation is not 0."""
        self.parts = {"observations": self.moments, "activity": self._activity}
        """Under their names in a learner's snapshot."""

    @staticmethod
    def known(count: Any, mean: Array, variance: Array, activity: Array | float = 1.0) -> Snapshot:
        """The snapshot of `parts` after `count` steps with these statistics."""
        shares = {"count": count, "mean": np.ones_like(mean) * activity, "variance": np.zeros_like(mean)}
        return {"observations": {"count": count, "mean": mean, "variance": variance}, "activity": shares}

    def add(self, rows: Array, repeats: int = 1) -> None:
        self.moments.add(rows, repeats)
        if self._is_damped:
            self._activity.add(rows != 0, repeats)

    @property
    def factors(self) -> Array:
        damping = self._activity.mean.clip(LEAST_ACTIVITY) if self._is_damped else 1
        return damping / np.sqrt(self.moments.variance + 1e-8)


class ReturnScale:
    """The spread of the discounted sum of past rewards: the unit in which the critic learns."""

    def __init__(self, num_envs: int) -> None:
        self._sums = np.zeros(num_envs)
        self._moments = Moments()

    def add(self, rewards: Array, dones: Array, env_ids: Array, gamma: float, is_real: Array) -> None:
        sums = np.where(is_real, rewards, 0.0)
        carry = gamma * ~dones
        sums[0] += self._sums[env_ids]
        for t in range(1, len(sums)):
            sums[t] += carry[t - 1] * sums[t - 1]
        self._sums[env_ids] = carry[-1] * sums[-1]
        self._moments.add(sums[is_real])

    @property
    def scale(self) -> float:
        return float(max(np.sqrt(self._moments.variance), SHARE_OF_MEAN * abs(self._moments.mean))) or 1.0

    def snapshot(self) -> Snapshot:
        return {"sums": self._sums.copy(), "moments": self._moments.snapshot()}

    def restore(self, snapshot: Snapshot) -> None:
        """A snapshot from another run leaves out the sums, which belong to that run's environments."""
        self._sums = snapshot.get("sums", self._sums).copy()
        self._moments.restore(snapshot["moments"])

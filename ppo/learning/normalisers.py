"""Running statistics of the observations and the returns, in NumPy.

A number's activity is the share of steps in which it is not 0. Damping multiplies its normalised value by that, so that
a number which is nearly always 0 is not blown up by its tiny variance.
"""

import numpy as np

from ppo.base import PIECE_BYTES, Array, Snapshot
from ppo.config import Config
from ppo.learning import popart

LEAST_ACTIVITY = 1e-4
"""The floor of an observation's damping. With 0, a stored policy's statistics could not be worked out again."""
LEAST_VARIANCE = 1e-8
"""What is added to an observation's variance before dividing by its root, since the observation may be constant."""
FEWEST_COLUMNS = 2
"""The narrowest piece that a large array is cut into. NumPy sums a single column in another order, with other bits."""
RECENCY = 8
"""Statistics that forget give the newest rollout this many times its plain share. A step then counts as its place in
the run to the seventh power, so a start that was a thousand times worse fades, and the statistics still settle."""


def share_when_forgetting(rows: int, earlier_rows: float | Array) -> float | Array:
    """The weight of so many new rows in statistics that forget."""
    return RECENCY * rows / (earlier_rows + RECENCY * rows)


class Moments:
    """The mean and variance of all the rows seen so far, merged a batch at a time."""

    def __init__(self, shape: tuple[int, ...] = (), forgets: bool = False) -> None:
        """`shape` is that of one row. If it `forgets`, later rows count for far more than earlier ones."""
        self._forgets = forgets
        self.count: float | Array = 0
        """How many rows were seen. After a start from weights that knew only some columns, each has its own count."""
        self.mean: Array = np.zeros(shape)
        self.variance: Array = np.ones(shape)

    def add(self, rows: Array, repeats: int = 1) -> None:
        """Take in a batch of rows. Each stands for `repeats` copies of itself, side by side, as stacked frames are."""
        batch_mean, batch_variance = _mean_and_variance(rows)
        shape = np.shape(self.mean)
        batch_mean = np.tile(batch_mean, repeats).reshape(shape)
        batch_variance = np.tile(batch_variance, repeats).reshape(shape)

        batch_share = len(rows) / (self.count + len(rows))
        if self._forgets:
            batch_share = share_when_forgetting(len(rows), self.count)
        shift = batch_mean - self.mean
        variance_within = (1 - batch_share) * self.variance + batch_share * batch_variance
        variance_between = batch_share * (1 - batch_share) * shift**2
        self.variance = variance_within + variance_between
        self.mean = self.mean + batch_share * shift
        self.count = self.count + len(rows)

    def snapshot(self) -> Snapshot:
        """The count, and copies of the mean and the variance."""
        return {"count": self.count, "mean": np.array(self.mean), "variance": np.array(self.variance)}

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a `snapshot()`."""
        self.count = snapshot["count"]
        self.mean = snapshot["mean"]
        self.variance = snapshot["variance"]


def _mean_and_variance(rows: Array) -> tuple[Array, Array]:
    """Each column's mean and variance, in float64. A large array is halved by columns, to keep that copy small."""
    can_be_halved = rows.ndim == 2 and rows.shape[1] >= 2 * FEWEST_COLUMNS
    if can_be_halved and rows.nbytes > PIECE_BYTES:
        middle = rows.shape[1] // 2
        left_mean, left_variance = _mean_and_variance(rows[:, :middle])
        right_mean, right_variance = _mean_and_variance(rows[:, middle:])
        return np.concatenate([left_mean, right_mean]), np.concatenate([left_variance, right_variance])
    rows = rows.astype(np.float64)
    return rows.mean(axis=0), rows.var(axis=0)


def damping_power(config: Config) -> float:
    """The power of its activity that a run damps each number by. The root brings a rare value to about unit size."""
    if config.damp_sparse_observations:
        return 1.0
    return 0.5 if config.adapts("statistics") else 0.0


class ObservationScale:
    """The statistics that an observation is normalised by: `(observation - moments.mean) * factors`."""

    def __init__(self, size: int, damping_power: float, forgets: bool = False) -> None:
        """A number that is mostly 0 gets a smaller factor: its activity, to the `damping_power`."""
        self.moments = Moments((size,), forgets)
        self.activity = Moments((size,), forgets)
        """Its mean is the share of steps in which each number is not 0."""
        self._damping_power = damping_power

    @staticmethod
    def known(count: float | Array, mean: Array, variance: Array, activity: Array | float = 1.0) -> Snapshot:
        """The entries of a learner's snapshot that say it has seen `count` steps with these statistics.

        Only the mean of the activity is ever read, so its variance is left at 0.
        """
        return {
            "observations": {"count": count, "mean": mean, "variance": variance},
            "activity": {"count": count, "mean": np.ones_like(mean) * activity, "variance": np.zeros_like(mean)},
        }

    def add(self, rows: Array, repeats: int = 1) -> None:
        """Take in [N, size / repeats] observations. `repeats` is the number of stacked frames, which share them."""
        self.moments.add(rows, repeats)
        if self._damping_power:
            self.activity.add(rows != 0, repeats)

    @property
    def factors(self) -> Array:
        """[size]: what each number is multiplied by, once its mean is taken from it."""
        damping = self.activity.mean.clip(min=LEAST_ACTIVITY) ** self._damping_power
        return damping / np.sqrt(self.moments.variance + LEAST_VARIANCE)


class ReturnScale:
    """The spread of the discounted sum of past rewards: the unit in which the critic learns."""

    def __init__(self, num_envs: int) -> None:
        self._sums = np.zeros(num_envs)
        """What each environment's episode so far adds to the sum of its next step."""
        self._moments = Moments()

    def add(self, rewards: Array, dones: Array, env_ids: Array, gamma: float, is_real: Array) -> None:
        """Take in [T, B] steps of the [B] environments `env_ids`. A step that is not real counts for nothing."""
        sums = np.where(is_real, rewards, 0.0)
        discounts = gamma * ~dones
        sums[0] += self._sums[env_ids]
        for t in range(1, len(sums)):
            sums[t] += discounts[t - 1] * sums[t - 1]
        self._sums[env_ids] = discounts[-1] * sums[-1]
        self._moments.add(sums[is_real])

    @property
    def scale(self) -> float:
        """The standard deviation of the sums so far, within the bounds of `popart.scale_of`."""
        return popart.scale_of(mean=float(self._moments.mean), variance=float(self._moments.variance))

    def snapshot(self) -> Snapshot:
        """The sums of the episodes in progress, and the moments of all sums so far."""
        return {"sums": self._sums.copy(), "moments": self._moments.snapshot()}

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a `snapshot()`. One from another run has no sums, which belong to that run's environments."""
        self._sums = snapshot.get("sums", self._sums).copy()
        self._moments.restore(snapshot["moments"])

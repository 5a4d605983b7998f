"""Running statistics that keep the networks' inputs and targets near unit size."""

import numpy as np

from ppo.arrays import Array, State


class Moments:
    """Mean and variance of all the rows seen so far, merged a batch at a time."""

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        self.count = 0
        self.mean: Array = np.zeros(shape)
        self.variance: Array = np.ones(shape)

    def add(self, rows: Array) -> None:
        rows = rows.astype(np.float64)
        share = len(rows) / (self.count + len(rows))
        shift = rows.mean(axis=0) - self.mean
        within = (1 - share) * self.variance + share * rows.var(axis=0)
        self.variance = within + share * (1 - share) * shift**2
        self.mean = self.mean + share * shift
        self.count += len(rows)

    def get_state(self) -> State:
        return {"count": self.count, "mean": np.array(self.mean), "variance": np.array(self.variance)}

    def set_state(self, state: State) -> None:
        self.count, self.mean, self.variance = state["count"], state["mean"], state["variance"]


class ReturnScale:
    """The spread of the discounted sum of past rewards: the unit in which the critic learns."""

    def __init__(self, num_envs: int) -> None:
        self._sums = np.zeros(num_envs)
        self._moments = Moments()

    def add(self, rewards: Array, dones: Array, env_ids: Array, gamma: float) -> None:
        sums = np.array(rewards)
        carry = gamma * ~dones
        sums[0] += self._sums[env_ids]
        for t in range(1, len(sums)):
            sums[t] += carry[t - 1] * sums[t - 1]
        self._sums[env_ids] = carry[-1] * sums[-1]
        self._moments.add(sums.ravel())

    @property
    def scale(self) -> float:
        # Rewards that hardly vary have no spread, yet the critic must still reach their mean.
        return float(max(np.sqrt(self._moments.variance), 0.1 * abs(self._moments.mean))) or 1.0

    def get_state(self) -> State:
        return {"sums": self._sums.copy(), "moments": self._moments.get_state()}

    def set_state(self, state: State) -> None:
        """A state from another run leaves out the sums, which belong to that run's environments."""
        self._sums = state.get("sums", self._sums).copy()
        self._moments.set_state(state["moments"])

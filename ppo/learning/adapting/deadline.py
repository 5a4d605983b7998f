"""Notice that a task's episodes terminate after a fixed number of steps, as when a flight leaves or a season ends.

The score of such a task is a plain sum up to that deadline. A discount would teach the policy to put costs off.
"""

import numpy as np

from ppo.base import Snapshot
from ppo.memory import Rollout

FEWEST_AT_DEADLINE = 8
LEAST_SHARE_AT_DEADLINE = 0.25
"""So many episodes, and this share of all that have terminated, must have done so at the greatest length."""


class Deadline:
    """Counts the lengths of a run's episodes."""

    def __init__(self, num_envs: int) -> None:
        self.steps = 0
        """The deadline, or 0 if there seems to be none. It stays until an episode outlasts it."""
        self._ages = np.zeros(num_envs, np.int64)
        self._episode_numbers = np.zeros(num_envs, np.int64)
        self._longest = 0
        self._terminated = 0
        self._terminated_at_longest = 0

    def add(self, rollout: Rollout) -> None:
        """Take in the episodes that end in this rollout."""
        rows = rollout.env_ids
        goes_on = self._episode_numbers[rows] == rollout.episode_numbers  # Otherwise a resume started it afresh.
        steps_so_far = np.where(goes_on, self._ages[rows], 0) + np.cumsum(rollout.is_real, axis=0)
        steps_at_last_ending = np.maximum.accumulate(steps_so_far * rollout.dones, axis=0)
        lengths = steps_so_far.copy()
        lengths[1:] -= steps_at_last_ending[:-1]
        self._ages[rows] = steps_so_far[-1] - steps_at_last_ending[-1]
        self._episode_numbers[rows] = rollout.episode_numbers + rollout.dones.sum(axis=0)

        if lengths.max() > self._longest:
            self._longest = int(lengths.max())
            self._terminated_at_longest = 0
            self.steps = 0
        self._terminated += int(np.count_nonzero(rollout.terminated))
        self._terminated_at_longest += int(np.count_nonzero(lengths[rollout.terminated] == self._longest))
        if self._terminated_at_longest >= max(FEWEST_AT_DEADLINE, LEAST_SHARE_AT_DEADLINE * self._terminated):
            self.steps = self._longest

    def snapshot(self) -> Snapshot:
        return {
            "steps": self.steps,
            "ages": self._ages.copy(),
            "episode_numbers": self._episode_numbers.copy(),
            "longest": self._longest,
            "terminated": self._terminated,
            "terminated_at_longest": self._terminated_at_longest,
        }

    def restore(self, snapshot: Snapshot) -> None:
        self.steps = int(snapshot["steps"])
        self._ages = np.array(snapshot["ages"])
        self._episode_numbers = np.array(snapshot["episode_numbers"])
        self._longest = int(snapshot["longest"])
        self._terminated = int(snapshot["terminated"])
        self._terminated_at_longest = int(snapshot["terminated_at_longest"])

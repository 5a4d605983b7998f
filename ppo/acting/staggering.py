"""Spread copies that go through long episodes in lockstep over all phases of the episode.

Such copies would fill each rollout with one phase only, and each update would fit the networks to that phase alone. So
when they are seen to end their episodes together, they are cut one after another, over the length of one episode.

A row is one environment. Time is counted in the steps that each row has taken in the run.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppo.base import Array, Episode, Snapshot
from ppo.memory import Rollout

LOCKSTEP_SHARE = 0.5
"""The share of the rows that must end together. Not all need to: a few may fail early, or be in a slower worker."""


class Cuts(NamedTuple):
    """One cut for each of a run's rows, at even intervals. It depends on no worker, so any can follow it."""

    start: int
    """The time at which the first row is cut."""
    episode_length: int
    total_rows: int

    @property
    def end(self) -> int:
        """The time by which every row has been cut."""
        return self.start + self.episode_length

    def due(self, env_ids: Sequence[int], now: int, steps: int) -> dict[int, Array]:
        """For a rollout that begins `now`: each step that has cuts, with the places in `env_ids` of the rows to cut."""
        step_of_row = self.start - now + np.asarray(env_ids) * self.episode_length // self.total_rows
        in_rollout = step_of_row[(step_of_row >= 0) & (step_of_row < steps)]
        return {t: np.flatnonzero(step_of_row == t) for t in set(in_rollout.tolist())}


class Staggering:
    """Watches a run's rollouts for lockstep, and plans the cuts that end it."""

    def __init__(self, *, is_on: bool, total_rows: int, rollout_length: int, max_lag: int) -> None:
        """`max_lag` is how many rollouts a worker may be ahead of the learner."""
        self._is_on = is_on
        self._total_rows = total_rows
        self._rollout_length = rollout_length
        self._steps_ahead = max_lag * rollout_length
        """Workers that run ahead have begun this many steps already, and would miss any cuts in them."""
        self.cuts: Cuts | None = None
        """The latest plan, which may lie in the past."""

    def follow(self, rollout: Rollout, episodes: Sequence[Episode], now: int) -> None:
        """Take in a rollout that has ended `now`, with its whole `episodes`. Plans cuts if it shows lockstep."""
        began = now - len(rollout.dones)
        is_cutting = self.cuts is not None and began < self.cuts.end
        if not self._is_on or is_cutting:
            return
        length = self._length_in_lockstep(rollout, episodes)
        if length:
            self.cuts = Cuts(start=now + self._steps_ahead, episode_length=length, total_rows=self._total_rows)

    def snapshot(self) -> Snapshot:
        return {"cuts": self.cuts._asdict() if self.cuts else None}

    def restore(self, snapshot: Snapshot) -> None:
        """Take up the stored plan, unless a resume has turned staggering off. An old checkpoint has none."""
        stored = snapshot.get("cuts")
        self.cuts = Cuts(**stored) if stored and self._is_on else None

    def _length_in_lockstep(self, rollout: Rollout, episodes: Sequence[Episode]) -> int | None:
        """The length of the rows' episodes, if most are equally long, longer than a rollout, and end in one step."""
        enough_rows = LOCKSTEP_SHARE * self._total_rows
        ending_together = rollout.dones.sum(axis=1).max()
        if ending_together < enough_rows or not episodes:
            return None
        length, equally_long = Counter(episode.length for episode in episodes).most_common(1)[0]
        if equally_long < enough_rows or length <= self._rollout_length:
            return None
        # Even rows that are spread evenly end this many at a time. A single row is always spread evenly.
        if ending_together <= math.ceil(self._total_rows / length):
            return None
        return length

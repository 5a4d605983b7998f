"""The logs of a run so far, in memory. On a resume they are read back from their files.

The score log has a row for each episode. "loss" has the figures of each update, "task" the numbers from the
environments' `info`, and "eval" the evaluations.
"""

import bisect
import math
from array import array
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ppo.base import Snapshot, success_rate
from ppo.storage.series import Series, Table

RECENT_EPISODES = 100
"""How many of the last episodes the training score is the mean of."""
PRESENT_SHARE = 0.05
FEWEST_PRESENT_EPISODES = 5
"""The console's score is of the episodes that ended in this last share of the steps so far, or of this many."""

_ACTOR_LOSS = "actor loss"
_CRITIC_LOSS = "critic_loss"
_CALLBACK_PREFIXES = {"loss": "", "task": "task/", "eval": "eval_"}
"""What goes before the names of each log's columns in the statistics that the user's callback gets."""


class Recent(NamedTuple):
    """Means over the last episodes of training. Each is None while it is not known."""

    score: float | None
    success_rate: float | None
    episode_length: float | None


class History:
    """All four logs of a run: the score log as a value for each episode, and the others as `tables`."""

    def __init__(self, num_envs: int) -> None:
        self.is_wide = num_envs > RECENT_EPISODES
        """Whether there are so many environments that the last 100 episodes are no fair sample.

        They may all have ended in one step, or be only the shortest of those that began.
        """
        self.window = max(RECENT_EPISODES, num_envs)
        """How many episodes count as recent."""
        self.scores = Series()
        self.successes = array("d")
        """Each episode's success, from 0 to 1, or NaN where the episode did not say."""
        self.episode_lengths = array("d")
        self.tables = {"loss": Table(), "task": Table(), "eval": Table()}
        self.actor_losses = self.tables["loss"].columns[_ACTOR_LOSS]
        self.critic_losses = self.tables["loss"].columns[_CRITIC_LOSS]

    def recent(self) -> Recent:
        """The means over the last `window` episodes. If `is_wide`, there are none until that many have ended."""
        return self._means_of_last(self.window)

    def present(self, steps: int) -> Recent:
        """The means over those recent episodes that the policy played much as it is now, after these `steps`.

        Where episodes are long, the last 100 reach back to the start for much of a run.
        """
        if self.is_wide:
            return self.recent()
        ended_earlier = bisect.bisect_left(self.scores.steps, (1 - PRESENT_SHARE) * steps)
        ended_since = len(self.scores.steps) - ended_earlier
        return self._means_of_last(min(max(ended_since, FEWEST_PRESENT_EPISODES), self.window))

    def _means_of_last(self, count: int) -> Recent:
        episodes_needed = self.window if self.is_wide else 1
        if len(self.successes) < episodes_needed:
            return Recent(score=None, success_rate=None, episode_length=None)
        successes = [None if math.isnan(success) else success for success in self.successes[-count:]]
        return Recent(
            score=self.scores.recent(count),
            success_rate=success_rate(successes),
            episode_length=float(np.mean(self.episode_lengths[-count:])),
        )

    def latest_rows(self) -> dict[str, float | None]:
        """The last row of every table in one dict, under the names that the user's callback gets."""
        cells: dict[str, float | None] = {}
        for log, prefix in _CALLBACK_PREFIXES.items():
            for name, cell in self.tables[log].latest().items():
                cells[prefix + name] = cell
        evaluation_steps = self.tables["eval"].steps
        if evaluation_steps:
            cells["eval_steps"] = int(evaluation_steps[-1])
        return cells

    def lengths(self) -> dict[str, int]:
        """The number of rows in each log, which `keep` can later cut back to."""
        lengths = {"score": len(self.scores.values)}
        for log, table in self.tables.items():
            lengths[log] = len(table.steps)
        return lengths

    def keep(self, lengths: Mapping[str, int]) -> None:
        """Cut each log back to its number of rows in `lengths`."""
        episodes = lengths["score"]
        self.scores.keep(episodes)
        del self.successes[episodes:]
        del self.episode_lengths[episodes:]
        for log, table in self.tables.items():
            table.keep(lengths[log])

    def snapshot(self) -> Snapshot:
        """Each log's columns as arrays. The score log is under "episodes", and the loss log under "iterations"."""
        episodes = {
            "steps": np.array(self.scores.steps),
            "scores": np.array(self.scores.values),
            "success": np.array(self.successes),
            "length": np.array(self.episode_lengths),
        }
        no_losses_yet = {_ACTOR_LOSS: np.zeros(0), _CRITIC_LOSS: np.zeros(0)}
        return {
            "episodes": episodes,
            "iterations": no_losses_yet | self.tables["loss"].snapshot(),
            "task": self.tables["task"].snapshot(),
            "eval": self.tables["eval"].snapshot(),
        }

    def restore(self, snapshot: Snapshot) -> None:
        """Replace all logs with those of a snapshot. An old one may lack the episodes' lengths, or a whole table."""
        episodes = snapshot["episodes"]
        self.keep(dict.fromkeys(self.lengths(), 0))
        self.scores.extend(episodes["steps"], episodes["scores"].tolist())
        self.successes.extend(episodes["success"])
        unknown_lengths = np.full(len(episodes["steps"]), np.nan)
        self.episode_lengths.extend(episodes.get("length", unknown_lengths))
        self.tables["loss"].restore(snapshot.get("iterations", {}))
        self.tables["task"].restore(snapshot.get("task", {}))
        self.tables["eval"].restore(snapshot.get("eval", {}))

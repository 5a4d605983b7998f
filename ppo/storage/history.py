"""The scores and losses of a run so far. On a resume they are read back from the logs."""

import math
from array import array
from collections.abc import Iterable

import numpy as np

from ppo.base import Snapshot, success_rate

RECENT_EPISODES = 100


class Series:
    """Values in order, each with the run's steps at the time."""

    def __init__(self, decay: float = 0.9) -> None:
        self.values: list[float] = []
        self.steps = array("d")
        self._decay = decay

    def extend(self, steps: Iterable[float], values: Iterable[float]) -> None:
        self.steps.extend(steps)
        self.values.extend(values)

    def keep(self, count: int) -> None:
        del self.steps[count:], self.values[count:]

    def recent(self, count: int) -> float | None:
        """The mean of the last `count` values."""
        return float(np.mean(self.values[-count:])) if self.values else None

    def moving_average(self) -> float | None:
        """Exponential, and bias-corrected: the weights sum to 1 however few values there are."""
        values = self.values[-round(40 / (1 - self._decay)) :]  # Older ones weigh under 1e-17.
        return float(np.average(values, weights=self._decay ** np.arange(len(values))[::-1])) if values else None


class History:
    def __init__(self) -> None:
        self.scores = Series(decay=0.99)
        self.actor_losses = Series()
        self.critic_losses = Series()
        self.successes = array("d")
        """Beside each score: from 0 to 1, or NaN where the episode did not say."""

    def success_rate(self) -> float | None:
        recent = self.successes[-RECENT_EPISODES:]
        return success_rate([None if math.isnan(success) else success for success in recent])

    def lengths(self) -> tuple[int, int]:
        return len(self.scores.values), len(self.actor_losses.values)

    def keep(self, episodes: int, iterations: int) -> None:
        self.scores.keep(episodes)
        del self.successes[episodes:]
        self.actor_losses.keep(iterations)
        self.critic_losses.keep(iterations)

    def snapshot(self) -> Snapshot:
        episodes = {"steps": self.scores.steps, "scores": self.scores.values, "success": self.successes}
        losses = {"actor loss": self.actor_losses.values, "critic_loss": self.critic_losses.values}
        tables: Snapshot = {"episodes": episodes, "iterations": {"steps": self.actor_losses.steps, **losses}}
        return {name: {key: np.array(column) for key, column in table.items()} for name, table in tables.items()}

    def restore(self, snapshot: Snapshot) -> None:
        """The snapshot's two tables have the columns of the score log and of the loss log."""
        episodes, iterations = snapshot["episodes"], snapshot["iterations"]
        self.keep(0, 0)
        self.scores.extend(episodes["steps"], episodes["scores"].tolist())
        self.successes.extend(episodes["success"])
        self.actor_losses.extend(iterations["steps"], iterations["actor loss"].tolist())
        self.critic_losses.extend(iterations["steps"], iterations["critic_loss"].tolist())

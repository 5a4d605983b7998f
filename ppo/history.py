"""What has happened in a run so far, in memory."""

import math
import time
from array import array
from collections.abc import Iterable

import numpy as np

from ppo.arrays import State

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


class Pace:
    """Steps a second, over the last few seconds."""

    def __init__(self) -> None:
        self.rate = 0.0
        self.restart()

    def restart(self) -> None:
        self._steps = self._seconds = 0.0
        self._then = time.perf_counter()

    def add(self, steps: int) -> None:
        seconds = time.perf_counter() - self._then
        self._then += seconds
        fading = math.exp(-seconds / 5)
        self._steps, self._seconds = fading * self._steps + steps, fading * self._seconds + seconds
        self.rate = self._steps / self._seconds


class History:
    def __init__(self) -> None:
        self.scores = Series(decay=0.99)
        self.actor_losses = Series()
        self.critic_losses = Series()
        self.successes = array("d")
        """Beside each score: 1, 0, or NaN where the episode did not say."""

    def success_rate(self) -> float | None:
        recent = self.successes[-RECENT_EPISODES:]
        return success_rate([None if math.isnan(success) else bool(success) for success in recent])

    def lengths(self) -> tuple[int, int]:
        return len(self.scores.values), len(self.actor_losses.values)

    def keep(self, episodes: int, iterations: int) -> None:
        self.scores.keep(episodes)
        del self.successes[episodes:]
        self.actor_losses.keep(iterations)
        self.critic_losses.keep(iterations)

    def get_state(self) -> State:
        return {
            "episodes": {
                "steps": np.array(self.scores.steps),
                "scores": np.array(self.scores.values),
                "success": np.array(self.successes),
            },
            "iterations": {
                "steps": np.array(self.actor_losses.steps),
                "actor loss": np.array(self.actor_losses.values),
                "critic_loss": np.array(self.critic_losses.values),
            },
        }

    def set_state(self, state: State) -> None:
        """The state's two tables have the columns of the score log and of the loss log."""
        episodes, iterations = state["episodes"], state["iterations"]
        self.keep(0, 0)
        self.scores.extend(episodes["steps"], episodes["scores"].tolist())
        self.successes.extend(episodes["success"])
        self.actor_losses.extend(iterations["steps"], iterations["actor loss"].tolist())
        self.critic_losses.extend(iterations["steps"], iterations["critic_loss"].tolist())


def success_rate(successes: list[bool | None]) -> float | None:
    """None unless some episode reported. Silent ones then count as failures: some tasks speak only on success."""
    if all(success is None for success in successes):
        return None
    return successes.count(True) / len(successes)

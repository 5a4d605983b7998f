"""The logs of a run so far, in memory. On a resume they are read back from their files."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ppo.base import Array, Snapshot, success_rate

RECENT_EPISODES = 100


class Recent(NamedTuple):
    score: float | None
    success_rate: float | None
    episode_length: float | None


class Series:
    """Values in order, each with the run's steps at the time."""

    def __init__(self) -> None:
        self.values: list[float] = []
        self.steps = array("d")

    def extend(self, steps: Iterable[float], values: Iterable[float]) -> None:
        self.steps.extend(steps)
        self.values.extend(values)

    def keep(self, count: int) -> None:
        del self.steps[count:], self.values[count:]

    def recent(self, count: int) -> float | None:
        """The mean of the last `count` values."""
        return float(np.mean(self.values[-count:])) if self.values else None

    def moving_average(self, decay: float) -> float | None:
        """Exponential, and bias-corrected: the weights sum to 1 however few values there are."""
        values = self.values[-round(40 / (1 - decay)) :]  # Older ones weigh under 1e-17.
        return float(np.average(values, weights=decay ** np.arange(len(values))[::-1])) if values else None


class Table:
    """A log's columns, each without its empty cells."""

    def __init__(self) -> None:
        self.steps = array("d")
        self.columns = defaultdict[str, Series](Series)

    def add(self, steps: float, row: Mapping[str, float | None]) -> None:
        self.steps.append(steps)
        for name, cell in row.items():
            series = self.columns[name]
            if cell is not None and not math.isnan(cell):
                series.extend([steps], [cell])

    def latest(self) -> dict[str, float | None]:
        """The last row."""
        rows = ((name, one.values[-1] if one.steps[-1:] == self.steps[-1:] else None) for name, one in self._filled())
        return dict(rows)

    def keep(self, rows: int) -> None:
        del self.steps[rows:]
        for series in self.columns.values():
            series.keep(int(np.searchsorted(series.steps, self.steps[-1], "right")) if self.steps else 0)

    def snapshot(self) -> dict[str, Array]:
        """Whole columns, with NaN for empty cells."""
        columns = {"steps": np.array(self.steps)}
        for name, series in self._filled():
            columns[name] = np.full(len(self.steps), np.nan)
            columns[name][np.searchsorted(self.steps, series.steps)] = series.values
        return columns

    def restore(self, columns: Mapping[str, Array]) -> None:
        self.keep(0)
        self.steps.extend(steps := np.asarray(columns.get("steps", ()), float))
        for name, column in columns.items():
            if name != "steps":
                self.columns[name].extend(steps[~np.isnan(column)], column[~np.isnan(column)].tolist())

    def _filled(self) -> Iterable[tuple[str, Series]]:
        return self.columns.items() if self.steps else ()


class History:
    def __init__(self, num_envs: int) -> None:
        self.is_wide = num_envs > RECENT_EPISODES
        """Then the last 100 episodes may all have ended in one step, or be only the shortest of those that began."""
        self.window = max(RECENT_EPISODES, num_envs)
        self.scores = Series()
        self.successes = array("d")
        """Beside each score: from 0 to 1, or NaN where the episode did not say."""
        self.episode_lengths = array("d")
        self.tables = {"loss": Table(), "task": Table(), "eval": Table()}
        self.actor_losses, self.critic_losses = (self.tables["loss"].columns[name] for name in _LOSSES)

    def recent(self) -> Recent:
        """Over the last `window` episodes. A wide run has no figures until that many have ended."""
        if len(self.successes) < (self.window if self.is_wide else 1):
            return Recent(None, None, None)
        successes = np.array(self.successes[-self.window :])
        rate = success_rate(np.where(np.isnan(successes), None, successes).tolist())  # type: ignore[call-overload]
        return Recent(self.scores.recent(self.window), rate, float(np.mean(self.episode_lengths[-self.window :])))

    def latest_rows(self) -> dict[str, float | None]:
        """Under the names that the callback gets."""
        prefixes = {"loss": "", "task": "task/", "eval": "eval_"}
        rows = {prefixes[log] + name: cell for log in prefixes for name, cell in self.tables[log].latest().items()}
        return rows | ({"eval_steps": int(steps[-1])} if (steps := self.tables["eval"].steps) else {})

    def lengths(self) -> dict[str, int]:
        return {"score": len(self.scores.values)} | {name: len(table.steps) for name, table in self.tables.items()}

    def keep(self, lengths: Mapping[str, int]) -> None:
        self.scores.keep(lengths["score"])
        del self.successes[lengths["score"] :], self.episode_lengths[lengths["score"] :]
        for name, table in self.tables.items():
            table.keep(lengths[name])

    def snapshot(self) -> Snapshot:
        columns = {"steps": self.scores.steps, "scores": self.scores.values, "success": self.successes}
        episodes = {name: np.array(column) for name, column in (columns | {"length": self.episode_lengths}).items()}
        losses = dict.fromkeys(_LOSSES, np.zeros(0)) | self.tables["loss"].snapshot()
        return {"episodes": episodes, "iterations": losses} | {
            log: self.tables[log].snapshot() for log in ("task", "eval")
        }

    def restore(self, snapshot: Snapshot) -> None:
        """Its "episodes" have the columns of the score log, and its "iterations" those of the loss log."""
        episodes = snapshot["episodes"]
        self.keep(dict.fromkeys(self.lengths(), 0))
        self.scores.extend(episodes["steps"], episodes["scores"].tolist())
        self.successes.extend(episodes["success"])
        self.episode_lengths.extend(episodes.get("length", np.full(len(episodes["steps"]), np.nan)))
        for name, table in self.tables.items():
            table.restore(snapshot.get("iterations" if name == "loss" else name, {}))


_LOSSES = ("actor loss", "critic_loss")

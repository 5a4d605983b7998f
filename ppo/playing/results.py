"""Sum up the episodes that were played."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from ppo.base import Array, Episode, success_rate
from ppo.envs import InfoSums, RealBatch, Step, flat_name, spelled_name, without_rows


class Results(TypedDict):
    """What `Agent.test` returns and `ppo evaluate --json` prints."""

    mean: float
    std: float
    scores: list[float]
    lengths: list[int]
    success_rate: float | None
    """None if no episode reported whether it succeeded."""
    info: dict[str, float]
    """The mean of each number in `info`, over the steps that gave it."""


class InfoMeans:
    """A `Recorder` that averages the numbers in `info`."""

    def __init__(self, rows: int) -> None:
        self._all_rows = np.arange(rows)
        self._sums = InfoSums(rows)

    def before_step(self, batch: RealBatch, actions: Any, rows: Array) -> None:
        """Only what comes of a step has an `info`."""

    def after_step(self, step: Step, rows: Array, is_ended: Array) -> None:
        infos = step.infos
        if len(rows) < len(self._all_rows):
            infos = without_rows(infos, np.delete(self._all_rows, rows), len(self._all_rows))
        self._sums.add(infos)

    def after_round(self) -> None:
        """The means are over all rounds."""

    def means(self) -> dict[str, float]:
        """Each finite mean, under a name such as `cost/fuel`."""
        means: dict[str, float] = {}
        for label, (sums, counts) in self._sums.totals().items():
            name = spelled_name(label) if flat_name(label) in means else flat_name(label)
            if np.isfinite(sums).all():
                means[name] = float(sums.sum() / counts.sum())
        return means


def summarise(episodes: Sequence[Episode], info: dict[str, float] | None = None) -> Results:
    """The scores and lengths of these episodes, with the scores' mean and standard deviation."""
    scores = [episode.score for episode in episodes]
    return {
        "mean": float(np.mean(scores)),
        "std": float(np.std(scores)),
        "scores": scores,
        "lengths": [episode.length for episode in episodes],
        "success_rate": success_rate([episode.success for episode in episodes]),
        "info": info or {},
    }


def results_in_words(results: Results) -> str:
    """The results in words, as in "mean 1.50, standard deviation 0.50, success rate 75%"."""
    text = f"mean {results['mean']:.2f}, standard deviation {results['std']:.2f}"
    if results["success_rate"] is not None:
        text += f", success rate {results['success_rate']:.0%}"
    return text

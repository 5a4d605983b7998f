"""Sum up the episodes that were played."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from ppo.base import Episode, success_rate


class Results(TypedDict):
    """What `Agent.test` returns and `ppo evaluate --json` prints."""

    mean: float
    std: float
    scores: list[float]
    lengths: list[int]
    success_rate: float | None
    """None if no episode reported whether it succeeded."""


def summarise(episodes: Sequence[Episode]) -> Results:
    """The scores and lengths of these episodes, with the scores' mean and standard deviation."""
    scores = [episode.score for episode in episodes]
    return {
        "mean": float(np.mean(scores)),
        "std": float(np.std(scores)),
        "scores": scores,
        "lengths": [episode.length for episode in episodes],
        "success_rate": success_rate([episode.success for episode in episodes]),
    }


def results_in_words(results: Results) -> str:
    """The results in words, as in "mean 1.50, standard deviation 0.50, success rate 75%"."""
    text = f"mean {results['mean']:.2f}, standard deviation {results['std']:.2f}"
    if results["success_rate"] is not None:
        text += f", success rate {results['success_rate']:.0%}"
    return text

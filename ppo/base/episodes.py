"""The result of one episode, as training, evaluation and the logs all know it."""

from typing import NamedTuple


class Episode(NamedTuple):
    score: float
    length: int
    success: float | None
    """From 0 to 1, if the episode reported it."""


def success_rate(successes: list[float | None]) -> float | None:
    """None if no episode reported. Otherwise one that did not is a failure, since some tasks report only successes."""
    if all(success is None for success in successes):
        return None
    return sum(filter(None, successes)) / len(successes)

"""The result of one episode, as training, evaluation and the logs all know it."""

from typing import NamedTuple


class Episode(NamedTuple):
    score: float
    length: int
    success: bool | None


def success_rate(successes: list[bool | None]) -> float | None:
    """None if no episode reported. Otherwise one that did not is a failure, since some tasks report only successes."""
    if all(success is None for success in successes):
        return None
    return successes.count(True) / len(successes)

"""The result of one episode, as training, evaluation and the logs all know it."""

from typing import NamedTuple


class Episode(NamedTuple):
    """The result of one finished episode."""

    score: float
    """The sum of its rewards."""
    length: int
    """The number of its steps."""
    success: float | None
    """How well it succeeded, from 0 to 1. None if the environment did not report that."""


def success_rate(successes: list[float | None]) -> float | None:
    """The mean of some episodes' successes, or None if no episode reported one.

    An episode that did not report counts as a failure, since some tasks report only successes.
    """
    if all(success is None for success in successes):
        return None
    return sum(success for success in successes if success) / len(successes)

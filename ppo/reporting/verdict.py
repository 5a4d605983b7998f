"""Say in words who won, by how much, and how surely."""

import math
from enum import StrEnum
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np

from ppo.base.differences import paired_difference
from ppo.base.texts import split_file_name
from ppo.reporting.tables import rounded
from ppo.storage.verdict import Verdict

SMALLEST_CHANCE = 0.001
"""A smaller probability is only said to be under this. The test's assumptions do not hold that far."""


class Outcome(StrEnum):
    WON = "won"
    LOST = "lost"
    TIED = "tied"


class Judgement(NamedTuple):
    """A verdict in two sentences."""

    outcome: Outcome
    headline: str
    evidence: str


def judgement(verdict: Verdict) -> Judgement:
    """Test the two subjects' scores against each other, and put the result into words."""
    paired = paired_difference(verdict.scores, verdict.baseline_scores)
    lead, standard_error, chance = paired
    policy_mean = float(np.mean(verdict.scores))
    other_mean = float(np.mean(verdict.baseline_scores))
    means = f"{figure(policy_mean, lead)} against {figure(other_mean, lead)}"
    outcome = Outcome.TIED
    if paired.is_sure:
        outcome = Outcome.WON if lead > 0 else Outcome.LOST

    if verdict.baseline is None:
        headlines = {
            Outcome.WON: f"The policy beats random play, with {means}.",
            Outcome.LOST: f"Nothing was learned: the policy does worse than random play, with {means}.",
            Outcome.TIED: f"Nothing was learned that shows: the policy cannot be told from random play, with {means}.",
        }
    else:
        baseline = f"the baseline {short_name(verdict.baseline)}"
        headlines = {
            Outcome.WON: f"The policy beats {baseline}, with {means}.",
            Outcome.LOST: f"The policy loses to {baseline}, with {means}.",
            Outcome.TIED: f"The policy and {baseline} cannot be told apart, with {means}.",
        }

    if standard_error is None:
        return Judgement(outcome, headlines[outcome], "One episode is too few to tell. Raise EVAL_EPISODES.")
    difference = f"{'+' if lead > 0 else ''}{rounded(lead)} \N{PLUS-MINUS SIGN} {rounded(standard_error)}"
    if verdict.baseline is not None and other_mean:
        difference += f", or {abs(lead / other_mean):.1%}"
    evidence = (
        f"The difference is {difference}, on the same {len(verdict.scores):,} episodes. "
        f"Luck alone gives one as large {how_often(chance)}."
    )
    return Judgement(outcome, headlines[outcome], evidence)


def how_often(chance: float) -> str:
    """A probability in words, such as "3% of the time"."""
    if chance < SMALLEST_CHANCE:
        return f"under {SMALLEST_CHANCE:.1%} of the time"
    return f"{chance:.1%} of the time" if chance < 0.1 else f"{chance:.0%} of the time"


def figure(score: float, difference: float) -> str:
    """A score with enough digits to show how it differs from another, by this `difference`."""
    is_hidden_by_rounding = 0 < abs(difference) < min(0.2, 0.02 * abs(score))
    if not is_hidden_by_rounding:
        return rounded(score)
    digits = math.ceil(math.log10(abs(score / difference))) + 1
    return f"{score:,.{min(digits, 10)}g}"


def short_name(subject: str) -> str:
    """A subject without the folders that lead to it: `rules.py:PID`, or `Heater/first` for a run."""
    file, member = split_file_name(subject)
    path = PureWindowsPath(file)  # It reads both kinds of slash.
    if member:
        return path.name + member
    return "/".join(path.parts[1:][-2:]) if path.root else subject

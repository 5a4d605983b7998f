"""Each group's figures: how well its runs ended, and how soon they reached a target. `--json` prints these."""

from collections.abc import Mapping, Sequence
from statistics import median, median_high
from typing import Any, TypedDict

import numpy as np

from ppo.tools.compare.estimates import bootstrap_interval, interquartile_mean
from ppo.tools.compare.groups import LoggedRun, RunGroup, by_task

BY_EVALUATION = "last evaluation"
BY_TRAINING = "last 100 training episodes"
MOST_SHORTFALL = 0.5
"""A run does not set the target if it falls short of a typical run by more than this share of that one's score, or of
what that one gained."""


class GroupSummary(TypedDict):
    """The figures of one group of runs."""

    task: str
    name: str
    measure: str
    """Where `scores` come from: "last evaluation" or "last 100 training episodes"."""
    target: float
    """The training score that the runs are timed to."""
    runs: list[str]
    """Each run's path."""
    seeds: list[int | None]
    scores: list[float]
    """Each run's final score."""
    iqm: float
    """The interquartile mean of `scores`."""
    interval: list[float] | None
    """The 95% confidence interval of `iqm`. None for a single run."""
    reached: int
    """How many of the runs reached the target."""
    steps_to_target: float | None
    """The median of the runs' steps to the target. None unless more than half of them got there."""
    seconds_to_target: float | None
    """The median of the runs' seconds to the target. None unless more than half of them got there."""
    params: dict[str, Any]
    """This group's value for each key in which the task's groups differ."""


class Comparison(TypedDict):
    """The figures of all groups. `measure` and `target` are None where they differ between groups."""

    measure: str | None
    target: float | None
    groups: list[GroupSummary]


def summarise(groups: Sequence[RunGroup], target: float | None) -> Comparison:
    """Work out each group's figures. With no `target`, each task gets one that its sound runs all reached."""
    summaries: list[GroupSummary] = []
    for named_groups in by_task(groups).values():
        summaries += _summarise_task(named_groups, target)
    measures = {summary["measure"] for summary in summaries}
    targets = {summary["target"] for summary in summaries}
    return Comparison(
        measure=measures.pop() if len(measures) == 1 else None,
        target=targets.pop() if len(targets) == 1 else None,
        groups=summaries,
    )


def _summarise_task(named_groups: Mapping[str, RunGroup], target: float | None) -> list[GroupSummary]:
    """The figures of one task's groups, all to the same target."""
    runs = [run for group in named_groups.values() for run in group]
    if target is None:
        target = _usual_target(runs)
    differing_keys = _differing_keys(runs)
    return [_summarise_group(name, group, target, differing_keys) for name, group in named_groups.items()]


def _usual_target(runs: Sequence[LoggedRun]) -> float:
    """The best training score that every run reached, apart from those that broke off or fell far short."""
    whole_runs = [run for run in runs if not run.has_failed] or runs
    bests = [float(run.scores.max()) for run in whole_runs]
    typical = median_high(bests)
    typical_gain = typical - median(float(run.scores[0]) for run in whole_runs)
    # Either may be the better yardstick: a cost that starts huge has a huge gain, and a large wage has a huge score.
    yardstick = min((size for size in (abs(typical), typical_gain) if size > 0), default=0.0)
    return min(best for best in bests if best >= typical - MOST_SHORTFALL * yardstick)


def _summarise_group(name: str, group: RunGroup, target: float, keys: list[str]) -> GroupSummary:
    """One group's figures, with its params under these `keys`. Either all its runs have an evaluation, or none."""
    if group[0].last_evaluation is not None:
        measure = BY_EVALUATION
        final_scores = np.array([run.last_evaluation for run in group])
    else:
        measure = BY_TRAINING
        final_scores = np.array([run.scores[-1] for run in group])

    # A run that never reached the target takes for ever, and so counts as slower than all that did.
    steps_to_target = np.full(len(group), np.inf)
    seconds_to_target = np.full(len(group), np.inf)
    for index, run in enumerate(group):
        iterations_at_target = np.flatnonzero(run.scores >= target)
        if len(iterations_at_target):
            first = iterations_at_target[0]
            steps_to_target[index] = run.steps[first]
            seconds_to_target[index] = run.seconds[first]

    return GroupSummary(
        task=group[0].task,
        name=name,
        measure=measure,
        target=target,
        runs=[str(run.path) for run in group],
        seeds=[run.seed for run in group],
        scores=final_scores.tolist(),
        iqm=float(interquartile_mean(final_scores)),
        interval=bootstrap_interval(final_scores),
        reached=int(np.isfinite(steps_to_target).sum()),
        steps_to_target=_none_if_infinite(np.median(steps_to_target).item()),
        seconds_to_target=_none_if_infinite(np.median(seconds_to_target).item()),
        params={key: group[0].params[key] for key in keys},
    )


def _differing_keys(runs: Sequence[LoggedRun]) -> list[str]:
    """The keys whose values are not the same in all these runs."""
    keys = []
    for key, first_value in runs[0].params.items():
        if any(run.params[key] != first_value for run in runs):
            keys.append(key)
    return keys


def _none_if_infinite(value: float) -> float | None:
    return None if np.isinf(value) else value

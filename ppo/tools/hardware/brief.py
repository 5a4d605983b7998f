"""The brief rehearsal that ends a robot's training: a few of the trials, in a few lines.

A rehearsal puts a robot's controller through trials in a simulation, the stage. So few episodes can show that a robot
did not learn, but not that it is fit for hardware. A top command has one of its three parts at its largest.
"""

from statistics import fmean
from typing import NamedTuple

import numpy as np

from ppo.tools.hardware.controller import Network
from ppo.tools.hardware.design import Design
from ppo.tools.hardware.measuring import Measures, measure
from ppo.tools.hardware.stage import Stage
from ppo.tools.hardware.tasks import Rising, Walking
from ppo.tools.hardware.trials import Kind, Trial, trials_of
from ppo.tools.hardware.verdict import Fault, find_faults

WALKERS_EPISODES = 3
OTHERS_EPISODES = 7
"""The episodes of random goals or falls. Each is a few seconds of one core, with the other trials."""
GLANCE_SECONDS = 2.5
"""How long a walker's command lasts in a glance: a second to settle, and a few strides."""

MOST_FALLS = 0.25
"""A robot that falls, or cuts out, in more than this share of its episodes has not learned."""
LARGEST_MISS = 0.4
"""Nor has a walker that misses its top commands by this share on average. Its guide alone may take it half way."""
LEAST_REACHED = 0.5
"""Nor has an arm that reaches less than this share of its targets, or a robot that gets up from less of its falls."""


class Brief(NamedTuple):
    """What a brief rehearsal showed."""

    figures: list[str]
    """A line for each kind of figure."""
    faults: list[Fault]
    """The first fault of each check that has any."""
    failure: str | None
    """What shows that the robot did not learn, such as "it fell in 9 of 13 episodes". None if nothing does."""


def rehearse_briefly(stage: Stage, design: Design, network: Network, *, is_glance: bool) -> Brief:
    """Play the trials that have no harsh conditions. A glance takes only one short episode of each."""
    is_walker = isinstance(design.task, Walking)
    trials = trials_of(design, stage, WALKERS_EPISODES if is_walker else OTHERS_EPISODES)
    trials = [trial for trial in trials if trial.kind is not Kind.HARSH]
    if is_glance:
        trials = [_shortened(trial, is_walker) for trial in trials]
    all_measures = [measure(trial, stage, design, network) for trial in trials]

    first_faults: dict[str, Fault] = {}
    for fault in find_faults(all_measures, design, stage):
        first_faults.setdefault(fault.check, fault)

    if isinstance(design.task, Rising):
        figures, failure = _risers_progress(all_measures)
    else:
        figures, failure = _walkers_progress(all_measures) if is_walker else _arms_progress(all_measures, stage)
        on_floor = [measures for measures in all_measures if measures.trial.kind is not Kind.COURSE]
        falls = sum(measures.falls.total() for measures in on_floor)
        episodes = sum(len(measures.trial.goals) for measures in on_floor)
        figures.append(f"{'Falls' if is_walker else 'Cut-outs'}: {falls} in {episodes} episodes")
        if falls > MOST_FALLS * episodes:
            failure = f"it {'fell' if is_walker else 'cut out'} in {falls} of {episodes} episodes"

    course_lines, course_failure = _courses_progress(all_measures)
    failure = failure or course_failure
    return Brief(
        figures=figures + course_lines + _buzz_lines(all_measures), faults=list(first_faults.values()), failure=failure
    )


def _shortened(trial: Trial, is_walker: bool) -> Trial:
    """A trial's last episode alone. Only a walker on a floor can do with fewer seconds."""
    can_be_cut = is_walker and trial.kind is not Kind.COURSE
    return trial._replace(goals=trial.goals[-1:], seconds=GLANCE_SECONDS if can_be_cut else trial.seconds)


def _walkers_progress(all_measures: list[Measures]) -> tuple[list[str], str | None]:
    """The lines on a walker's top commands, and its failure if it does not follow them."""
    tops = [measures for measures in all_measures if measures.trial.kind is Kind.TOP_COMMAND]
    walks = [measures for measures in tops if measures.trial.goals[..., :2].any()]
    turns = [measures for measures in tops if not measures.trial.goals[..., :2].any()]
    lines = []
    for heading, group in (("Speeds in m/s", walks), ("Turns in rad/s", turns)):
        if group:
            lines.append(f"{heading}, reached of asked: {', '.join(map(_reached_of_asked, group))}")

    # A robot that only treads on the spot can still turn. So turns count only if it was asked for nothing else.
    judged = walks or turns
    if not judged:
        return lines, None
    miss = fmean(abs(_share_reached(measures) - 1) for measures in judged)
    if miss < LARGEST_MISS:
        return lines, None
    return lines, f"it misses the speeds that it is asked for by {miss:.0%} on average"


def _courses_progress(all_measures: list[Measures]) -> tuple[list[str], str | None]:
    """The line on a walker's courses, if it has any, and its failure if it never crosses one of them."""
    parts = []
    failure = None
    for measures in all_measures:
        if measures.trial.kind is Kind.COURSE:
            episodes = len(measures.trial.goals)
            crossings = episodes - measures.falls.total()
            parts.append(f"{measures.trial.name} in {crossings} of {episodes} episodes")
            if not crossings:
                failure = f"it never got across {measures.trial.name}"
    return [f"Crossed: {', '.join(parts)}"] if parts else [], failure


def _reached_of_asked(measures: Measures) -> str:
    """A top command's result in words. Both speeds count in the direction that was asked for."""
    asked, reached = measures.asked_and_reached()
    if reached is None:
        return f"{measures.trial.name} fell"
    return f"{measures.trial.name} {reached * np.sign(asked):z.2f} of {abs(asked):.2f}"


def _share_reached(measures: Measures) -> float:
    """The share of a top command's speed that was reached. It is 0 for a walker that fell at once."""
    asked, reached = measures.asked_and_reached()
    return (reached or 0) / asked


def _risers_progress(all_measures: list[Measures]) -> tuple[list[str], str | None]:
    """The line on a robot's falls, and its failure if it stays down after most of them."""
    (usual,) = (measures for measures in all_measures if measures.trial.kind is Kind.USUAL)
    falls = len(usual.trial.goals)
    rises = usual.seconds_to_stand
    line = f"Got up from {len(rises)} of {falls} falls"
    if rises:
        line += f", in {fmean(rises):.1f} s on average"
    failure = f"it stayed down after {falls - len(rises)} of {falls} falls"
    return [line], failure if len(rises) < LEAST_REACHED * falls else None


def _arms_progress(all_measures: list[Measures], stage: Stage) -> tuple[list[str], str | None]:
    """The line on an arm's targets, and its failure if it misses most of them."""
    (usual,) = (measures for measures in all_measures if measures.trial.kind is Kind.USUAL)
    episodes, targets_in_each, _ = usual.trial.goals.shape
    targets = episodes * targets_in_each
    share = usual.share_reached(stage.tolerance)
    reached = round(share * targets)
    failure = f"it missed {targets - reached} of {targets} targets" if share < LEAST_REACHED else None
    return [f"Targets reached: {reached} of {targets}"], failure


def _buzz_lines(all_measures: list[Measures]) -> list[str]:
    """The line on how much the targets move at a standstill, or none if the robot never got to one."""
    parts = []
    for measures in all_measures:
        if measures.buzz is not None:
            parts.append(f"{measures.buzz:.2f} {'with' if measures.trial.conditions.is_noisy else 'without'} noise")
    return [f"Buzz at a standstill, in degrees a step: {', '.join(parts)}"] if parts else []

"""Judge a rehearsal's measures: each fault, with its remedy.

A rehearsal puts a robot's controller through trials in a simulation, the stage, and each gives one `Measures`. A harsh
trial adds a delay, other gains, a load or pushes. Buzz is the jitter of the motors' targets at a standstill.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ppo.tools.hardware.design import Design
from ppo.tools.hardware.measuring import TOO_FAST, Measures, Tally
from ppo.tools.hardware.remedies import ARMS_REMEDIES, LIFTERS_REMEDIES, RISERS_REMEDIES, WALKERS_REMEDIES
from ppo.tools.hardware.stage import Conditions, Stage
from ppo.tools.hardware.tasks import Lifting, Reaching, Rising, Walking
from ppo.tools.hardware.trials import Kind

# The limits. A policy that passes them all is fit.
MOST_BUZZ = 0.2
MOST_NOISY_BUZZ = 1.0
"""The degrees a step by which the targets may move at a standstill, without and with the sensors' noise."""
SPEED_ERROR = 0.15
BIPEDS_SPEED_ERROR = 0.25
"""A walker's error in speed over a stride, as a share of its top command."""
USUAL_FALLS = 0.02
HARSH_FALLS = 0.05
"""The share of a trial's episodes that may end in a fall."""
COURSE_FAILURES = 0.1
"""The share of its episodes in which a walker may fall on a course, or fail to cross it."""
USUAL_STAYS_DOWN = 0.05
HARSH_STAYS_DOWN = 0.1
"""The share of a trial's falls from which a robot may fail to get up in time."""
TARGETS_REACHED = 0.95
"""The share of its targets that an arm must reach, with or without a delay."""
HARSH_TARGETS_REACHED = 0.9
"""The same share with other gains or a load, and for an arm that lifts."""
MOST_WEAR = 0.01
"""The share of steps in which a joint may be too fast, or on its stop, or something may collide."""
RISERS_MOST_KNOCKS = 0.05
"""That share for stops and collisions in getting up. A fall leaves limbs so, and getting up is soon over."""
MOST_SATURATION = 0.1
"""The share of steps in which a motor may give all that it can. Short peaks do no harm, but one held there heats."""

LEAST_TOP_SPEED = 0.1
"""The least m/s by which speed errors are measured, so that a robot which is only to turn has a scale too."""
MOST_CULPRITS = 3
"""The most joints, or pairs of links, that a fault names."""


class Fault(NamedTuple):
    """One reason not to put a policy on hardware."""

    check: str
    """Its name in `docs/hardware.md`, such as buzz, falls or saturation."""
    what: str
    remedy: str


def find_faults(all_measures: list[Measures], design: Design, stage: Stage) -> list[Fault]:
    """All that is wrong. A policy with no fault is fit."""
    faults: list[Fault] = []
    for measures in all_measures:
        match design.task:
            case Walking() if measures.trial.kind is Kind.COURSE:
                faults += _course_faults(measures)
            case Walking() as walking:
                faults += _buzz_faults(measures, WALKERS_REMEDIES)
                faults += _fall_faults(measures, ended="fell")
                faults += _speed_faults(measures, walking, stage)
            case Rising():
                faults += _buzz_faults(measures, RISERS_REMEDIES)
                faults += _rise_faults(measures)
            case Reaching() | Lifting():
                faults += _buzz_faults(measures, LIFTERS_REMEDIES if stage.lifted else ARMS_REMEDIES)
                faults += _fall_faults(measures, ended="cut out")
                faults += _target_faults(measures, stage)

    # Harsh conditions and courses are there to be survived. Wear counts in everyday use.
    everyday = [measures for measures in all_measures if measures.trial.kind not in (Kind.HARSH, Kind.COURSE)]
    return faults + list(_wear_faults(everyday, design))


def _buzz_faults(measures: Measures, remedies: dict[str, str]) -> Iterator[Fault]:
    """A fault if the targets jitter too much. Only a trial at a standstill has a buzz."""
    limit = MOST_NOISY_BUZZ if measures.trial.conditions.is_noisy else MOST_BUZZ
    if measures.buzz is None or measures.buzz < limit:
        return
    what = f"{measures.trial.name}: the targets move {measures.buzz:.2f} degrees a step, and the limit is {limit:g}."
    yield Fault("buzz", what, remedies["buzz"])


def _fall_faults(measures: Measures, ended: str) -> Iterator[Fault]:
    """A fault if too many episodes ended early. An arm cannot fall, but its controller can cut out."""
    trial = measures.trial
    episodes = len(trial.goals)
    share_allowed = HARSH_FALLS if trial.kind is Kind.HARSH else USUAL_FALLS
    if measures.falls.total() <= share_allowed * episodes:
        return
    what = f"{trial.name}: it {ended} in {measures.falls.total()} of {episodes} episodes ({', '.join(measures.falls)})."
    yield Fault("falls", what, _remedy_under(trial.conditions, usual="Train for more TOTAL_STEPS."))


def _course_faults(measures: Measures) -> Iterator[Fault]:
    """A fault if a walker too often fails to cross one of its courses."""
    episodes = len(measures.trial.goals)
    failures = measures.falls.total()
    if failures <= COURSE_FAILURES * episodes:
        return
    what = f"{measures.trial.name}: it failed in {failures} of {episodes} episodes ({', '.join(measures.falls)})."
    remedy = "Train for more TOTAL_STEPS, with ENV_KWARGS.observations.scan on, or with a lower step_height."
    yield Fault("terrain", what, remedy)


def _rise_faults(measures: Measures) -> Iterator[Fault]:
    """A fault if a robot stays down too often. A trial at a standstill only repeats the first of the random falls."""
    trial = measures.trial
    episodes = len(trial.goals)
    share_allowed = HARSH_STAYS_DOWN if trial.kind is Kind.HARSH else USUAL_STAYS_DOWN
    failures = measures.falls.total()
    if trial.kind is Kind.STILL or failures <= share_allowed * episodes:
        return
    what = f"{trial.name}: it did not get up in {failures} of {episodes} episodes ({', '.join(measures.falls)})."
    usual = "Train for more TOTAL_STEPS. Check that its legs can reach the ground when it lies on its back."
    yield Fault("getting up", what, _remedy_under(trial.conditions, usual=usual))


def _speed_faults(measures: Measures, walking: Walking, stage: Stage) -> Iterator[Fault]:
    """A fault if a walker misses a top command, or follows random ones badly. Other trials are not judged on this.

    A measure is None if the walker fell before it was taken, which `_fall_faults` reports.
    """
    trial = measures.trial
    share = BIPEDS_SPEED_ERROR if stage.is_biped else SPEED_ERROR
    remedy = (
        "Train for more TOTAL_STEPS, or ask for less in ENV_KWARGS.commands. "
        "Check that the motors' torque and speed are not too low there."
    )
    if trial.kind is Kind.TOP_COMMAND:
        asked, reached = measures.asked_and_reached()
        if reached is not None and abs(reached - asked) >= share * abs(asked):
            what = f"{trial.name}: asked for {asked:.2f}, it reaches {reached:.2f}, which is over {share:.0%} off."
            yield Fault("speed", what, remedy)
    elif trial.kind is Kind.USUAL:
        limit = share * max(walking.commands[:2].max(), LEAST_TOP_SPEED)
        error = measures.stride_error
        if error is not None and error >= limit:
            what = f"{trial.name}: a stride's speed is off by {error:.3f} m/s on average, and the limit is {limit:.3f}."
            yield Fault("speed", what, remedy)


def _target_faults(measures: Measures, stage: Stage) -> Iterator[Fault]:
    """A fault if an arm reaches too few of its targets. A trial at a standstill is not judged on this."""
    trial = measures.trial
    is_as_built = trial.conditions.gains == 1 and not trial.conditions.load
    least = TARGETS_REACHED if is_as_built and not stage.lifted else HARSH_TARGETS_REACHED
    reached = measures.share_reached(stage.tolerance)
    if trial.kind is Kind.STILL or reached >= least:
        return
    what = f"{trial.name}: it reaches {reached:.0%} of its targets, and should reach {least:.0%}."
    usual = "Train for more TOTAL_STEPS, with ENV_KWARGS.randomise.anywhere near 1, so that it starts from any pose."
    yield Fault("targets", what, _remedy_under(trial.conditions, usual=usual))


def _remedy_under(conditions: Conditions, usual: str) -> str:
    """What to do about a failure under these conditions."""
    if conditions.delay:
        return "Train with ENV_KWARGS.randomise.delay: [0.02, 0.06], in seconds, or around the real robot's delay."
    if conditions.gains != 1:
        return "Train with ENV_KWARGS.randomise.gains: [0.5, 2], and for more TOTAL_STEPS."
    if conditions.load:
        return "Train with ENV_KWARGS.randomise.masses: [0.8, 1.4]."
    if conditions.push:
        return "Train with a larger ENV_KWARGS.randomise.pushes."
    return usual


class _Wear(NamedTuple):
    """One of the checks on what wears a robot out."""

    check: str
    tally_of: Callable[[Measures], Tally]
    limit: float
    what: str


def _wear_checks(most_knocks: float) -> list[_Wear]:
    """The checks, for a robot that may be on a stop, or collide, in this share of its steps."""
    too_fast = f"a joint is {TOO_FAST - 1:.0%} over its speed limit"
    saturated = "a motor gives the most that it can at its speed"
    return [
        _Wear("joint speed", lambda measures: measures.too_fast, limit=MOST_WEAR, what=too_fast),
        _Wear("saturation", lambda measures: measures.saturated, limit=MOST_SATURATION, what=saturated),
        _Wear("stops", lambda measures: measures.on_stop, limit=most_knocks, what="a joint is on its stop"),
        _Wear("collisions", lambda measures: measures.colliding, limit=most_knocks, what="something collides"),
        _Wear("flight", lambda measures: measures.flying, limit=MOST_WEAR, what="nothing touches the ground"),
    ]


def _wear_faults(everyday: list[Measures], design: Design) -> Iterator[Fault]:
    """A fault for each kind of wear that is in too many steps, over all the trials that are not harsh."""
    remedies = {Walking: WALKERS_REMEDIES, Rising: RISERS_REMEDIES, Reaching: ARMS_REMEDIES, Lifting: LIFTERS_REMEDIES}[
        type(design.task)
    ]
    most_knocks = RISERS_MOST_KNOCKS if isinstance(design.task, Rising) else MOST_WEAR
    steps = max(sum(measures.steps for measures in everyday), 1)
    for wear in _wear_checks(most_knocks):
        tallies = [wear.tally_of(measures) for measures in everyday]
        share = sum(tally.steps for tally in tallies) / steps
        if share < wear.limit:
            continue
        culprits = sum((tally.culprits for tally in tallies), Counter[str]())
        worst = "; ".join(name for name, _ in culprits.most_common(MOST_CULPRITS))
        what = f"{wear.what} in {share:.1%} of steps, and the limit is {wear.limit:.0%}. Most often: {worst}."
        yield Fault(wear.check, what, remedies[wear.check])

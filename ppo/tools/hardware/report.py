"""A rehearsal's results, as the object that `--json` prints and as text.

A rehearsal puts a robot's controller through trials in a simulation, the stage. Each trial gives one `Measures`.
"""

from statistics import fmean
from typing import TypedDict

from ppo.tools.hardware.measuring import Measures, Tally
from ppo.tools.hardware.stage import Stage
from ppo.tools.hardware.trials import Kind
from ppo.tools.hardware.verdict import Fault


class TrialReport(TypedDict):
    """One trial's figures. Each is None where it does not apply. `docs/hardware.md` explains them."""

    name: str
    episodes: int
    falls: int
    asked: float | None
    reached: float | None
    stride_error: float | None
    speed_error: float | None
    turn_error: float | None
    seconds_to_stand: float | None
    targets_reached: float | None
    buzz: float | None
    top_joint_speed: float | None
    too_fast: float | None
    saturated: float | None
    on_stop: float | None
    colliding: float | None
    flying: float | None


class Report(TypedDict):
    """A whole rehearsal's results."""

    fit: bool
    faults: list[dict[str, str]]
    trials: list[TrialReport]


_COLUMNS = {
    "asked": ("Asked", ".2f"),
    "reached": ("Reached", ".2f"),
    "stride_error": ("Stride error", ".3f"),
    "speed_error": ("Step error", ".3f"),
    "seconds_to_stand": ("Seconds", ".1f"),
    "targets_reached": ("Reached", ".0%"),
    "buzz": ("Buzz deg", ".2f"),
    "top_joint_speed": ("Top speed", ".0%"),
    "too_fast": ("Too fast", ".1%"),
    "saturated": ("Saturated", ".1%"),
    "on_stop": ("On a stop", ".1%"),
    "colliding": ("Colliding", ".1%"),
    "flying": ("In the air", ".1%"),
}
"""The heading and the format of each figure that the table shows."""


def report_of(all_measures: list[Measures], faults: list[Fault], stage: Stage) -> Report:
    """The results as plain data."""
    return Report(
        fit=not faults,
        faults=[fault._asdict() for fault in faults],
        trials=[_trial_report(measures, stage) for measures in all_measures],
    )


def as_text(report: Report) -> str:
    """A table of the trials, each fault with its remedy, and the verdict."""
    lines = [*_table(report["trials"]), ""]
    faults = report["faults"]
    # Faults with the same check and remedy share a paragraph, in the order of their first.
    for check, remedy in dict.fromkeys((fault["check"], fault["remedy"]) for fault in faults):
        alike = [fault["what"] for fault in faults if (fault["check"], fault["remedy"]) == (check, remedy)]
        lines += [check.capitalize(), *(f"  {what}" for what in alike), f"  Remedy: {remedy}", ""]

    return "\n".join([*lines, conclusion(report)])


def conclusion(report: Report) -> str:
    """The verdict in one line."""
    if report["fit"]:
        return "Fit for hardware, as far as a simulation of its file can tell. Go slowly on the real robot."
    checks = dict.fromkeys(fault["check"] for fault in report["faults"])
    return f"Not fit for hardware: {', '.join(checks)}."


def _trial_report(measures: Measures, stage: Stage) -> TrialReport:
    """One trial's figures. A `top_speed_share` of 0 means that no joint has a speed limit to be judged by."""

    def share_of_steps(tally: Tally) -> float | None:
        return tally.steps / measures.steps if measures.steps else None

    trial = measures.trial
    is_arm = stage.is_arm
    is_riser = stage.seconds_to_stand > 0
    is_walker = not (is_arm or is_riser)
    asked, reached = measures.asked_and_reached() if trial.kind is Kind.TOP_COMMAND else (None, None)
    return TrialReport(
        name=trial.name,
        episodes=len(trial.goals),
        falls=measures.falls.total(),
        asked=asked,
        reached=reached,
        stride_error=measures.stride_error if is_walker else None,
        speed_error=measures.speed_error if is_walker else None,
        turn_error=measures.turn_error if is_walker else None,
        seconds_to_stand=fmean(measures.seconds_to_stand) if measures.seconds_to_stand else None,
        targets_reached=measures.share_reached(stage.tolerance) if is_arm else None,
        buzz=measures.buzz,
        top_joint_speed=measures.top_speed_share or None,
        too_fast=share_of_steps(measures.too_fast) if measures.top_speed_share else None,
        saturated=share_of_steps(measures.saturated),
        on_stop=share_of_steps(measures.on_stop),
        colliding=share_of_steps(measures.colliding),
        flying=share_of_steps(measures.flying) if is_riser else None,
    )


def figure_columns(trials: list[TrialReport]) -> list[list[str]]:
    """Each figure's heading, followed by its cell for each trial. A column with no figure is left out."""
    columns = [["Falls", *(f"{trial['falls']}/{trial['episodes']}" for trial in trials)]]
    for key, (heading, style) in _COLUMNS.items():
        figures = [trial.get(key) for trial in trials]
        cells = ["" if figure is None else format(figure, style) for figure in figures]
        if any(cells):
            columns.append([heading, *cells])
    return columns


def _table(trials: list[TrialReport]) -> list[str]:
    """The lines of a table with a row for each trial."""
    names = ["Trial", *(trial["name"] for trial in trials)]
    lines = [name.ljust(max(map(len, names))) for name in names]
    for column in figure_columns(trials):
        width = max(map(len, column))
        lines = [f"{line}  {cell:>{width}}" for line, cell in zip(lines, column, strict=True)]
    return lines

"""A comparison as text."""

from typing import Any

from ppo.reporting.tables import as_assignments, as_table, differing, rounded
from ppo.tools.compare.summary import BY_EVALUATION, BY_TRAINING, Comparison, GroupSummary


def comparison_table(comparison: Comparison) -> str:
    """A table for each task, with a row for each of its groups."""
    groups_by_task: dict[str, list[GroupSummary]] = {}
    for group in comparison["groups"]:
        groups_by_task.setdefault(group["task"], []).append(group)
    return "\n\n".join(_task_table(task, groups) for task, groups in groups_by_task.items())


def _task_table(task: str, groups: list[GroupSummary]) -> str:
    """One task's table, under a line that says what its figures are."""
    measure = BY_EVALUATION if any(group["measure"] == BY_EVALUATION for group in groups) else BY_TRAINING
    target = rounded(groups[0]["target"])
    heading = f"{task}: scores are each run's {measure}; the target is a training score of {target}"
    own_params = differing([group["params"] for group in groups])
    rows = [_row(group, params, measure) for group, params in zip(groups, own_params, strict=True)]
    return f"{heading}\n{as_table(rows)}"


def _row(group: GroupSummary, own_params: dict[str, Any], usual_measure: str) -> dict[str, str]:
    """A group's cells, by column. `own_params` are those that tell it from the task's other groups.

    IQM is the interquartile mean of its runs' final scores. "Reached" counts the runs that met the target score. The
    steps and seconds to that are medians over all its runs, and missing if half of those never got there.
    """
    if group["interval"]:
        low, high = group["interval"]
        interval = f"{rounded(low)} to {rounded(high)}"
    else:
        interval = "one run only"
    has_reached_target = group["steps_to_target"] is not None
    return {
        "Group": group["name"],
        "Runs": str(len(group["runs"])),
        "IQM": rounded(group["iqm"]) + ("" if group["measure"] == usual_measure else " (in training)"),
        "95% interval": interval,
        "Reached": str(group["reached"]),
        "At steps": f"{group['steps_to_target']:,.0f}" if has_reached_target else "-",
        "Seconds": f"{group['seconds_to_target']:,.0f}" if has_reached_target else "-",
        "Params": as_assignments(own_params),
    }

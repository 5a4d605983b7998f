"""A comparison as a figure: each group's training score, with a band for the spread of its runs."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ppo.base import Array
from ppo.base.drawing import add_legend, compact_ticks, shortened
from ppo.reporting.figures import fit_y_axis
from ppo.tools.compare.estimates import interquartile_mean
from ppo.tools.compare.groups import RunGroup, by_task

WIDTH_INCHES = 11
TITLE_INCHES = 0.6
ROW_INCHES = 3.6
POINTS_PER_CURVE = 200
LONGEST_LABEL = 55

XAxis = Literal["steps", "seconds"]


def draw_bands(groups: Sequence[RunGroup]) -> Figure:
    """A figure with two panels for each task: its groups' scores against steps, and against seconds."""
    tasks = by_task(groups)
    height = TITLE_INCHES + ROW_INCHES * len(tasks)
    figure = Figure(figsize=(WIDTH_INCHES, height), dpi=100, layout="constrained")
    figure.suptitle("Training score: interquartile mean, with a band from the lowest run to the highest")
    rows = figure.subplots(nrows=len(tasks), ncols=2, sharey="row", squeeze=False)
    for row, task in zip(rows, tasks, strict=True):
        left, right = row
        curves = _draw_panel(left, task, tasks[task], x_axis="steps")
        _draw_panel(right, task, tasks[task], x_axis="seconds")
        fit_y_axis(left, curves, are_scores=True)
        labels = [f"{shortened(name)} ({_runs_in_words(group)})" for name, group in tasks[task].items()]
        add_legend(right, right.get_lines(), labels, length=LONGEST_LABEL, loc="upper left", bbox_to_anchor=(1.01, 1))
    return figure


def _runs_in_words(group: RunGroup) -> str:
    return "1 run" if len(group) == 1 else f"{len(group)} runs"


def _draw_panel(panel: Axes, task: str, named_groups: Mapping[str, RunGroup], x_axis: XAxis) -> list[Array]:
    """Draw each of a task's groups, and label the panel. Returns the values of each group's line."""
    curves = [_draw_band(panel, group, x_axis) for group in named_groups.values()]
    compact_ticks(panel.xaxis)
    compact_ticks(panel.yaxis)
    panel.locator_params(axis="x", nbins=5)
    panel.grid(alpha=0.3)
    panel.set_xlabel(x_axis.capitalize())
    panel.set_title(shortened(task), parse_math=False)
    return curves


def _draw_band(panel: Axes, group: RunGroup, x_axis: XAxis) -> Array:
    """Draw the runs' interquartile mean, and shade from the lowest to the highest, over the stretch that all cover."""
    x_of_runs = [run.steps if x_axis == "steps" else run.seconds for run in group]
    latest_start = max(x[0] for x in x_of_runs)
    earliest_end = min(x[-1] for x in x_of_runs)
    grid = np.linspace(latest_start, earliest_end, POINTS_PER_CURVE)
    curves = [np.interp(grid, x, run.scores) for x, run in zip(x_of_runs, group, strict=True)]
    scores = np.stack(curves, axis=-1)  # [points, runs]
    (line,) = panel.plot(grid, interquartile_mean(scores))
    panel.fill_between(grid, scores.min(axis=-1), scores.max(axis=-1), color=line.get_color(), alpha=0.2, linewidth=0)
    return interquartile_mean(scores)

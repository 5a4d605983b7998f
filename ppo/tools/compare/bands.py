"""A comparison as a figure: each group's training score, with a band for the spread of its runs."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ppo.tools.compare.estimates import interquartile_mean
from ppo.tools.compare.groups import RunGroup, by_task

WIDTH_INCHES = 11
TITLE_INCHES = 0.6
ROW_INCHES = 3.6
POINTS_PER_CURVE = 200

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
        _draw_panel(left, task, tasks[task], x_axis="steps")
        _draw_panel(right, task, tasks[task], x_axis="seconds")
        legend = left.legend(fontsize="small")
        for text in legend.get_texts():
            text.set_parse_math(False)  # A run's name may hold dollar signs.
    return figure


def _draw_panel(panel: Axes, task: str, named_groups: Mapping[str, RunGroup], x_axis: XAxis) -> None:
    """Draw each of a task's groups, and label the panel."""
    for name, group in named_groups.items():
        count = "1 run" if len(group) == 1 else f"{len(group)} runs"
        # Matplotlib leaves a label out of the legend if it starts with an underscore, hence the space.
        _draw_band(panel, group, x_axis, label=f" {name} ({count})")
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    panel.grid(alpha=0.3)
    panel.set_xlabel(x_axis.capitalize())
    panel.set_title(task, parse_math=False)


def _draw_band(panel: Axes, group: RunGroup, x_axis: XAxis, label: str) -> None:
    """Draw the runs' interquartile mean, and shade from the lowest to the highest, over the stretch that all cover."""
    x_of_runs = [run.steps if x_axis == "steps" else run.seconds for run in group]
    latest_start = max(x[0] for x in x_of_runs)
    earliest_end = min(x[-1] for x in x_of_runs)
    grid = np.linspace(latest_start, earliest_end, POINTS_PER_CURVE)
    curves = [np.interp(grid, x, run.scores) for x, run in zip(x_of_runs, group, strict=True)]
    scores = np.stack(curves, axis=-1)  # [points, runs]
    (line,) = panel.plot(grid, interquartile_mean(scores), label=label)
    panel.fill_between(grid, scores.min(axis=-1), scores.max(axis=-1), color=line.get_color(), alpha=0.2, linewidth=0)

"""The curves that `docs/curves.md` tells how to read, and those of the task's own numbers.

A run has up to four logs, with a row for each episode ("score"), iteration ("loss") or evaluation ("eval"), and one
for the numbers that its environment reports ("task").
"""

import io
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from ppo.base import Array
from ppo.storage import Series


class LogColumn(NamedTuple):
    """The column that a panel shows, and the log that it is in."""

    log: str
    column: str


PANELS = {
    "Score": LogColumn("score", "scores"),
    "Actor loss": LogColumn("loss", "actor loss"),
    "Critic loss": LogColumn("loss", "critic_loss"),
    "Explained variance": LogColumn("loss", "explained_variance"),
    "Approx. KL": LogColumn("loss", "approx_kl"),
    "Clip fraction": LogColumn("loss", "clip_fraction"),
    "Entropy": LogColumn("loss", "entropy"),
    "Episode length": LogColumn("loss", "episode_length"),
    "Success rate": LogColumn("loss", "success_rate"),
}
"""The standard panels by title, in the order in which they are drawn. The task's own panels follow them."""
_DRAWN_EVEN_IF_EMPTY = ("Score", "Actor loss", "Critic loss")
_PANEL_WITH_RUNS_LEGEND = "Critic loss"
"""A run has the same colour in all standard panels, so only this one names the runs."""
_HEALTHY_RANGES = {"Approx. KL": (0.005, 0.05), "Clip fraction": (0.05, 0.3)}
"""The lowest and highest healthy value in each panel that shades that range."""
_EXPLAINED_VARIANCE_RANGE = (-0.25, 1.05)
"""The limits of that panel's axis. Early values can lie so far below 0 that they would flatten the rest."""

# Limits that keep a figure legible, and quick to draw.
MAX_POINTS = 1000
_MAX_TASK_PANELS = 16
_MAX_LINES_IN_A_PANEL = 8
_MAX_TITLE_LENGTH = 36
_MAX_LABEL_LENGTH = 40
_MAX_TICK_LENGTH = 20

_MIN_POINTS_WITHOUT_DOTS = 20
"""A shorter curve has a dot on each point, so that even a single point can be seen."""
_MIN_POINTS_TO_SMOOTH = 50
_WINDOWS_IN_A_CURVE = 25
"""The score's moving mean is taken over a 25th of the curve."""

# The figure's layout, in inches. It is fixed, as matplotlib's automatic layout is slow.
_PANELS_IN_A_ROW = 4
_WIDTH = 13
_ROW_HEIGHT = 2.7
_TITLE_HEIGHT = 0.5
_ABOVE_TITLE = 0.12
_ABOVE_PANELS = 0.75
_BELOW_PANELS = 0.55


class Curve:
    """A series averaged into about `MAX_POINTS` points at most, so that a long run draws as fast as a short one."""

    def __init__(self, series: Series) -> None:
        self._series = series
        self._bin_size = 1
        """How many neighbouring values are averaged into one point."""
        self._bins = np.zeros((0, 2))
        """[n, 2] of the mean steps and the mean value in each full bin so far."""

    def __len__(self) -> int:
        """The number of values in the series."""
        return len(self._series.values)

    def points(self) -> Array:
        """[n, 2] of steps and values, each the mean of one bin of neighbours. The last bin may be part full.

        The series only grows, so full bins are kept between calls, and are merged in pairs when there are too many.
        """
        series = self._series
        while len(series.values) > MAX_POINTS * self._bin_size:
            self._bins = _means_of_groups(self._bins, size=2)
            self._bin_size *= 2

        binned = len(self._bins) * self._bin_size
        new_points = np.column_stack([series.steps[binned:], series.values[binned:]])
        new_bins = _means_of_groups(new_points, size=self._bin_size)
        self._bins = np.concatenate([self._bins, new_bins])

        left_over = new_points[len(new_bins) * self._bin_size :]
        if len(left_over) == 0:
            return self._bins
        return np.vstack([self._bins, left_over.mean(axis=0)])


Panels = dict[str, dict[str, Curve]]
"""One run's curves, by the panel's title and then by the line's name. A panel's main or only line is named ""."""


class _Line(NamedTuple):
    """One line to draw in a panel."""

    run: str
    name: str
    curve: Curve


def panels_of(logs: Mapping[str, Mapping[str, Curve]]) -> Panels:
    """Sort one run's curves, given by log and then by column, into the panels that show them."""
    panels: Panels = {}
    for title, (log, column) in PANELS.items():
        curve = logs.get(log, {}).get(column)
        if curve is not None and (len(curve) > 0 or title in _DRAWN_EVEN_IF_EMPTY):
            panels[title] = {"": curve}

    evaluations = logs.get("eval", {}).get("mean")
    if evaluations:
        panels["Score"]["evaluation"] = evaluations

    for column, curve in logs.get("task", {}).items():
        title, line = _title_and_line(column)
        while len(panels.get(title, {})) >= _MAX_LINES_IN_A_PANEL:
            title += " "  # A further panel, whose title looks the same.
        panels.setdefault(title, {})[line] = curve
    return panels


def _title_and_line(column: str) -> tuple[str, str]:
    """The panel's title and the line's name for a column of the task log.

    Nested numbers, such as `reward/fuel` and `reward/bump`, share a panel. A curriculum's settings get one each.
    """
    parent, _, last_part = column.rpartition("/")
    if not parent or column.startswith("curriculum/"):
        return f"Task: {column}", ""
    return f"Task: {parent}", last_part


def draw(runs: Mapping[str, Panels], title: str, x_labels: Mapping[str, str] | None = None) -> Figure:
    """Draw a grid of panels, each with the lines of all the runs, which are given by name.

    `x_labels` has the label of each panel, by title, whose x axis does not count steps.
    """
    x_labels = x_labels or {}
    all_titles: list[str] = []
    for panels in runs.values():
        all_titles += [name for name in panels if name not in all_titles]
    standard_titles = [name for name in PANELS if name in all_titles]
    task_titles = [name for name in all_titles if name not in PANELS]
    shown_titles = standard_titles + task_titles[:_MAX_TASK_PANELS]
    if len(task_titles) > _MAX_TASK_PANELS:
        title += f" (task_logs.csv has {len(task_titles) - _MAX_TASK_PANELS} more)"

    columns = min(len(shown_titles), _PANELS_IN_A_ROW)
    rows = math.ceil(len(shown_titles) / _PANELS_IN_A_ROW)
    figure = _blank_figure(title, rows)
    for position, panel_title in enumerate(shown_titles, start=1):
        axes = figure.add_subplot(rows, columns, position)
        _draw_lines(axes, panel_title, runs)
        _decorate(axes, panel_title, x_label=x_labels.get(panel_title, "Steps"))
    return figure


def _blank_figure(title: str, rows: int) -> Figure:
    """A titled figure with room for this many rows of panels."""
    height = _TITLE_HEIGHT + _ROW_HEIGHT * rows
    figure = Figure(figsize=(_WIDTH, height), dpi=100)
    figure.subplots_adjust(  # In shares of the figure and, for the gaps, of a panel.
        left=0.055,
        right=0.985,
        bottom=_BELOW_PANELS / height,
        top=1 - _ABOVE_PANELS / height,
        wspace=0.28,
        hspace=0.5,
    )
    figure.suptitle(title, y=1 - _ABOVE_TITLE / height, parse_math=False)
    return figure


def _draw_lines(axes: Axes, title: str, runs: Mapping[str, Panels]) -> None:
    """Draw every run's lines in the panel with this title, and a legend where one is needed."""
    lines = []
    for run, panels in runs.items():
        for name, curve in panels.get(title, {}).items():
            lines.append(_Line(run, name, curve))

    is_one_run = len(runs) == 1
    has_nested_numbers = title not in PANELS and any(line.name for line in lines)
    colours_tell_runs = not is_one_run and not has_nested_numbers
    has_legend = not colours_tell_runs or title == _PANEL_WITH_RUNS_LEGEND

    labels = {}
    for line_index, line in enumerate(lines):
        colour_index = list(runs).index(line.run) if colours_tell_runs else line_index
        drawn = _draw_line(axes, title, line, colour=f"C{colour_index}")
        label = line.name if is_one_run else f"{line.run} {line.name}".strip()
        if label:
            labels[drawn] = label[:_MAX_LABEL_LENGTH]

    if has_legend and labels:
        legend = axes.legend(list(labels), list(labels.values()), fontsize="x-small")
        for text in legend.get_texts():
            text.set_parse_math(False)  # A "$" in a name is no formula.


def _draw_line(axes: Axes, title: str, line: _Line, colour: str) -> Line2D:
    """Draw one line in the panel with this title. Evaluations are dots. Scores are faint, under their moving mean."""
    steps, values = line.curve.points().T
    if title == "Score" and line.name == "evaluation":
        return axes.plot(steps, values, color=colour, marker="o", markersize=3.5, linestyle="")[0]
    if title == "Score" and len(values) >= _MIN_POINTS_TO_SMOOTH:
        axes.plot(steps, values, color=colour, alpha=0.25, linewidth=0.7)
        values = _moving_mean(values, window=len(values) // _WINDOWS_IN_A_CURVE)
    marker = "." if len(values) < _MIN_POINTS_WITHOUT_DOTS else ""
    return axes.plot(steps, values, color=colour, marker=marker, linewidth=1.4)[0]


def _decorate(axes: Axes, title: str, x_label: str) -> None:
    """Give a panel its title, axes and grid, and shade its healthy range if it has one."""
    if title in _HEALTHY_RANGES:
        lowest, highest = _HEALTHY_RANGES[title]
        axes.axhspan(lowest, highest, color="green", alpha=0.07, linewidth=0)
    if title == "Explained variance":
        axes.set_ylim(_EXPLAINED_VARIANCE_RANGE)
    axes.set_title(title[:_MAX_TITLE_LENGTH], parse_math=False, fontsize="medium")
    axes.set_xlabel(x_label)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))  # 200k, not 200000.
    axes.locator_params(nbins=4)
    axes.grid(alpha=0.3)


def draw_sweep(name: str, values: Sequence[object], scores: Sequence[Sequence[float]]) -> Figure:
    """Draw the scores at each value of the param `name`: a dot for each episode, and a line through their means.

    `scores` has the episodes' scores for each of the `values`. Values that are not numbers are spaced evenly.
    """
    figure = Figure(figsize=(7, 4.2), dpi=100, layout="constrained")
    axes = figure.subplots()
    are_numbers = all(type(value) in (int, float) for value in values)  # `isinstance` would let booleans in.
    positions = np.array(values) if are_numbers else np.arange(len(values))

    means = np.array([np.mean(episodes) for episodes in scores])
    left_to_right = positions.argsort()
    axes.plot(positions[left_to_right], means[left_to_right], marker="o", label="mean")

    episode_positions = positions.repeat([len(episodes) for episodes in scores])
    axes.scatter(episode_positions, np.concatenate(scores), s=12, color="C1", alpha=0.5, label="episodes")

    if not are_numbers:
        tick_labels = [str(value)[:_MAX_TICK_LENGTH] for value in values]
        axes.set_xticks(positions, tick_labels, parse_math=False)
    axes.set_xlabel(name, parse_math=False)
    axes.set_ylabel("Score")
    axes.legend()
    axes.grid(alpha=0.3)
    return figure


def as_image(figure: Figure, kind: str = "png") -> bytes:
    """The content of an image file of the figure. `kind` is a format such as "png", "svg" or "pdf"."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind)
    return buffer.getvalue()


def _means_of_groups(points: Array, size: int) -> Array:
    """Average points [n, 2] in groups of `size` neighbours, to [n // size, 2]. Those left over are dropped."""
    groups = len(points) // size
    return points[: groups * size].reshape(groups, size, 2).mean(axis=1)


def _moving_mean(values: Array, window: int) -> Array:
    """For values [n], the mean of the `window` values that end at each. The first few have fewer to average."""
    sums = np.convolve(values, np.ones(window))[: len(values)]
    counts = np.minimum(np.arange(1, len(values) + 1), window)
    return sums / counts

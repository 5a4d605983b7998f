"""Draw runs' curves as a grid of panels, and the scores of a sweep."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from ppo.base import Array
from ppo.base.drawing import add_legend, compact, compact_ticks, shortened, without_glyph_warnings
from ppo.reporting.curves import BASELINE, EVALUATION, PANELS, Curve, Panels
from ppo.reporting.fitting import FAR, FAR_BESIDE_BASELINE, fitted_view

_HEALTHY_RANGES = {"Approx. KL": (0.005, 0.05), "Clip fraction": (0.05, 0.3)}
"""The lowest and highest healthy value in each panel that shades that range."""
_EXPLAINED_VARIANCE_RANGE = (-0.25, 1.05)
"""The limits of that panel's axis. Early values can lie so far below 0 that they would flatten the rest."""

# Limits that keep a figure legible, and quick to draw.
MAX_TASK_PANELS = 16
_MAX_PANEL_TITLE_LENGTH = 30
_MAX_FIGURE_TITLE_LENGTH = 90
_MAX_LINE_NAME_LENGTH = 17
_MAX_TICK_LENGTH = 20
_MOST_LEGEND_ENTRIES = 16

_MIN_POINTS_WITHOUT_DOTS = 20
"""A shorter curve has a dot on each point, so that even a single point can be seen."""
_LEAST_LOGARITHMIC_SPAN = 100
_MIN_POINTS_TO_SMOOTH = 50
_WINDOWS_IN_A_CURVE = 25
"""The score's moving mean is taken over a 25th of the curve."""

# The figure's layout, in inches. It is fixed, as matplotlib's automatic layout is slow.
_PANELS_IN_A_ROW = 4
_CELL_WIDTH = 3.4
_LEFT_OF_PANEL = 0.8
_RIGHT_OF_PANEL = 0.25
_PANEL_HEIGHT = 1.9
_ABOVE_PANEL = 0.35
_BELOW_PANEL = 0.55
_TITLE_HEIGHT = 0.4
_LEGEND_LINE_HEIGHT = 0.19
_LEGEND_COLUMNS = 2


class _Line(NamedTuple):
    """One line to draw in a panel."""

    run: str
    name: str
    curve: Curve


def draw(runs: Mapping[str, Panels], title: str, x_labels: Mapping[str, str] | None = None, dpi: int = 100) -> Figure:
    """Draw a grid of panels, each with the lines of all the runs, which are given by name.

    `x_labels` has the label of each panel, by title, whose x axis does not count steps.
    """
    all_titles = list(dict.fromkeys(name for panels in runs.values() for name in panels))
    task_titles = [name for name in all_titles if name not in PANELS]
    shown_titles = [name for name in PANELS if name in all_titles] + task_titles[:MAX_TASK_PANELS]
    columns = min(len(shown_titles), _PANELS_IN_A_ROW)
    title = shortened(title, _MAX_FIGURE_TITLE_LENGTH)
    if len(task_titles) > MAX_TASK_PANELS:
        title += f" (task_logs.csv has {len(task_titles) - MAX_TASK_PANELS} more)"

    # A run has the same colour in all panels, so one legend at the top names the runs.
    run_names = list(runs)[:_MOST_LEGEND_ENTRIES] if len(runs) > 1 else []
    heading_height = _TITLE_HEIGHT * bool(title) + _LEGEND_LINE_HEIGHT * math.ceil(len(run_names) / columns)
    rows = [shown_titles[start : start + columns] for start in range(0, len(shown_titles), columns)]
    row_heights = [max(_cell_height(name, runs) for name in row) for row in rows]
    width = _CELL_WIDTH * columns
    height = heading_height + sum(row_heights)
    figure = Figure(figsize=(width, height), dpi=dpi)
    figure.suptitle(title, y=1 - 0.1 / height, parse_math=False)
    if run_names:
        keys = [Line2D([], [], color=f"C{index}") for index in range(len(run_names))]
        place = (0.5, 1 - _TITLE_HEIGHT * bool(title) / height)
        add_legend(figure, keys, run_names, loc="upper center", bbox_to_anchor=place, ncols=columns, borderaxespad=0)

    top = height - heading_height
    panel_width = _CELL_WIDTH - _LEFT_OF_PANEL - _RIGHT_OF_PANEL
    for row, row_height in zip(rows, row_heights, strict=True):
        bottom = top - _ABOVE_PANEL - _PANEL_HEIGHT
        for column, name in enumerate(row):
            left = column * _CELL_WIDTH + _LEFT_OF_PANEL
            axes = figure.add_axes((left / width, bottom / height, panel_width / width, _PANEL_HEIGHT / height))
            _draw_lines(axes, name, runs)
            _decorate(axes, name, x_label=(x_labels or {}).get(name, "Steps"))
        top -= row_height
    return figure


def fit_y_axis(axes: Axes, curves: Sequence[Array], are_scores: bool, far: float = FAR) -> None:
    """Leave values that dwarf the curves' last ones off the axis, and say in its label how far they go."""
    view = fitted_view(curves, are_scores, far)
    if view:
        axes.set_ylim(view.low, view.high)
        extremes = " and ".join(compact(float(f"{value:.2g}")) for value in view.beyond)
        axes.set_ylabel(f"off the axis: to {extremes}", fontsize="x-small", color="dimgrey", labelpad=2)


def _lines_of(title: str, runs: Mapping[str, Panels]) -> list[_Line]:
    """Every run's lines in the panel with this title."""
    return [_Line(run, name, curve) for run, panels in runs.items() for name, curve in panels.get(title, {}).items()]


def _line_names(title: str, runs: Mapping[str, Panels]) -> list[str]:
    """The names in a panel's own legend. It has none if it shows one number of each run."""
    names = list(dict.fromkeys(line.name for line in _lines_of(title, runs)))
    return names if any(names) else []


def _cell_height(title: str, runs: Mapping[str, Panels]) -> float:
    """The inches that a panel takes, with its labels and its legend."""
    legend_lines = math.ceil(len(_line_names(title, runs)) / _LEGEND_COLUMNS)
    return _ABOVE_PANEL + _PANEL_HEIGHT + _BELOW_PANEL + _LEGEND_LINE_HEIGHT * legend_lines


def _draw_lines(axes: Axes, title: str, runs: Mapping[str, Panels]) -> None:
    """Draw every run's lines in the panel with this title, and a legend under it where one is needed."""
    names = _line_names(title, runs)
    is_one_run = len(runs) == 1
    keys: dict[str, Line2D] = {}
    curves = []
    for line in _lines_of(title, runs):
        name_index = names.index(line.name) if names else 0
        # With several runs the colour is the run's, so a panel's numbers differ by their dashes.
        colour = f"C{name_index if is_one_run else list(runs).index(line.run)}"
        drawn = _draw_line(axes, title, line, colour)
        if title not in PANELS and not is_one_run and name_index:
            drawn.set_dashes([2 * name_index - 1, 1.5])
        keys.setdefault(line.name, drawn)
        curves.append(np.asarray(drawn.get_ydata()))
    if title == "Critic loss" and _spans_decades(curves):
        axes.set_yscale("log")
    elif title != "Explained variance":
        has_baseline = title == "Score" and BASELINE in names
        fit_y_axis(axes, curves, are_scores=title == "Score", far=FAR_BESIDE_BASELINE if has_baseline else FAR)

    if names:
        unnamed = "training" if title == "Score" else "itself"
        below_label = (-0.12, -(_BELOW_PANEL - 0.07) / _PANEL_HEIGHT)
        add_legend(
            axes,
            [keys[name] for name in names],
            [name or unnamed for name in names],
            length=_MAX_LINE_NAME_LENGTH,
            loc="upper left",
            bbox_to_anchor=below_label,
            ncols=_LEGEND_COLUMNS,
            fontsize="x-small",
            borderaxespad=0,
            columnspacing=1,
        )


def _spans_decades(curves: Sequence[Array]) -> bool:
    """Whether the values are all above 0, and so far apart that a logarithmic axis has ticks for them."""
    values = np.concatenate([np.zeros(0), *curves])
    return bool(len(values) and values.min() > 0 and values.max() > _LEAST_LOGARITHMIC_SPAN * values.min())


def _draw_line(axes: Axes, title: str, line: _Line, colour: str) -> Line2D:
    """Draw one line in the panel with this title. Evaluations are dots. Scores are faint, under their moving mean."""
    steps, values = line.curve.points().T
    if title == "Score" and line.name == BASELINE:
        return axes.axhline(values[-1], color="black", linestyle="--", linewidth=1, zorder=2.5)
    if title == "Score" and line.name == EVALUATION:
        return axes.plot(steps, values, color=colour, marker="o", markersize=3.5, linestyle="", zorder=3)[0]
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
    axes.set_title(shortened(title.strip(), _MAX_PANEL_TITLE_LENGTH), parse_math=False, fontsize="medium")
    axes.set_xlabel(x_label, fontsize="small")
    axes.tick_params(labelsize="small")
    compact_ticks(axes.xaxis)
    axes.locator_params(axis="x", nbins=4)
    if axes.get_yscale() == "linear":
        compact_ticks(axes.yaxis)
        axes.locator_params(axis="y", nbins=5)
    else:
        axes.yaxis.set_minor_locator(NullLocator())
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
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    axes.grid(alpha=0.3)
    return figure


def as_image(figure: Figure, kind: str = "png") -> bytes:
    """The content of an image file of the figure. `kind` is a format such as "png", "svg" or "pdf"."""
    buffer = io.BytesIO()
    with without_glyph_warnings():
        figure.savefig(buffer, format=kind)
    return buffer.getvalue()


def _moving_mean(values: Array, window: int) -> Array:
    """For values [n], the mean of the `window` values that end at each. The first few have fewer to average."""
    sums = np.convolve(values, np.ones(window))[: len(values)]
    counts = np.minimum(np.arange(1, len(values) + 1), window)
    return sums / counts

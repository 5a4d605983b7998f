"""Draw a typical episode and the worst one, against time, with each subject's line for the same seed."""

import io
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ppo.base import Array
from ppo.base.drawing import add_legend, compact_ticks, shortened, without_glyph_warnings
from ppo.playing.tracing.trace import Trace

MOST_PANELS = {"observation": 6, "action": 3, "info": 4}
"""How many columns of each kind are drawn."""
MOST_STRETCHES = 600
"""A longer episode is drawn as the least and the greatest value of this many stretches."""
MOST_SUBJECTS = 5

_PANEL_WIDTH = 5.0
_PANEL_HEIGHT = 1.15
_HEADING_HEIGHT = 0.9
_LONGEST_TITLE = 55
_TIME_UNITS = {"Days": 86_400, "Hours": 3600, "Minutes": 60}
_FEWEST_TIME_UNITS = 3


class Shown(NamedTuple):
    """An episode to draw."""

    heading: str
    episode: int


def typical_and_worst(scores: Sequence[float]) -> list[Shown]:
    """The episodes with the median score and the lowest. A single episode comes once."""
    worst_first = np.argsort(scores, kind="stable").tolist()
    if len(scores) == 1:
        return [Shown("The only episode", 0)]
    return [Shown("A typical episode", worst_first[len(scores) // 2]), Shown("The worst episode", worst_first[0])]


def draw_traces(traces: Sequence[Trace], shown: Sequence[Shown]) -> bytes:
    """A PNG with a column of panels for each episode. The first trace's line is the thickest."""
    traces = traces[:MOST_SUBJECTS]
    names = _names_to_draw(traces[0], shown[-1].episode)
    size = (_PANEL_WIDTH * len(shown), _HEADING_HEIGHT + _PANEL_HEIGHT * len(names))
    figure = Figure(figsize=size, dpi=110, layout="constrained")
    grid = figure.subplots(len(names), len(shown), sharex="col", squeeze=False)
    for panels, episode in zip(grid.T, shown, strict=True):
        _draw_episode(panels.tolist(), traces, episode, names)

    left_out = len(traces[0].names) - len(names)
    if left_out:
        figure.supxlabel(f"The trace's CSV has {left_out} more columns.", fontsize="small", color="dimgrey")
    lines = grid[0, 0].get_lines()
    labels = [trace.subject for trace in traces]
    add_legend(figure, lines, labels[: len(lines)], loc="outside upper center", ncols=len(shown))

    buffer = io.BytesIO()
    with without_glyph_warnings():
        figure.savefig(buffer, format="png")
    return buffer.getvalue()


def _draw_episode(panels: Sequence[Axes], traces: Sequence[Trace], shown: Shown, names: Sequence[str]) -> None:
    """Fill one column of panels."""
    traces = [trace for trace in traces if shown.episode < len(trace)]  # Agents that join may make the counts differ.
    longest = max(trace.length_of(shown.episode) for trace in traces)
    unit, per_step = _time_unit(traces[0].step_seconds, longest)
    for index, trace in enumerate(traces):
        steps, values = _points(trace, shown.episode, names)
        for panel, column in zip(panels, values.T, strict=True):
            is_given = np.isfinite(column)
            panel.plot(
                per_step * steps[is_given],
                column[is_given],
                color=f"C{index}",
                linewidth=1.6 if index == 0 else 0.8,
                marker="." if is_given.sum() < 20 else "",
            )

    for panel, name in zip(panels, names, strict=True):
        panel.set_title(shortened(name, _LONGEST_TITLE), loc="left", fontsize="small", parse_math=False, pad=2)
        panel.tick_params(labelsize="small")
        panel.locator_params(axis="y", nbins=3)
        panel.grid(alpha=0.3)
        compact_ticks(panel.yaxis)
    score = sum(block.sum() for block in traces[0].blocks(shown.episode, ["reward"]))
    heading = f"{shown.heading}: number {shown.episode}, score {score:,.5g}"
    panels[0].annotate(
        heading, (0.5, 1), (0, 16), xycoords="axes fraction", textcoords="offset points", ha="center", weight="bold"
    )
    panels[-1].set_xlabel(unit)
    compact_ticks(panels[-1].xaxis)


def _points(trace: Trace, episode: int, names: Sequence[str]) -> tuple[Array, Array]:
    """The [n] steps and [n, len(names)] values to draw. A long episode is thinned so that every spike stays."""
    length = trace.length_of(episode)
    if length <= 2 * MOST_STRETCHES:
        return np.arange(length), np.concatenate(list(trace.blocks(episode, names)))
    extremes = np.full((MOST_STRETCHES, 2, len(names)), np.nan)
    first_step = 0
    for block in trace.blocks(episode, names):
        stretches = (first_step + np.arange(len(block))) * MOST_STRETCHES // length
        touched, starts = np.unique(stretches, return_index=True)
        extremes[touched, 0] = np.fmin(extremes[touched, 0], np.fmin.reduceat(block, starts))
        extremes[touched, 1] = np.fmax(extremes[touched, 1], np.fmax.reduceat(block, starts))
        first_step += len(block)
    middles = (np.arange(MOST_STRETCHES) + 0.5) * length / MOST_STRETCHES
    return middles.repeat(2), extremes.reshape(-1, len(names))


def _names_to_draw(trace: Trace, episode: int) -> list[str]:
    """The columns that get a panel. Where there are too many, those that change come first, and of each sensor one."""
    _, values = _points(trace, episode, trace.names)
    changes = dict(zip(trace.names, np.fmax.reduce(values) > np.fmin.reduce(values), strict=True))
    first_with_values: dict[bytes, str] = {}
    for name, column in zip(trace.names, values.T, strict=True):
        is_first = first_with_values.setdefault(column.tobytes(), name) == name
        if not is_first and name.startswith("info"):  # It only repeats the reward, an observation or an action.
            del changes[name]
    chosen = {"reward"}
    for kind, most in MOST_PANELS.items():
        names = [name for name in changes if name.partition("/")[0] == kind]
        changing = _dealt_by_parent([name for name in names if changes[name]])
        constant = [name for name in names if not changes[name]]
        chosen.update((changing + constant)[:most])
    return [name for name in trace.names[1:] if name in chosen] + ["reward"]


def _dealt_by_parent(names: Sequence[str]) -> list[str]:
    """The first name under each parent, such as `info/cost`, then the second of each, and so on."""
    by_parent: dict[str, list[str]] = {}
    for name in names:
        parent = name.rpartition("/")[0] if name.count("/") > 1 else name
        by_parent.setdefault(parent, []).append(name)
    hands = itertools.zip_longest(*by_parent.values())
    return [name for hand in hands for name in hand if name]


def _time_unit(step_seconds: float | None, steps: int) -> tuple[str, float]:
    """The unit for the time axis of an episode, and how many of those a step takes."""
    if step_seconds is None:
        return "Steps", 1.0
    for unit, seconds in _TIME_UNITS.items():
        if steps * step_seconds >= _FEWEST_TIME_UNITS * seconds:
            return unit, step_seconds / seconds
    return "Seconds", step_seconds

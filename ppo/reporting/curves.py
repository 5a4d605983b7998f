"""The curves that `docs/curves.md` tells how to read, and those of the task's own numbers."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ppo.base import Array
from ppo.storage import Series

MAX_POINTS = 1000
COLUMNS = 4
MAX_TASK_PANELS, MAX_LINES = 16, 8
# Each panel's log and column.
PANELS = {
    "Score": ("score", "scores"),
    "Actor loss": ("loss", "actor loss"),
    "Critic loss": ("loss", "critic_loss"),
    "Explained variance": ("loss", "explained_variance"),
    "Approx. KL": ("loss", "approx_kl"),
    "Clip fraction": ("loss", "clip_fraction"),
    "Entropy": ("loss", "entropy"),
    "Episode length": ("loss", "episode_length"),
    "Success rate": ("loss", "success_rate"),
}
_HEALTHY = {"Approx. KL": (0.005, 0.05), "Clip fraction": (0.05, 0.3)}


class Curve:
    """A series averaged into at most `MAX_POINTS` points, so that a long run draws as fast as a short one."""

    def __init__(self, series: Series) -> None:
        self._series = series
        self._bins = np.zeros((0, 2))
        self._bin_size = 1

    def __len__(self) -> int:
        return len(self._series.values)

    def points(self) -> Array:
        """[n, 2] of steps and values. Only what was added since the last call is read."""
        series = self._series
        while len(series.values) > MAX_POINTS * self._bin_size:
            self._bins = self._bins[: len(self._bins) // 2 * 2].reshape(-1, 2, 2).mean(axis=1)
            self._bin_size *= 2
        done = len(self._bins) * self._bin_size
        new = np.column_stack([series.steps[done:], series.values[done:]])
        whole = len(new) - len(new) % self._bin_size
        self._bins = np.concatenate([self._bins, new[:whole].reshape(-1, self._bin_size, 2).mean(axis=1)])
        return np.vstack([self._bins, new[whole:].mean(axis=0)]) if whole < len(new) else self._bins


Panels = dict[str, dict[str, Curve]]
"""By title, each with its lines by name."""


def panels_of(logs: Mapping[str, Mapping[str, Curve]]) -> Panels:
    """From each log's columns. The task's numbers share a panel with those that are nested beside them."""
    found = {title: logs.get(log, {}).get(column) for title, (log, column) in PANELS.items()}
    always = list(PANELS)[:3]
    panels = {title: {"": curve} for title, curve in found.items() if curve is not None and (curve or title in always)}
    if evaluations := logs.get("eval", {}).get("mean"):
        panels["Score"]["evaluation"] = evaluations
    for name, curve in logs.get("task", {}).items():
        group, _, line = ("", "", name) if name.startswith("curriculum/") else name.rpartition("/")
        title = f"Task: {group or name}"
        while len(panels.get(title, ())) >= MAX_LINES:
            title += " "
        panels.setdefault(title, {})[line if group else ""] = curve
    return panels


def draw(runs: Mapping[str, Panels], title: str, x_labels: Mapping[str, str] | None = None) -> Figure:
    """Each run's lines in each panel. Scores are faint, under their moving mean."""
    titles = list(dict.fromkeys(name for panels in runs.values() for name in panels))
    own = [name for name in titles if name not in PANELS]
    titles = [name for name in PANELS if name in titles] + own[:MAX_TASK_PANELS]
    if len(own) > MAX_TASK_PANELS:
        title += f" (task_logs.csv has {len(own) - MAX_TASK_PANELS} more)"
    columns, rows = min(len(titles), COLUMNS), math.ceil(len(titles) / COLUMNS)
    figure = Figure(figsize=(13, height := 0.5 + 2.7 * rows), dpi=100)
    figure.subplots_adjust(0.055, 0.55 / height, 0.985, 1 - 0.75 / height, wspace=0.28, hspace=0.5)
    figure.suptitle(title, y=1 - 0.12 / height, parse_math=False)
    for index, name in enumerate(titles):
        axes = figure.add_subplot(rows, columns, index + 1)
        lines = {(run, line): curve for run, panels in runs.items() for line, curve in panels.get(name, {}).items()}
        _draw_panel(axes, name, lines, list(runs))
        axes.set_xlabel((x_labels or {}).get(name, "Steps"))
    return figure


def _draw_panel(axes: Axes, title: str, curves: Mapping[tuple[str, str], Curve], runs: list[str]) -> None:
    labels, is_shared = {}, title not in PANELS and any(line for _, line in curves)
    for index, ((run, line), curve) in enumerate(curves.items()):
        (steps, values), colour = curve.points().T, f"C{index if is_shared or len(runs) == 1 else runs.index(run)}"
        if line == "evaluation" and title == "Score":
            style: dict[str, Any] = {"marker": "o", "markersize": 3.5, "linestyle": ""}
        else:
            style = {"marker": "." if len(values) < 20 else "", "linewidth": 1.4}
            if title == "Score" and len(values) >= 50:
                axes.plot(steps, values, color=colour, alpha=0.25, linewidth=0.7)
                values = _moving_mean(values, len(values) // 25)
        (drawn,) = axes.plot(steps, values, color=colour, **style)
        if len(runs) == 1 or is_shared or (title == "Critic loss"):
            labels[drawn] = f"{run} {line}".strip()[:40] if len(runs) > 1 else line[:40]
    if labels := {drawn: label for drawn, label in labels.items() if label}:
        for text in axes.legend(labels, labels.values(), fontsize="x-small").get_texts():
            text.set_parse_math(False)
    if title in _HEALTHY:
        axes.axhspan(*_HEALTHY[title], color="green", alpha=0.07, linewidth=0)
    if title == "Explained variance":
        axes.set_ylim(-0.25, 1.05)
    axes.set_title(title[:36], parse_math=False, fontsize="medium")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.locator_params(nbins=4)
    axes.grid(alpha=0.3)


def draw_sweep(name: str, values: Sequence[Any], scores: Sequence[Sequence[float]]) -> Figure:
    """Each episode's score as a dot, and a line through their means."""
    figure = Figure(figsize=(7, 4.2), dpi=100, layout="constrained")
    axes, are_numbers = figure.subplots(), all(type(value) in (int, float) for value in values)
    places = np.array(values if are_numbers else range(len(values)))
    order = places.argsort()
    axes.plot(places[order], np.array([np.mean(own) for own in scores])[order], marker="o", label="mean")
    axes.scatter(
        places.repeat(list(map(len, scores))), np.concatenate(scores), s=12, color="C1", alpha=0.5, label="episodes"
    )
    if not are_numbers:
        axes.set_xticks(places, [str(value)[:20] for value in values], parse_math=False)
    axes.set_xlabel(name, parse_math=False)
    axes.set_ylabel("Score")
    axes.legend()
    axes.grid(alpha=0.3)
    return figure


def as_image(figure: Figure, kind: str = "png") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind)
    return buffer.getvalue()


def _moving_mean(values: Array, window: int) -> Array:
    """Of each value and those just before it."""
    sums = np.convolve(values, np.ones(window))[: len(values)]
    return sums / np.minimum(np.arange(1, len(values) + 1), window)

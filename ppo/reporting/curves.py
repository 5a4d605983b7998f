"""The three panels: score, actor loss and critic loss."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ppo.base import Array
from ppo.storage import Series

MAX_POINTS = 1000
PANELS = ("Score", "Actor loss", "Critic loss")


class Curve:
    """A series averaged into at most `MAX_POINTS` points, so that a long run draws as fast as a short one."""

    def __init__(self, series: Series) -> None:
        self._series = series
        self._bins = np.zeros((0, 2))
        self._bin_size = 1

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


def draw(runs: Mapping[str, Sequence[Curve]], title: str, x_labels: Sequence[str] = ("Steps",) * 3) -> Figure:
    """A line in each panel for each run. Scores are faint, under their moving mean."""
    figure = Figure(figsize=(13, 4), dpi=100)
    figure.subplots_adjust(left=0.06, right=0.985, bottom=0.13, top=0.83, wspace=0.24)
    figure.suptitle(title, parse_math=False)
    panels: list[Axes] = list(figure.subplots(1, 3))
    for index, curves in enumerate(runs.values()):
        for panel, curve in zip(panels, curves, strict=True):
            steps, values = curve.points().T
            if panel is panels[0] and len(values) >= 50:
                panel.plot(steps, values, color=f"C{index}", alpha=0.25, linewidth=0.7)
                values = _moving_mean(values, len(values) // 25)
            panel.plot(steps, values, color=f"C{index}", marker="." if len(values) < 20 else "", linewidth=1.4)
    for panel, name, x_label in zip(panels, PANELS, x_labels, strict=True):
        panel.set(title=name, xlabel=x_label)
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.locator_params(nbins=5)
        panel.grid(alpha=0.3)
    if len(runs) > 1:
        for text in panels[2].legend(panels[2].lines, list(runs), fontsize="small").get_texts():
            text.set_parse_math(False)
    return figure


def as_image(figure: Figure, kind: str = "png") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind)
    return buffer.getvalue()


def _moving_mean(values: Array, window: int) -> Array:
    """Of each value and those just before it."""
    sums = np.convolve(values, np.ones(window))[: len(values)]
    return sums / np.minimum(np.arange(1, len(values) + 1), window)

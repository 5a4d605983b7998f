"""The curves that `docs/curves.md` tells how to read, and those of the task's own numbers.

A run has up to four logs, with a row for each episode ("score"), iteration ("loss") or evaluation ("eval"), and one
for the numbers that its environment reports ("task").
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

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
EVALUATION = "evaluation"
BASELINE = "baseline"
"""The names of the further lines in the score's panel."""

MAX_POINTS = 1000
_MAX_LINES_IN_A_PANEL = 8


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


def panels_of(logs: Mapping[str, Mapping[str, Curve]]) -> Panels:
    """Sort one run's curves, given by log and then by column, into the panels that show them."""
    panels: Panels = {}
    for title, (log, column) in PANELS.items():
        curve = logs.get(log, {}).get(column)
        if curve is not None and (len(curve) > 0 or title in _DRAWN_EVEN_IF_EMPTY):
            panels[title] = {"": curve}

    evaluations = logs.get("eval", {}).get("mean")
    if evaluations:
        panels["Score"][EVALUATION] = evaluations
    baseline = logs.get("eval", {}).get("baseline")
    if baseline:
        panels["Score"][BASELINE] = baseline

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


def _means_of_groups(points: Array, size: int) -> Array:
    """Average points [n, 2] in groups of `size` neighbours, to [n // size, 2]. Those left over are dropped."""
    groups = len(points) // size
    return points[: groups * size].reshape(groups, size, 2).mean(axis=1)

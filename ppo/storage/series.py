"""One log in memory: a `Table` of named columns, each of them a `Series`."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from ppo.base import Array

_TIME_CONSTANTS = 40
"""How far back a moving average looks, in units of 1 / (1 - decay) values. An older one would weigh under 1e-17."""


class Series:
    """Values in order, each with the run's steps at the time."""

    def __init__(self) -> None:
        self.values: list[float] = []
        self.steps = array("d")

    def extend(self, steps: Iterable[float], values: Iterable[float]) -> None:
        """Append values, with one count of steps for each."""
        self.steps.extend(steps)
        self.values.extend(values)

    def keep(self, count: int) -> None:
        """Forget all but the first `count` values."""
        del self.steps[count:]
        del self.values[count:]

    def recent(self, count: int) -> float | None:
        """The mean of the last `count` values, or None if there are none."""
        if not self.values:
            return None
        return float(np.mean(self.values[-count:]))

    def moving_average(self, decay: float) -> float | None:
        """The exponential moving average, or None if there are no values.

        It is bias-corrected: the weights sum to 1 however few values there are.
        """
        horizon = round(_TIME_CONSTANTS / (1 - decay))
        values = self.values[-horizon:]
        if not values:
            return None
        ages = np.arange(len(values))[::-1]
        return float(np.average(values, weights=decay**ages))


class Table:
    """A log's rows, held column by column. A column leaves out its empty cells.

    A cell is matched to its row by the run's steps, so those must rise from each row to the next.
    """

    def __init__(self) -> None:
        self.steps = array("d")
        """The run's steps at each row."""
        self.columns: defaultdict[str, Series] = defaultdict(Series)

    def add(self, steps: float, row: Mapping[str, float | None]) -> None:
        """Append a row, in which None and NaN are empty cells."""
        self.steps.append(steps)
        for name, cell in row.items():
            series = self.columns[name]  # Even an empty cell creates its column.
            if cell is not None and not math.isnan(cell):
                series.extend([steps], [cell])

    def latest(self) -> dict[str, float | None]:
        """The last row, with None for its empty cells. A table with no rows gives an empty dict."""
        if not self.steps:
            return {}
        row: dict[str, float | None] = {}
        for name, series in self.columns.items():
            is_in_last_row = bool(series.steps) and series.steps[-1] == self.steps[-1]
            row[name] = series.values[-1] if is_in_last_row else None
        return row

    def keep(self, rows: int) -> None:
        """Forget all but the first `rows` rows."""
        del self.steps[rows:]
        for series in self.columns.values():
            if self.steps:
                cells_up_to_last_row = int(np.searchsorted(series.steps, self.steps[-1], side="right"))
                series.keep(cells_up_to_last_row)
            else:
                series.keep(0)

    def snapshot(self) -> dict[str, Array]:
        """`steps` and each column as an array [rows], with NaN for empty cells."""
        columns = {"steps": np.array(self.steps)}
        if not self.steps:
            return columns
        for name, series in self.columns.items():
            column = np.full(len(self.steps), np.nan)
            filled_rows = np.searchsorted(self.steps, series.steps)
            column[filled_rows] = series.values
            columns[name] = column
        return columns

    def restore(self, columns: Mapping[str, Array]) -> None:
        """Replace all rows with those of a snapshot."""
        self.keep(0)
        steps = np.asarray(columns.get("steps", ()), float)
        self.steps.extend(steps)
        for name, column in columns.items():
            if name != "steps":
                is_filled = ~np.isnan(column)
                self.columns[name].extend(steps[is_filled], column[is_filled].tolist())

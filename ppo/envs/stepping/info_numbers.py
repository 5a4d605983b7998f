"""Add up the numbers in the environments' `info`, by name and by row. This runs at every step, so it must be quick.

A row is one environment, or one agent, of a batch. A step's infos come as a dict for each row or, from a vector, as
dicts of columns, which are arrays with an entry for each row. A number's flat name is its keys joined, as in
`reward/fuel`. Its label is that name, with more added where other keys could give the same.
"""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.envs.adapting.columns import Columns, Info, Infos
from ppo.envs.adapting.returns import holds_numbers
from ppo.envs.stepping.info_names import flat_name, is_named, label_of
from ppo.spaces import MASK_KEY

MAX_KEYS = 2000
"""The most info keys that are followed. That is several times what a log takes, so that it can choose among them."""
MAX_DEPTH = 8
"""How deep dicts within `info` are followed. One might hold itself."""
MAX_WAITING = 2**18
"""How many numbers may wait in columns before they are added up. Adding many steps' columns at once is faster."""

_USUAL_NUMBERS = frozenset((float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_))
_NOT_RESULTS = (MASK_KEY, "final_obs", "final_info")
"""Keys of the `info` itself that hold no figure of the task's."""


@dataclass(slots=True)
class _Tally:
    """Each row's sum and count of one key's numbers. They are lists, which take single numbers faster than arrays."""

    sums: list[float]
    counts: list[int]


@dataclass(slots=True)
class _Waiting:
    """One key's columns that are yet to be added up, one for each step."""

    columns: list[Array] = field(default_factory=list)
    is_counted: list[Array] = field(default_factory=list)
    """For each column, [rows] flags for the numbers in it that count."""


@dataclass(slots=True, eq=False)
class _Level:
    """What is known of the keys of one dict: the `info` itself, or one within it."""

    keys: tuple[object, ...]
    """The keys that lead from the `info` to this dict."""
    tallies: dict[object, _Tally | None] = field(default_factory=dict)
    """The tally of each key that has held a number, or None if that key is not wanted."""
    inner: dict[object, "_Level"] = field(default_factory=dict)
    """The level of each key that has held a dict."""

    def may_hold_results(self, key: object) -> bool:
        """Whether the value of this key may be a figure of the task's, unlike an action mask."""
        return bool(self.keys) or key not in _NOT_RESULTS


class InfoSums:
    """Sums and counts of each number in the infos of a batch. NaN, and all that is not a number, is skipped.

    Each row has sums of its own, so the means do not depend on how rows are shared among workers.
    """

    def __init__(self, rows: int, wanted: bool | Sequence[str] = True) -> None:
        """`wanted` is True for all numbers, False for none, or flat names. A name brings all those nested under it."""
        self._rows = rows
        self._wanted = wanted
        self._all_rows = np.ones(rows, bool)
        self._top = _Level(keys=())
        self._key_count = 0
        self._tallies: dict[str, _Tally] = {}
        """Every wanted key's tally, by label. It counts the numbers that came in a dict for each row."""
        self._column_totals: dict[str, Array] = {}
        """By label, [2, rows] sums and counts of the numbers that came in columns."""
        self._waiting: dict[tuple[_Level, object], _Waiting] = {}
        self._waiting_steps = 0

    def add(self, infos: Infos) -> None:
        """Count the numbers in one step's infos."""
        if not self._wanted:
            return
        if isinstance(infos, Columns):
            # `speaks_for` flags the rows that a dict of columns holds for. None means all.
            for columns, speaks_for in infos.parts:
                is_counted = self._all_rows if speaks_for is None else speaks_for
                self._add_columns(columns, self._top, is_counted)
            self._waiting_steps += 1
            if self._waiting_steps * self._rows * len(self._waiting) > MAX_WAITING:
                self._add_up_waiting()
        elif any(infos):
            for row, info in enumerate(infos):
                self._add_row(info, self._top, row)

    def totals(self) -> dict[str, Array]:
        """For each number that has been given, [2, rows] sums and counts, under its label from `label_of`."""
        self._add_up_waiting()
        totals = {}
        for label, tally in self._tallies.items():
            total = np.array([tally.sums, tally.counts], float) + self._column_totals.get(label, 0)
            counts = total[1]
            if counts.any():
                totals[label] = total
        return totals

    def _add_row(self, info: Info, level: _Level, row: int) -> None:
        """Count the numbers in one row's `info`, or in the dict within it that `level` stands for."""
        tallies = level.tallies
        for key, value in info.items():
            if type(value) not in _USUAL_NUMBERS:
                if isinstance(value, Mapping):
                    inner = self._inner_level(level, key)
                    if inner:
                        self._add_row(value, inner, row)
                value = _as_number(value)
                if value is None:
                    continue
            number = float(value)
            if number != number:  # It is NaN. This is the fastest way to ask.
                continue
            tally = tallies.get(key) or self._tally_for(level, key)
            if tally:
                tally.sums[row] += number
                tally.counts[row] += 1

    def _add_columns(self, columns: Info, level: _Level, is_counted: Array) -> None:
        """Queue the numbers in a dict of columns, for the rows that the [rows] flags `is_counted` pick."""
        shape = is_counted.shape
        for key, value in columns.items():
            gives_key: Any = columns.get(f"_{key}")  # Gymnasium's flags for the rows that have this key.

            # The usual case, at a third of the cost: floats for all rows, under a key that is waiting already.
            if gives_key is None and type(value) is np.ndarray and value.shape == shape and value.dtype.kind == "f":
                waiting = self._waiting.get((level, key))
                if waiting:
                    waiting.columns.append(value.copy())
                    waiting.is_counted.append(is_counted)
                    continue

            is_flags_of_another_key = isinstance(key, str) and key.startswith("_") and key[1:] in columns
            if is_flags_of_another_key:
                continue
            has_flags = np.shape(gives_key) == shape
            is_counted_here = is_counted & np.asarray(gives_key, bool) if has_flags else is_counted
            self._add_any_column(key, value, level, is_counted_here)

    def _add_any_column(self, key: object, value: Any, level: _Level, is_counted: Array) -> None:
        """Queue whatever numbers one key holds: a column of any kind, one number for all rows, or a dict of more."""
        if isinstance(value, Mapping):
            inner = self._inner_level(level, key)
            if inner:
                self._add_columns(value, inner, is_counted)
            return
        column = _as_column(value, self._rows)
        if column is None or not self._tally_for(level, key):
            return
        waiting = self._waiting.get((level, key))
        if waiting is None:
            waiting = _Waiting()
            self._waiting[level, key] = waiting
        waiting.columns.append(np.full(is_counted.shape, column, float))
        waiting.is_counted.append(is_counted)

    def _add_up_waiting(self) -> None:
        """Add the waiting columns to their totals, step by step, so that no bit depends on when that is done."""
        for (level, key), waiting in self._waiting.items():
            values = np.array(waiting.columns, float)  # [steps, rows]
            is_counted = np.array(waiting.is_counted) & ~np.isnan(values)
            label = label_of((*level.keys, key))
            sums, counts = self._column_totals.setdefault(label, np.zeros((2, self._rows)))
            terms = np.vstack([sums, np.where(is_counted, values, 0)])
            sums[:] = np.add.accumulate(terms)[-1]  # np.sum may add in pairs.
            counts += is_counted.sum(axis=0)
        self._waiting = {}
        self._waiting_steps = 0

    def _tally_for(self, level: _Level, key: object) -> _Tally | None:
        """The tally of a key, which is started when the key is new. None if it is not wanted, or there is no room."""
        if key not in level.tallies and self._key_count < MAX_KEYS:
            self._key_count += 1
            label = label_of((*level.keys, key))
            tally = None
            if self._is_wanted(label) and level.may_hold_results(key):
                empty = _Tally(sums=[0.0] * self._rows, counts=[0] * self._rows)
                tally = self._tallies.setdefault(label, empty)
            level.tallies[key] = tally
        return level.tallies.get(key)

    def _inner_level(self, level: _Level, key: object) -> _Level | None:
        """The level for the dict under a key, which is started when the key is new. None if it is not followed."""
        if key not in level.inner:
            has_room = self._key_count < MAX_KEYS and len(level.keys) < MAX_DEPTH
            if has_room and level.may_hold_results(key):
                self._key_count += 1
                level.inner[key] = _Level(keys=(*level.keys, key))
        return level.inner.get(key)

    def _is_wanted(self, label: str) -> bool:
        """Whether the number with this label is one of those that were asked for."""
        if isinstance(self._wanted, bool):
            return self._wanted
        name = flat_name(label)
        return any(is_named(name, wanted) for wanted in self._wanted)


def _as_column(value: Any, rows: int) -> Array | float | None:
    """A value of a vector's `info` as a number for each of its `rows`, or as one for all. None if it is neither."""
    holds_objects = isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object)
    if holds_objects:
        if getattr(value, "ndim", 1) != 1 or len(value) != rows:
            return None
        return np.array([_as_number(item) for item in value], float)  # None becomes NaN.
    if getattr(value, "shape", ())[:1] == (rows,):
        value = np.asarray(value)
        if value.size == rows:
            return value.reshape(-1) if holds_numbers(value) else None
    return _as_number(value)


def _as_number(value: Any) -> float | None:
    """A real number of any class, or an array or tensor that holds just one, as a float. None for anything else."""
    try:
        if hasattr(value, "__array__"):
            value = value.item() if hasattr(value, "item") else np.asarray(value).item()
        return float(value) if isinstance(value, numbers.Number) else None  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return None

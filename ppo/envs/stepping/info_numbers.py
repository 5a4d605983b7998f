"""Add up the numbers in the environments' `info`, by name and by row."""

import numbers
import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.envs.adapting.columns import Columns, Infos
from ppo.spaces import KEY, name_of

MAX_KEYS, MAX_DEPTH, MAX_NAME_LENGTH = 2000, 8, 200
"""Of keys, several times what a log takes, so that it can choose among them."""

MAX_WAITING = 2**18

_PLAIN = frozenset((float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_))
_NOT_RESULTS = (KEY, "final_obs", "final_info")
_SEPARATOR = "\N{NO-BREAK SPACE}"
"""Between a label's flat name and its spelling. No flat name holds it."""


class _Level:
    """The sums for the keys of one dict, and the levels for the dicts within it."""

    def __init__(self, keys: tuple[object, ...]) -> None:
        self.keys = keys
        """Those that lead to this dict."""
        self.depth = len(keys)
        self.sums: dict[Any, tuple[Any, Any] | None] = {}
        """A sum and a count for each row. None for a key that is not wanted."""
        self.inner: dict[Any, _Level] = {}


class InfoSums:
    """Each row has sums of its own, so the means do not depend on how rows are shared among workers. NaN is skipped."""

    def __init__(self, rows: int, wanted: bool | Sequence[str] = True) -> None:
        """A `wanted` name also stands for all those nested under it."""
        self._rows, self._wanted, self._keys = rows, wanted, 0
        self._top, self._named = _Level(()), dict[str, tuple[Any, Any]]()
        self._columns: dict[str, Array] = {}
        """[2, rows]: the same sums and counts, of what came as arrays."""
        self._steps, self._all = 0, np.ones(rows, bool)
        self._waiting: dict[tuple[_Level, Any], tuple[list[Array], list[Array]]] = {}
        """Arrays that are yet to be added up, and the rows of each that count."""

    def add(self, infos: Infos) -> None:
        """One step."""
        if not self._wanted:
            return
        if isinstance(infos, Columns):
            for columns, is_counted in infos.parts:
                self._add_columns(columns, self._top, self._all if is_counted is None else is_counted)
            self._steps += 1
            if self._steps * self._rows * len(self._waiting) > MAX_WAITING:
                self._add_up()
        elif any(infos):
            for row, info in enumerate(infos):
                self._add_row(info, self._top, row)

    def totals(self) -> dict[str, Array]:
        """For each number that was given, under its label: [2, rows] of sums and counts. See `_label`."""
        self._add_up()
        totals = {name: np.array(pair, float) + self._columns.get(name, 0) for name, pair in self._named.items()}
        return {name: total for name, total in totals.items() if total[1].any()}

    def _add_row(self, info: Mapping[Any, Any], level: _Level, row: int) -> None:
        known = level.sums
        for key, value in info.items():
            if type(value) not in _PLAIN:
                if isinstance(value, Mapping) and (inner := self._inner(level, key)):
                    self._add_row(value, inner, row)
                if (value := _number(value)) is None:
                    continue
            if (value := float(value)) == value and (pair := known.get(key) or self._pair(level, key)):
                pair[0][row] += value
                pair[1][row] += 1

    def _add_columns(self, infos: Mapping[Any, Any], level: _Level, is_counted: Array) -> None:
        shape, waiting = is_counted.shape, self._waiting
        for key, value in infos.items():
            has: Any = infos.get(f"_{key}")
            is_plain = has is None and type(value) is np.ndarray and value.shape == shape and value.dtype.kind == "f"
            if is_plain and (known := waiting.get((level, key))):  # The usual case, at a third of the cost.
                known[0].append(value.copy())
                known[1].append(is_counted)
                continue
            if isinstance(key, str) and key.startswith("_") and key[1:] in infos:
                continue
            has = is_counted & np.asarray(has, bool) if np.shape(has) == is_counted.shape else is_counted
            if isinstance(value, Mapping):
                if inner := self._inner(level, key):
                    self._add_columns(value, inner, has)
            elif (column := self._column(value)) is not None and self._pair(level, key):
                known = waiting.setdefault((level, key), ([], []))
                known[0].append(np.full(shape, column, float))
                known[1].append(has)

    def _add_up(self) -> None:
        for (level, key), (columns, flags) in self._waiting.items():
            values = np.array(columns, float)
            has = np.array(flags) & (values == values)
            total = self._columns.setdefault(_label((*level.keys, key)), np.zeros((2, self._rows)))
            total[0] = np.add.accumulate(np.vstack([total[0], np.where(has, values, 0)]))[-1]  # Strictly in order.
            total[1] += has.sum(axis=0)
        self._steps, self._waiting = 0, {}

    def _column(self, value: Any) -> Any:
        """A number for each row, or one number for them all."""
        if isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object):
            is_column = getattr(value, "ndim", 1) == 1 and len(value) == self._rows
            return np.array(list(map(_number, value)), float) if is_column else None
        if getattr(value, "shape", ())[:1] == (self._rows,) and (value := np.asarray(value)).size == self._rows:
            return value.reshape(-1) if value.dtype.kind in "biuf" else None
        return _number(value)

    def _pair(self, level: _Level, key: Any) -> tuple[Any, Any] | None:
        if key not in level.sums and self._keys < MAX_KEYS:
            self._keys += 1
            label = _label((*level.keys, key))
            is_wanted = self._wanted is True or any(is_named(flat_name(label), one) for one in self._wanted or ())
            if is_wanted and (level.depth or key not in _NOT_RESULTS):
                level.sums[key] = self._named.setdefault(label, ([0.0] * self._rows, [0] * self._rows))
            else:
                level.sums[key] = None
        return level.sums.get(key)

    def _inner(self, level: _Level, key: Any) -> _Level | None:
        is_result = level.depth or key not in _NOT_RESULTS
        if key not in level.inner and self._keys < MAX_KEYS and level.depth < MAX_DEPTH and is_result:
            self._keys += 1
            level.inner[key] = _Level((*level.keys, key))
        return level.inner.get(key)


def is_named(name: str, wanted: str) -> bool:
    return name == wanted or name.startswith(wanted.rstrip("/") + "/")


def flat_name(label: str) -> str:
    """The name that a number is usually logged under, such as `reward/fuel`. Other keys may have the same."""
    return label.partition(_SEPARATOR)[0]


def spelled_name(label: str) -> str:
    """The name that tells a number from every other, such as `info['reward']['fuel']`."""
    name, separator, spelling = label.partition(_SEPARATOR)
    return spelling[1:-1] if separator else _spelled(name.split("/"))


def _label(keys: Sequence[object]) -> str:
    """A text that only these nested keys have, in any process: the flat name if that shows them, or else both names."""
    joined = "/".join(f"{key}" for key in keys)
    name = _cleaned(joined)
    if name == joined and all(isinstance(key, str) and "/" not in key for key in keys):
        return name
    return f"{name}{_SEPARATOR}({_spelled(keys)})"


def _spelled(keys: Sequence[object]) -> str:
    """As Python would index `info`. A checksum stands for whatever has to be cut or cleaned."""
    plain_keys = (key.item() if isinstance(key, np.generic) else key for key in keys)
    whole = name_of("info", tuple(plain_keys))  # type: ignore[arg-type]
    cleaned = _cleaned(whole)
    return whole if cleaned == whole else f"{cleaned} {zlib.crc32(ascii(whole).encode()):08x}"


def _cleaned(name: str) -> str:
    """On one line. Where a spreadsheet would split it at a semicolon, no formula follows."""
    name = "".join(letter if letter.isprintable() else " " for letter in name[:MAX_NAME_LENGTH])
    return re.sub(r";(?=[\s\"]*[=+@-])", ";'", name)


def _number(value: Any) -> float | None:
    """Of a real number of any class, or an array or tensor that holds just one."""
    try:
        if hasattr(value, "__array__"):
            value = value.item() if hasattr(value, "item") else np.asarray(value).item()
        return float(value) if isinstance(value, numbers.Number) else None  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return None

"""Keep task_logs.csv: the curriculum's values, and the mean of each number in the environments' `info`."""

import itertools
import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from weakref import WeakKeyDictionary

from ppo.envs import flat_name, is_named, spelled_name
from ppo.run.listeners.listener import Listener, Record
from ppo.run.listeners.logs import add_row
from ppo.run.run import Run
from ppo.storage import write_whole
from ppo.storage.logs import Cell

MAX_NAMES = 256
FILE = "task_columns.json"
VERSION = 1

_COLUMNS: WeakKeyDictionary[Run, dict[str, str]] = WeakKeyDictionary()
"""Each run's column for each label, which outlasts a call of `train` also where there is no folder."""


class TaskLogs(Listener):
    """A number keeps the column that it first got. That has its flat name, unless another key took it earlier."""

    def on_start(self) -> None:
        self._columns = _COLUMNS.setdefault(self.run, {})
        self._saved: dict[str, str] = {}
        with suppress(OSError, ValueError, LookupError, TypeError):
            if self.writer:
                self._columns |= json.loads((self.writer.folder.path / FILE).read_bytes())["columns"]

    def on_iteration(self, record: Record) -> None:
        known = self.run.history.tables["task"].columns
        row: dict[str, Cell] = {f"curriculum/{name}": value for name, value in self.run.curriculum.logged().items()}
        totals = {label: rows.sum(axis=1) for label, rows in record.rollout.info.items()}
        labels = self._by_column(totals, reserved={"", "steps", *row})
        # Where there is no room for all, those that came most often are the likeliest to matter.
        new = sorted(labels.keys() - known.keys(), key=lambda column: (-totals[labels[column]][1], column))
        room = max(MAX_NAMES - len(known.keys() - row.keys()), 0)
        left_out = new[room:]
        if left_out:
            self.warn_once(
                "too many names",
                f'Warning: task_logs.csv takes {MAX_NAMES} names from info, so "{left_out[0]}" and any further ones '
                "are left out. List those that you want in LOG_INFO.",
            )
        for column in sorted(labels.keys() - set(left_out)):
            total, count = totals[labels[column]]
            row[column] = float(total / count)
            self._columns[labels[column]] = column
        self._save_columns()
        add_row(self.run, self.writer, "task", self.run.counters.iterations - 1, row)

    def on_finish(self) -> None:
        known = [name.removeprefix("info/") for name in self.run.history.tables["task"].columns]
        known += self.run.history.tables["task"].columns
        known += map(flat_name, self._columns)
        wanted = self.config.log_info if isinstance(self.config.log_info, tuple) else ()
        unseen = [one for one in wanted if not any(is_named(name, one) for name in known)]
        if unseen:
            self.console.warn(f"Warning: LOG_INFO names {', '.join(unseen)}, which no info has held as a number.")

    def _by_column(self, labels: Iterable[str], reserved: Collection[str]) -> dict[str, str]:
        """Each label under its column. Of new ones with one flat name, plainly nested text keys come first."""
        taken = {*reserved, *self._columns.values()}
        by_column = {}
        for label in sorted(labels):
            column = self._columns.get(label, "")
            if column in reserved:
                name = flat_name(label)
                usual = f"info/{name}" if name in reserved else name
                spelled = spelled_name(label)
                numbered = (f"{spelled} {number}" for number in itertools.count(2))
                column = next(one for one in itertools.chain([usual, spelled], numbered) if one not in taken)
                taken.add(column)
            by_column[column] = label
        return by_column

    def _save_columns(self) -> None:
        if not self.writer or not self._columns:
            return
        path = self.writer.folder.path / FILE
        with suppress(OSError):  # The next iteration tries again. The logs report a disk that is full or gone.
            if self._columns != self._saved or not path.exists():
                write_whole(path, json.dumps({"format version": VERSION, "columns": self._columns}).encode())
                self._saved = dict(self._columns)

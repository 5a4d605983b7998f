"""Keep task_logs.csv: the curriculum's values, and the mean of each number in the environments' `info`.

Each such number has a label, which tells its keys apart exactly, and a column, which is its name in the log. A label
gives a flat name, such as `reward/fuel`, which other keys may share, and a spelled one, `info['reward']['fuel']`.
"""

import itertools
import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from ppo.envs import flat_name, is_named, spelled_name
from ppo.run.listeners.listener import Listener
from ppo.run.listeners.logs import add_row
from ppo.run.run import Record, Run
from ppo.storage import write_whole
from ppo.storage.logs import Cell

MAX_NAMES = 256
"""The most columns that come from `info`."""
FILE = "task_columns.json"
VERSION = 1


class TaskLogs(Listener):
    """Writes the task's log. A number keeps the column that it first got, which `FILE` records for a resume."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._columns: dict[str, str] = {}
        """The column of each label."""

    def on_start(self) -> None:
        """Take up the columns that an earlier call of `train` has recorded in the folder."""
        self._saved_columns: dict[str, str] = {}
        if self.writer:
            with suppress(OSError, ValueError, LookupError, TypeError):  # Without that file they are assigned anew.
                self._columns |= json.loads((self.writer.folder.path / FILE).read_bytes())["columns"]

    def on_iteration(self, record: Record) -> None:
        """Add this iteration's row to the log."""
        row: dict[str, Cell] = {f"curriculum/{name}": value for name, value in record.curriculum.items()}
        sums: dict[str, float] = {}
        counts: dict[str, float] = {}
        for label, by_row in record.rollout.info.items():
            sums[label], counts[label] = by_row.sum(axis=1)  # [2, B]: each environment's sum, and its count of steps.

        labels = self._labels_by_column(sums, reserved={"", "steps", *row})
        left_out = self._without_room({column: counts[label] for column, label in labels.items()}, row.keys())
        for column in sorted(labels.keys() - set(left_out)):
            label = labels[column]
            row[column] = float(sums[label] / counts[label])
            self._columns[label] = column
        self._save_columns()
        add_row(self.run, self.writer, "task", self.run.counters.iterations - 1, row)

    def on_finish(self) -> None:
        """If `LOG_INFO` lists names, and is not just true or false, warn of those that never came."""
        if not isinstance(self.config.log_info, tuple):
            return
        columns = list(self.run.history.tables["task"].columns)
        seen = [*columns, *(column.removeprefix("info/") for column in columns), *map(flat_name, self._columns)]
        unseen = [wanted for wanted in self.config.log_info if not any(is_named(name, wanted) for name in seen)]
        if unseen:
            self.console.warn(f"Warning: LOG_INFO names {', '.join(unseen)}, which no info has held as a number.")

    def _labels_by_column(self, labels: Iterable[str], reserved: Collection[str]) -> dict[str, str]:
        """Each label under its column: the one that it had, unless that is `reserved`, or else a free one.

        Where new labels share a flat name, the one with plain text keys sorts first, and so gets that name.
        """
        taken = {*reserved, *self._columns.values()}
        by_column = {}
        for label in sorted(labels):
            column = self._columns.get(label)
            if column is None or column in reserved:
                column = _free_column(label, reserved, taken)
                taken.add(column)
            by_column[column] = label
        return by_column

    def _without_room(self, counts: Mapping[str, float], curriculums_columns: Collection[str]) -> list[str]:
        """The new columns that `MAX_NAMES` leaves no room for. `counts` says how many steps gave each a number."""
        known = self.run.history.tables["task"].columns.keys()
        room = max(MAX_NAMES - len(known - set(curriculums_columns)), 0)
        # Those that came most often are the likeliest to matter.
        new = sorted(counts.keys() - known, key=lambda column: (-counts[column], column))
        left_out = new[room:]
        if left_out:
            self.warn_once(
                "too many names",
                f'Warning: task_logs.csv takes {MAX_NAMES} names from info, so "{left_out[0]}" and any further ones '
                "are left out. List those that you want in LOG_INFO.",
            )
        return left_out

    def _save_columns(self) -> None:
        """Write `FILE`, if the columns have changed or it is missing."""
        if not self.writer or not self._columns:
            return
        path = self.writer.folder.path / FILE
        with suppress(OSError):  # The next iteration tries again. The logs report a disk that is full or gone.
            if self._columns != self._saved_columns or not path.exists():
                write_whole(path, json.dumps({"format version": VERSION, "columns": self._columns}).encode())
                self._saved_columns = dict(self._columns)


def _free_column(label: str, reserved: Collection[str], taken: Collection[str]) -> str:
    """A column for a new label: its flat name if that is free, or else its keys spelled out, with a number at need."""
    name = flat_name(label)
    usual = f"info/{name}" if name in reserved else name
    spelled = spelled_name(label)
    numbered = (f"{spelled} {number}" for number in itertools.count(2))
    return next(column for column in itertools.chain([usual, spelled], numbered) if column not in taken)

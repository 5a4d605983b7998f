"""Read one step's `info`, whether it comes as a dict for each row or, from a vector, as columns.

A row is one environment, or one agent, of a batch. A column is an array with an entry for each row. Beside the column
of "key", Gymnasium's vectors keep one of flags under "_key", which say what rows gave that key.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ppo.base import Array, ReturnError
from ppo.base.blow_ups import BLEW_UP
from ppo.envs.adapting.returns import checked_info, holds_numbers, success_of
from ppo.spaces import MASK_KEY

Info = Mapping[Any, Any]
"""An `info` dict, whose keys and values are whatever the environment likes."""


@dataclass(slots=True)
class Columns:
    """One step's `info` for all B rows of a batch, as dicts of columns."""

    parts: list[tuple[Info, Array | None]]
    """Each dict of columns, with [B] flags for the rows that it speaks for, or with None if it speaks for all.
    There are two parts when the rows that have just ended have their final info apart from the others'."""

    def row(self, row: int) -> Info:
        """One row's `info`, from the first part that speaks for it."""
        for columns, speaks_for in self.parts:
            if speaks_for is None or speaks_for[row]:
                return row_of(columns, row)
        return {}


Infos = Columns | Sequence[Info]
"""One step's `info` for all rows of a batch: as columns, or as a dict for each row."""


def info_of_row(infos: Infos, row: int) -> Info:
    """One row's `info`, as a single environment would give it."""
    return infos.row(row) if isinstance(infos, Columns) else infos[row]


def blown_up_rows(infos: Infos, ended: Array) -> Array:
    """The numbers of the rows, among those that `ended`, whose simulation blew up in this step.

    `ended` holds row numbers, not flags. A task reports that its physics has diverged with `info[BLEW_UP]`.
    """
    if not len(ended):
        return ended
    if isinstance(infos, Columns) and not any(BLEW_UP in columns for columns, _ in infos.parts):
        return ended[:0]
    blew_up = [bool(info_of_row(infos, row).get(BLEW_UP)) for row in ended.tolist()]
    return ended[blew_up]


def without_rows(infos: Infos, rows: Array, size: int) -> Infos:
    """The infos of a batch of `size` rows, with nothing for these `rows`."""
    if not len(rows):
        return infos
    stays = np.ones(size, bool)
    stays[rows] = False
    if not isinstance(infos, Columns):
        return [info if stays[row] else {} for row, info in enumerate(infos)]
    parts: list[tuple[Info, Array | None]] = []
    for columns, speaks_for in infos.parts:
        still_speaks_for = stays if speaks_for is None else stays & speaks_for
        parts.append((columns, still_speaks_for))
    return Columns(parts)


def successes_in(infos: Infos, rows: Array) -> Array:
    """What the last `info` of each of these rows says of its success, from 0 to 1, or NaN if it says nothing.

    A bad value raises a `ReturnError` whose `row` is an index into `rows`.
    """
    if isinstance(infos, Columns):
        all_at_once = _successes_of_columns(infos, rows)
        if all_at_once is not None:
            return all_at_once
    successes = np.empty(len(rows))
    for index, row in enumerate(rows.tolist()):
        try:
            success = success_of(info_of_row(infos, row))
        except ReturnError as error:
            error.row = index
            raise
        successes[index] = np.nan if success is None else success
    return successes


def _successes_of_columns(infos: Columns, rows: Array) -> Array | None:
    """The fast way of `successes_in`. It gives up, with None, at anything but arrays of numbers from 0 to 1."""
    successes = np.full(len(rows), np.nan)
    for columns, speaks_for in infos.parts:
        for key in ("success", "is_success"):  # Where a row gives both, the later one counts.
            if key not in columns:
                continue
            column = columns[key]
            if not (holds_numbers(column) and column.ndim == 1):
                return None
            is_given = np.ones(len(rows), bool) if speaks_for is None else speaks_for[rows]
            if f"_{key}" in columns:
                is_given &= np.asarray(columns[f"_{key}"], bool)[rows]
            given = column[rows][is_given]
            if not ((given >= 0) & (given <= 1)).all():
                return None
            successes[is_given] = given
    return successes


def masks_in(infos: Any, size: int) -> Array | None:
    """A copy of the action masks in the `infos` that a vector of `size` rows returned, or None if there are none.

    It is an array of numbers if the masks come as one. Otherwise it is [size] objects, with None for a missing mask.
    """
    if not isinstance(infos, list | tuple):
        masks = checked_info(infos).get(MASK_KEY)
        if masks is None:
            return None
        is_one_array = holds_numbers(masks) and masks.shape[:1] == (size,)
        if is_one_array and np.all(infos.get(f"_{MASK_KEY}", True)):
            return masks.copy()
        # The other keys need not be split into rows.
        infos = {key: infos[key] for key in (MASK_KEY, f"_{MASK_KEY}") if key in infos}
    by_row = [copy.deepcopy(row_of(infos, row).get(MASK_KEY)) for row in range(size)]
    if all(mask is None for mask in by_row):
        return None
    return np.fromiter(by_row, object, size)


def row_of(infos: Any, row: int) -> Info:
    """One row's `info`, from what a vector returned: a dict of columns, or a list as `DictInfoToList` gives.

    A value that is not a column, such as one number for the whole vector, is left out.
    """
    if isinstance(infos, list | tuple):
        return checked_info(infos[row]) if infos else {}
    columns = checked_info(infos)
    info = {}
    for key, value in columns.items():
        if str(key).startswith("_"):
            continue
        if f"_{key}" in columns and not columns[f"_{key}"][row]:
            continue
        if isinstance(value, Mapping):
            info[key] = row_of(value, row)
        elif _is_column(value) and len(value) > row:
            info[key] = value[row]
    return info


def _is_column(value: object) -> bool:
    """Whether a value has entries that a row's number can index."""
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)

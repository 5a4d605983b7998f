"""Read what a vector returns: arrays with a row for each environment, perhaps within dicts and tuples."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ppo.base import Array, ReturnError
from ppo.base.blow_ups import BLEW_UP
from ppo.envs.adapting.returns import checked_flag, checked_info, checked_reward, success_of
from ppo.spaces import KEY

_SUCCESS_KEYS = ("is_success", "success")


@dataclass(slots=True)
class Columns:
    """One step's `info`, as dicts of arrays. Each comes with the rows that it speaks for, or with None for all."""

    parts: list[tuple[Mapping[Any, Any], Array | None]]

    def row(self, row: int) -> Mapping[Any, Any]:
        return next((row_of(info, row) for info, has in self.parts if has is None or has[row]), {})


Infos = Columns | Sequence[Mapping[Any, Any]]


def info_of_row(infos: Infos, row: int) -> Mapping[Any, Any]:
    """One row's `info`, as a single environment would give it."""
    return infos.row(row) if isinstance(infos, Columns) else infos[row]


def blown_up_rows(infos: Infos, ended: Array) -> Array:
    """Those of the rows that `ended` whose simulation blew up in this step."""
    if not len(ended):
        return ended
    if isinstance(infos, Columns) and not any(BLEW_UP in part for part, _ in infos.parts):
        return ended[:0]
    blew_up = [bool(info_of_row(infos, row).get(BLEW_UP)) for row in ended.tolist()]
    return ended[blew_up]


def without_rows(infos: Infos, rows: Array, size: int) -> Infos:
    """The infos of a batch of `size` rows, with nothing for these `rows`."""
    if not len(rows):
        return infos
    stays = np.ones(size, bool)
    stays[rows] = False
    if isinstance(infos, Columns):
        return Columns([(part, stays if has is None else stays & has) for part, has in infos.parts])
    return [info if stays[row] else {} for row, info in enumerate(infos)]


def successes_in(infos: Infos, rows: Array) -> Array:
    """What the last `info` of each of these rows says of its success, or NaN. An error names the place in `rows`."""
    successes = np.full(len(rows), np.nan)
    if isinstance(infos, Columns) and _read_successes(infos, rows, successes):
        return successes
    for at, row in enumerate(rows.tolist()):
        try:
            successes[at] = success_of(info_of_row(infos, row))  # None is NaN.
        except ReturnError as error:
            error.row = at
            raise
    return successes


def _read_successes(infos: Columns, rows: Array, successes: Array) -> bool:
    """False if they are not plain, valid arrays."""
    for info, has in infos.parts:
        for key in reversed([key for key in _SUCCESS_KEYS if key in info]):
            if not (isinstance(column := info[key], np.ndarray) and column.ndim == 1 and column.dtype.kind in "biuf"):
                return False
            is_given = np.ones(len(rows), bool) if has is None else has[rows]
            is_given &= np.asarray(info[f"_{key}"], bool)[rows] if f"_{key}" in info else True
            successes[is_given] = given = column[rows][is_given]
            if not ((given >= 0) & (given <= 1)).all():
                return False
    return True


def column_of(values: Any, name: str, size: int) -> Array:
    """Of rewards or flags, as floats."""
    if np.shape(values)[:1] != (size,):
        raise ReturnError(f"{name} has shape {np.shape(values)}. Return one value for each of the {size} rows")
    if (column := np.asarray(values)).dtype.kind in "biuf" and column.size == size:
        return column.reshape(size).astype(float)
    return np.array([checked_reward(one) if name == "reward" else checked_flag(one, name) for one in values], float)


def copied(space: Space[Any], observations: Any, size: int) -> Any:
    """Without the keys that the space lacks."""
    if isinstance(space, spaces.Dict) and isinstance(observations, Mapping):
        return {key: copied(part, observations[key], size) for key, part in space.items() if key in observations}
    if isinstance(space, spaces.Tuple) and isinstance(observations, tuple | list):
        return tuple(copied(part, own, size) for part, own in zip(space, observations, strict=False))
    if (array := np.array(observations)).shape[:1] != (size,):
        raise ReturnError(f"there are {len(np.atleast_1d(array))} observations for {size} rows")
    return array


def rows_of(observations: Any, rows: Any) -> Any:
    if isinstance(observations, Mapping):
        return {key: rows_of(part, rows) for key, part in observations.items()}
    return tuple(rows_of(part, rows) for part in observations) if type(observations) is tuple else observations[rows]


def with_rows(observations: Any, rows: Array, others: Any) -> Any:
    """With these rows taken from the `others`: a batch like it, or a sequence with an observation for each row."""
    is_by_row = isinstance(others, list) or getattr(others, "dtype", None) == np.dtype(object)
    try:
        if is_by_row:
            return _written(observations, rows, [others[row] for row in rows.tolist()], lambda own: own)
        return _written(observations, rows, [others], lambda own: np.asarray(own[0])[rows])
    except (LookupError, TypeError, ValueError):
        raise ReturnError('info["final_obs"] does not fit observation_space') from None


def _written(observations: Any, rows: Array, sources: list[Any], stacked: Any) -> Any:
    if isinstance(observations, Mapping | tuple):
        keys = list(observations) if isinstance(observations, Mapping) else range(len(observations))
        parts = [_written(observations[key], rows, [one[key] for one in sources], stacked) for key in keys]
        return dict(zip(keys, parts, strict=True)) if isinstance(observations, Mapping) else tuple(parts)
    if (new := np.asarray(stacked(sources))).shape[1:] != observations.shape[1:] or new.dtype.kind not in "biuf":
        raise ValueError
    observations = observations.astype(np.result_type(observations, new), copy=False)
    observations[rows] = new
    return observations


def masks_in(infos: Any, size: int) -> Array | None:
    """A copy of each row's mask: an array of numbers if they come as one, else of objects. None if there are none."""
    if not isinstance(infos, list | tuple):
        if (masks := checked_info(infos).get(KEY)) is None:
            return None
        is_numbers = isinstance(masks, np.ndarray) and masks.dtype.kind in "biuf" and masks.shape[:1] == (size,)
        if is_numbers and np.all(infos.get(f"_{KEY}", True)):
            return masks.copy()
        infos = {key: infos[key] for key in (KEY, f"_{KEY}") if key in infos}
    own = [copy.deepcopy(row_of(infos, row).get(KEY)) for row in range(size)]
    return None if all(mask is None for mask in own) else np.fromiter(own, object, size)


def row_of(infos: Any, row: int) -> Mapping[Any, Any]:
    """Gymnasium keeps an array for each key, and under "_key" the rows that have it. `DictInfoToList` gives a list."""
    if isinstance(infos, list | tuple):
        return checked_info(infos[row]) if infos else {}
    infos = checked_info(infos)
    return {
        key: row_of(value, row) if isinstance(value, Mapping) else value[row]
        for key, value in infos.items()
        if not str(key).startswith("_") and (f"_{key}" not in infos or infos[f"_{key}"][row])
        if isinstance(value, Mapping) or (_is_column(value) and len(value) > row)
    }


def _is_column(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)

"""Copy, pick and replace rows of a vector's observations: arrays of B rows, perhaps within dicts and tuples."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ppo.base import Array, ReturnError
from ppo.envs.adapting.returns import holds_numbers


def copied(space: Space[Any], observations: Any, size: int) -> Any:
    """A copy of the observations of `size` rows, without any keys that one row's `space` lacks."""
    if isinstance(space, spaces.Dict) and isinstance(observations, Mapping):
        return {key: copied(part, observations[key], size) for key, part in space.items() if key in observations}
    if isinstance(space, spaces.Tuple) and isinstance(observations, tuple | list):
        return tuple(copied(part, given, size) for part, given in zip(space, observations, strict=False))
    array = np.array(observations)
    if array.shape[:1] != (size,):
        raise ReturnError(f"there are {len(np.atleast_1d(array))} observations for {size} rows")
    return array


def rows_of(observations: Any, rows: Array | int) -> Any:
    """These rows of each array, within the same dicts and tuples."""
    if isinstance(observations, Mapping):
        return {key: rows_of(part, rows) for key, part in observations.items()}
    if type(observations) is tuple:
        return tuple(rows_of(part, rows) for part in observations)
    return observations[rows]


def with_finals(observations: Any, rows: Array, finals: Any) -> Any:
    """The observations with these rows taken from `finals`. Their arrays may be written into.

    `finals` is a vector's `info["final_obs"]`: a batch like the observations, or a sequence with one for each row.

    A vector that resets in the same step puts the last observation of each ended episode there.
    """
    is_by_row = isinstance(finals, list) or getattr(finals, "dtype", None) == np.dtype(object)
    try:
        if is_by_row:
            finals = [finals[row] for row in rows.tolist()]
        return _overwritten(observations, rows, finals, is_by_row)
    except (LookupError, TypeError, ValueError):
        raise ReturnError('info["final_obs"] does not fit observation_space') from None


def _overwritten(observations: Any, rows: Array, finals: Any, is_by_row: bool) -> Any:
    """Write `finals` over these rows, array by array. If `is_by_row`, they are a list with one for each of `rows`."""

    def overwritten_part(key: Any) -> Any:
        part_of_finals = [final[key] for final in finals] if is_by_row else finals[key]
        return _overwritten(observations[key], rows, part_of_finals, is_by_row)

    if isinstance(observations, Mapping):
        return {key: overwritten_part(key) for key in observations}
    if isinstance(observations, tuple):
        return tuple(overwritten_part(index) for index in range(len(observations)))

    new_rows = np.asarray(finals) if is_by_row else np.asarray(finals)[rows]
    if new_rows.shape[1:] != observations.shape[1:] or not holds_numbers(new_rows):
        raise ValueError("the final observations have another shape, or are not numbers")
    wide_enough = np.result_type(observations, new_rows)
    observations = observations.astype(wide_enough, copy=False)
    observations[rows] = new_rows
    return observations

"""The names and the numbers of a trace's columns.

A leaf is a space that is no Dict or Tuple. A task may name the numbers of its observations and actions in its
`metadata`. A robot names them in its contract, the record of what a policy for it depends on.
"""

import math
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space

from ppo.base import InputError
from ppo.envs import Facts, flat_name, label_of
from ppo.spaces import MASK_KEY, leaves_of, part_of
from ppo.spaces.nesting import Keys
from ppo.spaces.observations import Image

MAX_COLUMNS = 200
"""The most columns for each of the observation, the action and the info."""
MAX_DEPTH = 8
"""How deep dicts within `info` are followed. One might hold itself."""
LONGEST_INFO_ARRAY = 16
"""A longer array in `info` is left out, so that it does not crowd out the single numbers."""

_NOT_RESULTS = (MASK_KEY, "final_obs", "final_info")


class _Part(NamedTuple):
    """A leaf of a space, and how many of its numbers have a column."""

    keys: Keys
    columns: int
    is_image: bool


class SpaceColumns:
    """The columns for the members of one space. An image has one, for its mean."""

    def __init__(self, whole: str, space: Space[Any], own_names: Mapping[Keys, Sequence[str]]) -> None:
        """`whole` starts each name. `own_names` has the task's names for the numbers of some leaves."""
        self.names: list[str] = []
        self.is_single_precision: list[bool] = []
        self.left_out = 0
        """How many numbers have no column."""
        self._parts = []
        for keys, leaf in leaves_of(space, whole):
            is_image = Image.of(keys, leaf) is not None
            size = 1 if is_image else math.prod(leaf.shape)
            count = min(size, MAX_COLUMNS - len(self.names))
            self.left_out += size - count
            if not count:
                continue
            self._parts.append(_Part(keys, count, is_image))
            self.is_single_precision += [leaf.dtype == np.float32] * count
            if keys in own_names:
                paths = [(*keys, name) for name in own_names[keys][:count]]
            elif is_image:
                paths = [(*keys, "mean")]
            else:
                paths = [keys] if size == 1 else [(*keys, index) for index in range(count)]
            self.names += [column_name((whole, *path)) for path in paths]

    def numbers(self, member: Any) -> list[float]:
        """The numbers of an observation or an action, one for each of the `names`."""
        values: list[float] = []
        for keys, count, is_image in self._parts:
            part = np.asarray(part_of(member, keys))
            values += [float(part.mean())] if is_image else part.ravel()[:count].tolist()
        return values


def observation_columns(facts: Facts) -> SpaceColumns:
    space = facts.spaces.observations.space
    names = _names_in_metadata(facts, "observation_names", space) or _names_of_sensors(facts)
    return SpaceColumns("observation", space, names)


def action_columns(facts: Facts) -> SpaceColumns:
    space = facts.spaces.actions.space
    names = _names_in_metadata(facts, "action_names", space)
    joints = (facts.contract.controller or {}).get("joints")
    if not names and isinstance(joints, list) and space.shape == (len(joints),):
        names = {(): [str(joint) for joint in joints]}
    return SpaceColumns("action", space, names)


def step_seconds(facts: Facts) -> float | None:
    """How long a step takes, if the task says so."""
    controller = facts.contract.controller or {}
    seconds = facts.metadata.get("step_seconds", controller.get("dt"))
    if seconds is None:
        return None
    if not (isinstance(seconds, numbers.Real) and 0 < float(seconds) < math.inf):
        raise InputError(f'metadata["step_seconds"] must be a number above 0, not {seconds!r}.')
    return float(seconds) * facts.contract.wrapping.hold


def info_numbers(info: Mapping[Any, Any], keys: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], float]]:
    """Each number in one step's `info`, with the keys that lead to it."""
    for key, value in info.items():
        if isinstance(value, float | int | np.floating | np.integer | np.bool_):
            yield (*keys, key), float(value)
        elif key in _NOT_RESULTS:
            continue
        elif isinstance(value, Mapping) and len(keys) < MAX_DEPTH:
            yield from info_numbers(value, (*keys, key))
        elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size <= LONGEST_INFO_ARRAY:
            for index, number in enumerate(value.ravel().tolist()):
                yield (*keys, key) if value.size == 1 else (*keys, key, index), float(number)


def column_name(keys: Sequence[object]) -> str:
    """Such as `info/cost/fuel`. It is short, on one line, and holds no formula for a spreadsheet."""
    return flat_name(label_of(keys))


def _names_in_metadata(facts: Facts, entry: str, space: Space[Any]) -> dict[Keys, Sequence[str]]:
    """The names in this entry of the metadata, for a space with no parts. There are none if wrappers change it."""
    names = facts.metadata.get(entry)
    if names is None or space.shape is None:
        return {}
    size = math.prod(space.shape)
    fits = isinstance(names, list | tuple | np.ndarray) and len(names) == size
    wrapping = facts.contract.wrapping
    rescaling = wrapping.rescaling
    is_rescaled = rescaling is not None and (np.any(rescaling.scale != 1) or np.any(rescaling.offset))
    is_changed = wrapping.observers if entry == "observation_names" else wrapping.converters or is_rescaled
    if is_changed or (wrapping.unknown and not fits):
        return {}
    if not fits:
        raise InputError(f'metadata["{entry}"] must be a list of {size} names, one for each number.')
    return {(): [str(name) for name in names]}


def _names_of_sensors(facts: Facts) -> dict[Keys, Sequence[str]]:
    """The names that a robot's controller gives to the stretches of its observation, for each leaf that they fill."""
    controller = facts.contract.controller or {}
    sensors = controller.get("observation")
    joints = controller.get("joints")
    if not isinstance(sensors, list) or not isinstance(joints, list) or facts.contract.wrapping.observers:
        return {}
    if not all(isinstance(sensor, dict) and {"name", "size"} <= sensor.keys() for sensor in sensors):
        return {}

    own_names: dict[Keys, Sequence[str]] = {}
    for keys, leaf in leaves_of(facts.spaces.observations.space):
        names = []
        for sensor in sensors:
            if keys and sensor.get("part") != keys[0]:
                continue
            places = joints if sensor["size"] == len(joints) else range(sensor["size"])
            names += [f"{sensor['name']}/{place}" for place in places]
        if leaf.shape == (len(names),):
            own_names[keys] = names
    return own_names

"""The ranges that `ppo search` tries: a params file's `SEARCH`, or a default.

A field is a key's name in `Config`, such as `actor_lr`, or a dotted name for an entry in one, such as `env_kwargs.g`.
A schedule is a value that moves in a line from its `start` to its `end` during a run.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypedDict

from ppo.base import InputError
from ppo.config import Config, Is, Schedule, by_field, fields_that, key_of, values

if TYPE_CHECKING:
    from optuna.trial import BaseTrial


class Bounds(TypedDict):
    """A range of numbers. Where its ends are ints, only whole numbers are drawn."""

    low: float
    high: float
    log: bool
    """Whether numbers are drawn evenly on a logarithmic scale."""


Range = Bounds | list[Any]
"""What one param may be: a number within bounds, or one of a list of choices."""

Ranges = dict[str, Range]
"""The range of each param that is searched, by field."""

_DEFAULT_RANGES: Ranges = {
    "actor_lr": Bounds(low=1e-4, high=3e-3, log=True),
    "critic_lr": Bounds(low=3e-4, high=5e-3, log=True),
    "gamma": [0.95, 0.98, 0.99, 0.995],
    "lambda_": [0.8, 0.9, 0.95],
    "clip": [0.1, 0.2, 0.3],
    "minibatch_size": [64, 128, 256],
    "num_train_epochs": [5, 10, 20],
}


def read_ranges(given: object, base: Config) -> Ranges:
    """The ranges that a file gives under `SEARCH`, or the default ones if `given` is None.

    They are checked by trying every choice and bound on the `base` params.
    """
    if given is None:
        return dict(_DEFAULT_RANGES)
    if not isinstance(given, Mapping) or not given:
        raise InputError('SEARCH must give ranges by key, such as {"GAMMA": [0.98, 0.99]}.')
    try:
        return {field: _read_range(field, given_range, base) for field, given_range in by_field(given).items()}
    except InputError as error:
        raise InputError(f"SEARCH: {error}") from None


def suggest(trial: "BaseTrial", ranges: Ranges) -> dict[str, Any]:
    """Have Optuna choose a trial's value from each range. Returns the values by field."""
    chosen = {}
    for field, allowed in ranges.items():
        key = key_of(field)
        if isinstance(allowed, list):
            # Optuna stores only scalars, and a choice may be a list, so the choices go as JSON.
            texts = [json.dumps(choice) for choice in allowed]
            chosen[field] = json.loads(trial.suggest_categorical(key, texts))
        elif isinstance(allowed["low"], int):
            chosen[field] = trial.suggest_int(key, allowed["low"], int(allowed["high"]), log=allowed["log"])
        else:
            chosen[field] = trial.suggest_float(key, allowed["low"], allowed["high"], log=allowed["log"])
    return chosen


def with_chosen(base: Config, chosen: Mapping[str, Any]) -> Config:
    """The `base` params with the `chosen` values. Where a key follows a schedule, a number only moves its start."""
    changes = dict(chosen)
    for field, value in chosen.items():
        current = getattr(base, field, None)  # None for a dotted name, which is no attribute.
        if isinstance(current, Schedule) and isinstance(value, int | float):
            changes[field] = replace(current, start=_as_read(field, value, base))
    return base.changed(changes)


def _read_range(field: str, given: object, base: Config) -> Range:
    """One param's range. Raises `InputError` if it holds a value that the `base` params would refuse."""
    outer_field = field.partition(".")[0]
    if outer_field in fields_that(Is.SAME_IN_SEARCH):
        raise InputError(f"{key_of(field)} is the same for every trial. Take it out.")

    if isinstance(given, list) and given:
        choices = _as_plain_json(given)
        for choice in choices:
            with_chosen(base, {field: choice})
        return choices

    bounds = _read_bounds(field, given, base)
    with_chosen(base, {field: bounds["low"]})
    with_chosen(base, {field: bounds["high"]})
    return bounds


def _read_bounds(field: str, given: object, base: Config) -> Bounds:
    """The bounds that the user gave for a field, as `low`, `high` and perhaps `log` in any letter case."""
    key = key_of(field)
    entries = {}
    if isinstance(given, Mapping):
        entries = {str(name).lower(): value for name, value in given.items()}
    if set(entries) - {"log"} != {"low", "high"}:
        raise InputError(f'{key} takes a list of choices, or {{"low": ..., "high": ..., "log": true}}.')

    low = _as_read(field, entries["low"], base)
    high = _as_read(field, entries["high"], base)
    try:
        is_log = values.flag(entries.get("log", False))
    except ValueError as error:
        raise InputError(f'"log" of {key} {error}.') from None

    are_numbers_of_one_type = type(low) in (int, float) and type(low) is type(high)
    if not are_numbers_of_one_type or low >= high or (is_log and low <= 0):
        raise InputError(f"{key} needs numbers with low under high, and above 0 for a log range.")
    return Bounds(low=low, high=high, log=is_log)


def _as_read(field: str, value: object, base: Config) -> Any:
    """A value as its field reads it, such as 0.001 for "1e-3". Raises `InputError` if the field refuses it.

    An entry with a dotted name, such as `env_kwargs.g`, has no type of its own, and keeps the one that it was given in.
    """
    changed = base.changed({field: value})
    return getattr(changed, field, _as_plain_json(value))


def _as_plain_json(value: object) -> Any:
    """A copy made of JSON's own types. Numbers read from a file are subclasses that remember their spelling."""
    return json.loads(json.dumps(value))

"""The ranges that `ppo search` tries: a params file's `SEARCH`, or a default."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ppo.base import InputError
from ppo.config import Config, Is, Schedule, by_field, fields_that, key_of, values

Space = dict[str, Any]
"""For each field, a list of choices or a dict of `low`, `high` and `log`."""

_DEFAULT = {
    "actor_lr": {"low": 1e-4, "high": 3e-3, "log": True},
    "critic_lr": {"low": 3e-4, "high": 5e-3, "log": True},
    "gamma": [0.95, 0.98, 0.99, 0.995],
    "lambda_": [0.8, 0.9, 0.95],
    "clip": [0.1, 0.2, 0.3],
    "minibatch_size": [64, 128, 256],
    "num_train_epochs": [5, 10, 20],
}


def read_space(ranges: Any, base: Config) -> Space:
    """Checked by trying every choice and bound on the `base` params."""
    if ranges is None:
        return dict(_DEFAULT)
    if not isinstance(ranges, Mapping) or not ranges:
        raise InputError('SEARCH must give ranges by key, such as {"GAMMA": [0.98, 0.99]}.')
    space: Space = {}
    try:
        for name, given in by_field(ranges).items():
            if name.partition(".")[0] in fields_that(Is.SAME_IN_SEARCH):
                raise InputError(f"{key_of(name)} is the same for every trial. Take it out.")
            is_choices = isinstance(given, list) and given
            space[name] = json.loads(json.dumps(given)) if is_choices else _bounds(name, given, base)
            for value in space[name] if isinstance(given, list) else (space[name]["low"], space[name]["high"]):
                applied(base, {name: value})
    except InputError as error:
        raise InputError(f"SEARCH: {error}") from None
    return space


def suggest(trial: Any, space: Space) -> dict[str, Any]:
    """Values for an Optuna trial."""
    chosen = {}
    for name, span in space.items():
        if isinstance(span, list):  # Optuna stores only scalars, and a choice may be a list.
            chosen[name] = json.loads(trial.suggest_categorical(key_of(name), [json.dumps(one) for one in span]))
        else:
            draw = trial.suggest_int if isinstance(span["low"], int) else trial.suggest_float
            chosen[name] = draw(key_of(name), span["low"], span["high"], log=span["log"])
    return chosen


def applied(base: Config, chosen: Mapping[str, Any]) -> Config:
    """A number chosen for a key that follows a schedule is where the schedule starts."""
    changes = dict(chosen)
    for name, value in chosen.items():
        if isinstance(schedule := getattr(base, name, None), Schedule) and isinstance(value, int | float):
            changes[name] = replace(schedule, start=getattr(base.changed({name: value}), name))
    return base.changed(changes)


def _bounds(name: str, given: Any, base: Config) -> dict[str, Any]:
    parts = {str(key).lower(): value for key, value in given.items()} if isinstance(given, Mapping) else {}
    if not {"low", "high"} <= set(parts) <= {"low", "high", "log"}:
        raise InputError(f'{key_of(name)} takes a list of choices, or {{"low": ..., "high": ..., "log": true}}.')
    low, high = (_as_read(base, name, parts[end]) for end in ("low", "high"))
    try:
        is_log = values.flag(parts.get("log", False))
    except ValueError as error:
        raise InputError(f'"log" of {key_of(name)} {error}.') from None
    if not (type(low) in (int, float) and type(low) is type(high) and low < high and (low > 0 or not is_log)):
        raise InputError(f"{key_of(name)} needs numbers with low under high, and above 0 for a log range.")
    return {"low": low, "high": high, "log": is_log}


def _as_read(base: Config, name: str, value: Any) -> Any:
    """An entry under a dotted name has no type of its own, so it is whole only if both bounds are written so."""
    return getattr(base.changed({name: value}), name, json.loads(json.dumps(value)))

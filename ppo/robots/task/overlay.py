"""Lay the user's changes over a task's usual terms. `docs/robots.md` shows the ways to write them.

A term is a named function with one value: a reward's weight, an observation's noise, an ending's limit or a
randomisation's amount. A group is the terms of one kind. `usual` is the task's default, and is None for a term that the
user adds.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ppo.base import InputError, did_you_mean
from ppo.robots.task.settings import TermChanges, TermSettings
from ppo.robots.task.terms import (
    LONGEST_QUOTE,
    NOT_NEGATIVE,
    Bounds,
    Ending,
    Observation,
    Randomisation,
    Range,
    Reward,
    TaskT,
    Term,
    Terms,
    TermT,
)
from ppo.robots.task.user_functions import check_arguments, load_function

_ANY_NUMBER = Bounds(-math.inf, math.inf)
_ENTRY_KEYS = {"function", "weight", "noise", "value"}


class _Change(NamedTuple):
    """One entry of a group, in whichever way the user wrote it."""

    name: str
    function: object
    """The user's own function or its name, or None to keep the task's."""
    value: Any
    """Whatever the user gave. True keeps the usual value, and None or False drops the term."""
    place: str
    """The entry's key in the params, for errors."""

    @property
    def keeps_value(self) -> bool:
        return self.value is True


def chosen_terms(usual: Terms[TaskT], settings: TermSettings) -> Terms[TaskT]:
    """The terms that a task runs with. A reward with a weight of 0 is left out."""
    rewards = _overlaid(usual.rewards, settings.rewards, "rewards", _changed_reward)
    terms = Terms(
        rewards={name: reward for name, reward in rewards.items() if reward.weight != 0},
        observations=chosen_observations(usual, settings),
        critic_observations=chosen_critic_observations(usual, settings),
        endings=_overlaid(usual.endings, settings.endings, "endings", _changed_ending),
        randomise=_overlaid(usual.randomise, settings.randomise, "randomise", _changed_randomisation),
    )
    if not terms.rewards:
        raise InputError("ENV_KWARGS.rewards drops every term. Keep one.")
    if not terms.observations:
        raise InputError("ENV_KWARGS.observations drops every term. Keep one.")
    return terms


def chosen_observations(usual: Terms[TaskT], settings: TermSettings) -> dict[str, Observation[TaskT]]:
    """The terms that the actor sees."""
    terms = _overlaid(usual.observations, settings.observations, "observations", _changed_observation)
    return {name: term for name, term in terms.items() if term.is_on}


def chosen_critic_observations(usual: Terms[TaskT], settings: TermSettings) -> dict[str, Observation[TaskT]]:
    """The terms that only the critic sees."""
    changes = settings.critic_observations
    return _overlaid(usual.critic_observations, changes, "critic_observations", _changed_observation)


def _overlaid(
    usual: dict[str, TermT], changes: TermChanges, group: str, changed: Callable[[TermT | None, _Change], TermT | None]
) -> dict[str, TermT]:
    """One group of terms after the user's changes.

    `changed` takes the task's term of a change's name, if it has one, and returns the new term or None to drop it.
    """
    if isinstance(changes, bool):
        return dict(usual) if changes else {}

    terms = dict(usual)
    for key, entry in changes.items():
        change = _read_change(key, entry, place=f"ENV_KWARGS.{group}.{key}")
        name = change.name
        if change.function is None and name not in usual:
            hint = did_you_mean(name, list(usual)) or f" It has: {', '.join(usual)}."
            raise InputError(f'{change.place}: the task has no such term.{hint} Yours is written "file.py:function".')
        # The two differ when the key is "file.py:function". That adds a term, and must not replace one by accident.
        if name != key and name in terms and not _is_off(terms[name]):
            raise InputError(
                f'{change.place}: there is a term "{name}" already. Write NAME: {{function: {key}}} to name it.'
            )

        is_dropped = change.value is None or change.value is False
        term = None if is_dropped else changed(usual.get(name), change)
        if term is None:
            terms.pop(name, None)
        else:
            terms[name] = term
    return terms


def _is_off(term: object) -> bool:
    """Whether a term is an observation that the task leaves out unless it is asked for."""
    return isinstance(term, Observation) and not term.is_on


def _read_change(key: str, entry: object, place: str) -> _Change:
    """The change that `key: entry` asks for. The key is a term's name, or else "file.py:function".

    The entry is a value, or a function, or a mapping with either or both.
    """
    function: object
    value: object
    if isinstance(entry, Mapping):
        values = [value for name, value in entry.items() if name != "function"]
        if len(values) > 1 or set(entry) - _ENTRY_KEYS:
            raise InputError(f"{place} takes `function`, and one of `weight`, `noise` and `value`.")
        function = entry.get("function")
        value = values[0] if values else True
    elif callable(entry) or (isinstance(entry, str) and ":" in entry):
        function = entry
        value = True
    else:
        function = None
        value = entry

    if ":" not in key:
        return _Change(name=key, function=function, value=value, place=place)
    # A function's name with nothing after it adds the term, and does not drop it.
    return _Change(name=key.rpartition(":")[2], function=key, value=True if value is None else value, place=place)


def _changed_reward(usual: Reward[TaskT] | None, change: _Change) -> Reward[TaskT] | None:
    """A reward after a change. A weight of 0 drops it, and True turns on one that the task usually leaves out."""
    if change.value == 0:
        return None
    weight = usual.weight if usual and usual.weight else Reward.weight  # The class has the default.
    if not change.keeps_value:
        weight = _number(change, example=weight, bounds=_ANY_NUMBER)
    return Reward(_function(usual, change, arguments=["robots"]), weight)


def _changed_observation(usual: Observation[TaskT] | None, change: _Change) -> Observation[TaskT]:
    """An observation after a change."""
    if change.function is not None and _is_off(usual):  # The user's own has nothing to do with it.
        usual = None
    noise = usual.noise if usual else Observation.noise  # The class has the default.
    if not change.keeps_value:
        noise = _number(change, example=noise, bounds=NOT_NEGATIVE)
    return Observation(_function(usual, change, arguments=["robots"]), noise)


def _changed_ending(usual: Ending[TaskT] | None, change: _Change) -> Ending[TaskT]:
    """An ending after a change. The user's own function gets whatever value they gave, unchecked."""
    limit = usual.limit if usual else None
    if not change.keeps_value:
        if usual is None or change.function is not None:
            limit = change.value
        elif usual.limit is None:
            raise _takes_no_value(change)
        else:
            limit = _number(change, example=usual.limit, bounds=usual.bounds)
    arguments = ["robots"] if limit is None else ["robots", "value"]
    return Ending(_function(usual, change, arguments), limit)


def _changed_randomisation(usual: Randomisation[TaskT] | None, change: _Change) -> Randomisation[TaskT] | None:
    """A randomisation after a change. An amount of 0 drops one of the task's, and the user's own gets any value."""
    amount = usual.amount if usual else None
    if not change.keeps_value:
        if usual is None or change.function is not None:
            amount = change.value
        elif change.value == 0:
            return None
        elif usual.amount is None:
            raise _takes_no_value(change)
        elif isinstance(usual.amount, tuple):
            amount = _range(change, example=usual.amount, bounds=usual.bounds)
        else:
            amount = _number(change, example=usual.amount, bounds=usual.bounds)
    arguments = ["robots", "rows"] if amount is None else ["robots", "rows", "value"]
    return Randomisation(_function(usual, change, arguments), amount)


def _function(usual: Term | None, change: _Change, arguments: list[str]) -> Callable[..., Any]:
    """The user's function if they gave one, and otherwise the usual term's. It must take these arguments."""
    if usual is not None and not change.function:
        function = usual.function
    else:
        function = load_function(change.function, change.place)
    check_arguments(function, arguments, change.place)
    return function


def _number(change: _Change, *, example: float, bounds: Bounds) -> float:
    """A change's value, which must be one number within the bounds."""
    numbers = _as_floats([change.value])
    if len(numbers) != 1 or not _are_within(numbers, bounds):
        raise _bad_value(change, wanted=f"a number such as {example:g}", bounds=bounds)
    return numbers[0]


def _range(change: _Change, *, example: Range, bounds: Bounds) -> Range:
    """A change's value, which must be two numbers in order, within the bounds."""
    numbers = _as_floats(list(change.value)) if isinstance(change.value, list | tuple) else []
    if len(numbers) != 2 or not _are_within(numbers, bounds):
        raise _bad_value(change, wanted=f"a range such as {list(example)}", bounds=bounds)
    return numbers[0], numbers[1]


def _as_floats(values: list[Any]) -> list[float]:
    """The values as floats, or none at all if one of them is no number."""
    try:
        return [float(value) for value in values]
    except (TypeError, ValueError):
        return []


def _are_within(numbers: list[float], bounds: Bounds) -> bool:
    """Whether one or two numbers are finite, in order and within the bounds."""
    return bool(np.isfinite(numbers).all()) and bounds.least <= numbers[0] <= numbers[-1] <= bounds.most


def _bad_value(change: _Change, *, wanted: str, bounds: Bounds) -> InputError:
    if bounds.least == -math.inf:
        within = ""
    elif bounds.most == math.inf:
        within = f", from {bounds.least:g} up"
    else:
        within = f", from {bounds.least:g} to {bounds.most:g}"
    given = str(change.value)[:LONGEST_QUOTE]
    return InputError(f"{change.place} is {given}. Give {wanted}{within}, or false to drop the term.")


def _takes_no_value(change: _Change) -> InputError:
    return InputError(f"{change.place} takes no value. Give true, or false to drop the term.")

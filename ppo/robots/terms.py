"""A task's named terms: its own, with the user's laid over them."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ppo.base import Array, InFile, InputError, did_you_mean, expanded, find_file

GROUPS = ("rewards", "observations", "critic_observations", "endings", "randomise")


class Term(NamedTuple):
    function: Callable[..., Any]
    value: Any
    """A reward's weight, an observation's noise, an ending's limit, or how much a randomisation varies."""


def terms(*pairs: tuple[Callable[..., Any], Any]) -> dict[str, Term]:
    return {function.__name__: Term(function, value) for function, value in pairs}


def overlaid(own: Mapping[str, Term], given: Mapping[str, Any], group: str) -> dict[str, Term]:
    result = dict(own)
    for key, entry in given.items():
        name, function, value = _parts(key, entry, place := f"ENV_KWARGS.{group}.{key}")
        if function is None and name not in own:
            hint = did_you_mean(name, list(own)) or f" It has: {', '.join(own)}."
            raise InputError(f'{place}: the task has no such term.{hint} Yours is written "file.py:function".')
        usual = own[name].value if name in own else {"rewards": 1.0, "endings": None, "randomise": None}.get(group, 0.0)
        if value is None or value is False or (group == "rewards" and value == 0):
            result.pop(name, None)
            continue
        value = usual if value is True else value
        if function is None or group not in ("endings", "randomise"):
            value = _like(usual, value, place, is_signed=group == "rewards")
        result[name] = Term(own[name].function if function is None else _loaded(function, place), value)
    return result


def located(given: Mapping[str, Any], beside: Path | None) -> dict[str, Any]:
    """The same, with the full path of each file that it names."""

    def whole(text: Any) -> Any:
        if not (isinstance(text, str) and (file := text.rpartition(":")[0]).lower().endswith(".py")):
            return {key: whole(one) for key, one in text.items()} if isinstance(text, Mapping) else text
        return f"{find_file(expanded(file), beside, 'ENV_KWARGS')}:{text.rpartition(':')[2]}"

    return {whole(key): whole(entry) for key, entry in given.items()}


def column(name: str, values: Any, rows: int, is_wide: bool = False) -> Array:
    """What a term returned, checked."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or array.shape[:1] != (rows,) or (array.ndim > 1 and not is_wide):
        found = f"an array of shape {array.shape}" if array.dtype.kind in "biuf" and array.ndim else repr(values)[:60]
        raise InputError(f'the term "{name}" returned {found}. Return one {"row" if is_wide else "number"} a robot.')
    return array.reshape(rows, -1) if is_wide else array


def _parts(key: str, entry: Any, place: str) -> tuple[str, Any, Any]:
    """The term's name, the function that the user gave if any, and its value: True for the usual one."""
    if isinstance(entry, Mapping):
        values = [value for name, value in entry.items() if name != "function"]
        if len(values) > 1 or set(entry) - {"function", "weight", "noise", "value"}:
            raise InputError(f"{place} takes `function`, and one of `weight`, `noise` and `value`.")
        function, value = entry.get("function"), values[0] if values else True
    else:
        is_function = callable(entry) or (isinstance(entry, str) and ":" in entry)
        function, value = (entry, True) if is_function else (None, entry)
    return (key.rpartition(":")[2], key, value) if ":" in key else (key, function, value)


def _like(usual: Any, value: Any, place: str, is_signed: bool) -> Any:
    is_range = isinstance(usual, tuple)
    try:
        numbers = tuple(map(float, value if is_range and isinstance(value, list | tuple) else [value] * (1 + is_range)))
    except (TypeError, ValueError):
        numbers = (math.nan,)
    is_allowed = is_signed or min(numbers, default=0) >= 0 or (is_range and usual[0] < 0)
    if len(numbers) != 1 + is_range or not (np.isfinite(numbers).all() and is_allowed and numbers[0] <= numbers[-1]):
        wanted = f"a range such as {list(usual)}" if is_range else "a number" if is_signed else "a number from 0 up"
        raise InputError(f"{place} is {str(value)[:60]}. Give {wanted}, or false to drop the term.")
    return numbers if is_range else numbers[0]


def _loaded(function: Any, place: str) -> Callable[..., Any]:
    if callable(function):
        return function
    home, _, name = str(function).rpartition(":")
    if not home:
        raise InputError(f'{place}: write the function as "file.py:{name}".')
    module = InFile(find_file(expanded(home), None, place) if home.lower().endswith(".py") else home, name).module()
    if not callable(found := getattr(module, name, None)):
        raise InputError(f'{place}: {home} has no function "{name}".{did_you_mean(name, dir(module))}')
    return found

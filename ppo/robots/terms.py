"""A task's named terms: its own, with the user's laid over them."""

import inspect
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
    bounds: tuple[float, float] = (0, math.inf)
    """Of the values that make sense. A reward's may be any."""


def terms(*rows: tuple[Any, ...]) -> dict[str, Term]:
    return {row[0].__name__: Term(*row) for row in rows}


def overlaid(own: Mapping[str, Term], given: Mapping[str, Any] | bool, group: str) -> dict[str, Term]:
    result = {} if given is False else dict(own)
    for key, entry in {} if isinstance(given, bool) else given.items():
        name, function, value = _parts(key, entry, place := f"ENV_KWARGS.{group}.{key}")
        if function is None and name not in own:
            hint = did_you_mean(name, list(own)) or f" It has: {', '.join(own)}."
            raise InputError(f'{place}: the task has no such term.{hint} Yours is written "file.py:function".')
        if name != key and name in result:
            raise InputError(f'{place}: there is a term "{name}" already. Write NAME: {{function: {key}}} to name it.')
        is_off = value == 0 and (group == "rewards" or (group == "randomise" and function is None))
        if value is None or value is False or is_off:
            result.pop(name, None)
            continue
        term = own.get(name) or Term(function, {"rewards": 1.0, "endings": None, "randomise": None}.get(group, 0.0))
        if value is not True and (function is None or group not in ("endings", "randomise")):
            value = _like(term, value, place, (-math.inf, math.inf) if group == "rewards" else term.bounds)
        result[name] = Term(_loaded(function or term.function, place), term.value if value is True else value)
        _check_arguments(result[name], group, place)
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
    return (key.rpartition(":")[2], key, True if value is None else value) if ":" in key else (key, function, value)


def _like(term: Term, value: Any, place: str, bounds: tuple[float, float]) -> Any:
    if term.value is None:
        raise InputError(f"{place} takes no value. Give true, or false to drop the term.")
    is_range, (least, most) = isinstance(term.value, tuple), bounds
    try:
        numbers = tuple(map(float, value if is_range and isinstance(value, list | tuple) else [value]))
    except (TypeError, ValueError):
        numbers = ()
    if len(numbers) != 1 + is_range or not (np.isfinite(numbers).all() and least <= numbers[0] <= numbers[-1] <= most):
        wanted = f"a range such as {list(term.value)}" if is_range else f"a number such as {term.value:g}"
        within = f", from {least:g} {f'to {most:g}' if most < math.inf else 'up'}" * (least > -math.inf)
        raise InputError(f"{place} is {str(value)[:60]}. Give {wanted}{within}, or false to drop the term.")
    return numbers if is_range else numbers[0]


def _check_arguments(term: Term, group: str, place: str) -> None:
    takes_value = group in ("endings", "randomise") and term.value is not None
    names = ["robots", *["rows"] * (group == "randomise"), *["value"] * takes_value]
    try:
        inspect.signature(term.function).bind(*names)
    except TypeError:
        raise InputError(f"{place}: its function must take ({', '.join(names)}).") from None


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

"""`CURRICULUM`: for each attribute of the environment, a constant, a `Schedule` or `Levels`."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ppo.config import values
from ppo.config.schedule import Schedule, scheduled

MAX_ATTRIBUTES, MAX_LEVELS = 64, 1000
_FORMS = "a schedule such as [0, 1], {levels: [...], score: X} or {levels: [...], success: P}"


@dataclass(frozen=True)
class Levels:
    """Exactly one of the two marks is set."""

    levels: list[Any]
    score: float | None = None
    success: float | None = None


Course = float | Schedule | Levels


@values.fitting(type=["object", "null"], additionalProperties={"type": ["number", "array", "object"]})
def courses(value: Any) -> dict[str, Course]:
    """attributes, each with a schedule or levels"""
    if value is not None and not (isinstance(value, Mapping) and len(value) <= MAX_ATTRIBUTES):
        raise ValueError(f"must give up to {MAX_ATTRIBUTES} attributes, each with {_FORMS}, not {values.shown(value)}")
    read = {}
    for name, how in (value or {}).items():
        if not str(name).isidentifier():
            raise ValueError(f"has {values.shown(name)}, which cannot be an attribute's name")
        try:
            read[name] = _course(how)
        except ValueError as error:
            raise ValueError(f"{name} {error}") from None
    return read


def last_value(course: Course) -> Any:
    return course.levels[-1] if isinstance(course, Levels) else course.end if isinstance(course, Schedule) else course


def _course(how: Any) -> Course:
    if isinstance(how, Levels):
        return how
    parts = {str(name).strip().lower(): part for name, part in how.items()} if isinstance(how, Mapping) else {}
    if not parts.keys() & {"levels", "score", "success"}:
        if isinstance(how, numbers.Integral) and not isinstance(how, bool):
            return int(how)
        try:
            return scheduled(values.number())(how)
        except ValueError as error:
            raise ValueError(f"{error}. For levels, write {{levels: [...], score: X}}") from None
    levels, marks = parts.pop("levels", None), {name: mark for name, mark in parts.items() if mark is not None}
    if len(parts) + 1 != len(how) or set(marks) not in ({"score"}, {"success"}):
        raise ValueError(f"must be {_FORMS}, not {values.shown(how)}")
    if not isinstance(levels, list | tuple) or not 0 < len(levels) <= MAX_LEVELS:
        raise ValueError(f"needs a list of 1 to {MAX_LEVELS:,} levels, not {values.shown(levels)}")
    if len({isinstance(level, str) for level in levels}) > 1:
        raise ValueError(f"mixes text with other levels in {values.shown(levels)}. Write numbers without quotes")
    ((name, mark),) = marks.items()
    try:
        mark = (values.number() if name == "score" else values.number(0, 1))(mark)
    except ValueError as error:
        raise ValueError(f"{name} {error}") from None
    return Levels(values.arguments({"levels": levels})["levels"], **{name: mark})

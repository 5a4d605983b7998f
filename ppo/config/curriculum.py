"""`CURRICULUM`: for each attribute of the environment, a constant, a `Schedule` or `Levels`."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, PlainSerializer, PlainValidator

from ppo.config.limits import Number, as_word, read
from ppo.config.schedule import Schedule, Scheduled
from ppo.config.spelling import shown
from ppo.config.values import AnyNumber, Fraction, arguments

MAX_ATTRIBUTES = 64
MAX_LEVELS = 1000

_FORMS = "a schedule such as [0, 1], {levels: [...], score: X} or {levels: [...], success: P}"
_PARTS_OF_LEVELS = {"levels", "score", "success"}


@dataclass(frozen=True)
class Levels:
    """Values that an attribute takes in turn, moving on when the policy passes a mark. Just one mark is set."""

    levels: list[Any]
    score: float | None = None
    """The mark as a mean score."""
    success: float | None = None
    """The mark as a share of episodes that succeed."""


Course = float | Schedule | Levels
"""How one attribute changes over a run."""


def last_value(course: Course) -> Any:
    """The value that an attribute has at the end of its course."""
    if isinstance(course, Levels):
        return course.levels[-1]
    if isinstance(course, Schedule):
        return course.end
    return course


def _courses(value: Any) -> dict[str, Course]:
    """The value of `CURRICULUM`, as a course for each attribute's name."""
    if value is None:
        return {}
    if not isinstance(value, Mapping) or len(value) > MAX_ATTRIBUTES:
        raise ValueError(f"must give up to {MAX_ATTRIBUTES} attributes, each with {_FORMS}, not {shown(value)}")
    courses = {}
    for name, given in value.items():
        if not str(name).isidentifier():
            raise ValueError(f"has {shown(name)}, which cannot be an attribute's name")
        try:
            courses[name] = _course(given)
        except ValueError as error:
            raise ValueError(f"{name} {error}") from None
    return courses


def _course(given: Any) -> Course:
    """One attribute's course, from any of its forms. A whole number stays an int, since it may be a count."""
    if isinstance(given, Levels):
        return given
    if isinstance(given, Mapping) and any(as_word(name) in _PARTS_OF_LEVELS for name in given):
        return _levels(given)
    if isinstance(given, numbers.Integral) and not isinstance(given, bool):
        return int(given)
    try:
        return Scheduled(Number()).read(given)
    except ValueError as error:
        raise ValueError(f"{error}. For levels, write {{levels: [...], score: X}}") from None


def _levels(given: Mapping[Any, Any]) -> Levels:
    """`{levels: [...], score: X}` or `{levels: [...], success: P}`, as `Levels`."""
    parts = {as_word(name): part for name, part in given.items()}
    has_repeats = len(parts) < len(given)
    marks = [name for name, part in parts.items() if name != "levels" and part is not None]
    if has_repeats or "levels" not in parts or marks not in (["score"], ["success"]):
        raise ValueError(f"must be {_FORMS}, not {shown(given)}")

    levels = parts["levels"]
    if not isinstance(levels, list | tuple) or not 1 <= len(levels) <= MAX_LEVELS:
        raise ValueError(f"needs a list of 1 to {MAX_LEVELS:,} levels, not {shown(levels)}")
    is_text = [isinstance(level, str) for level in levels]
    if any(is_text) and not all(is_text):
        raise ValueError(f"mixes text with other levels in {shown(levels)}. Write numbers without quotes")

    score = _mark(parts, "score", AnyNumber)
    success = _mark(parts, "success", Fraction)
    # `arguments` refuses what JSON cannot hold, and gives the rest as run_config.json would give it back.
    recordable_levels = arguments({"levels": levels})["levels"]
    return Levels(recordable_levels, score=score, success=success)


def _mark(parts: Mapping[str, Any], name: str, number_type: Any) -> float | None:
    """The part of this name, read as a `number_type`, or None if it is not given."""
    if parts.get(name) is None:
        return None
    try:
        return read(number_type, parts[name])
    except ValueError as error:
        raise ValueError(f"{name} {error}") from None


Curriculum = Annotated[
    dict[str, Course],
    PlainValidator(_courses, json_schema_input_type=dict[str, float | list[Any] | dict[str, Any]] | None),
    PlainSerializer(dict, return_type=Any),  # The one that comes with a plain validator warns of a `Schedule`.
    Field(title="attributes, each with a schedule or levels"),
]

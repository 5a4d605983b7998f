"""Limits on a value, to put in an `Annotated` type, such as `Annotated[int, Whole(ge=1, le=256)]`.

pydantic checks the limits and writes their JSON Schema. The classes here first read the value as people type it, such
as `"1e-4"` or `"ReLU"`, and put pydantic's refusal in our own words. A refusal is a `ValueError` whose text is a clause
to follow the key's name: "must be 1 or more, not 0".

pydantic calls a class's `__get_pydantic_core_schema__` to learn how to validate the type that it annotates.
"""

import math
import numbers
import re
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    GetCoreSchemaHandler,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic_core import CoreSchema

from ppo.config.spelling import SpelledNumber, shown, spelling

MAX_WHOLE = 10**15
"""The upper limit of a whole number that has none of its own. It is read as a float, which is exact up to here."""

_NUMBER_WITH_COMMA = re.compile(r"\s*-?[\d.]+,[\d.,eE-]+\s*")
"""Matches `0,9` and `1,000`. The comma is a decimal mark in some countries, and separates thousands in others."""
_THOUSANDS_WITH_DOT = re.compile(r"[1-9]\d{0,2}\.\d{3}")
"""Matches `100.000`, which is a hundred in some countries and a hundred thousand in others."""


def read(value_type: Any, value: Any) -> Any:
    """The value, cleaned and checked as an `Annotated` type says. Raises `ValueError` with a clause if it is bad."""
    try:
        return _adapter(value_type).validate_python(value)
    except ValidationError as error:
        raise ValueError(first_clause(error)) from None


@cache
def _adapter(value_type: Any) -> TypeAdapter[Any]:
    """pydantic's validator for one type. It is built at its first use, so that a command starts sooner."""
    return TypeAdapter(value_type)


def first_clause(error: ValidationError) -> str:
    """The clause with which one of our validators refused the first bad value."""
    fault = error.errors()[0]
    # This is where pydantic keeps the `ValueError` that a validator raised.
    return str(fault["ctx"]["error"])


def refused_as(clause: str) -> WrapValidator:
    """Metadata that words pydantic's own refusals, such as that of a list that is too long, as `clause`.

    It goes after the limits that it speaks for. A refusal that is in our words already, such as that of one item of
    the list, passes unchanged.
    """

    def validate(value: Any, check: ValidatorFunctionWrapHandler) -> Any:
        try:
            return check(value)
        except ValidationError as error:
            first_fault = error.errors()[0]
            is_in_our_words = first_fault["type"] == "value_error"
            if is_in_our_words:
                raise
            raise ValueError(f"{clause}, not {shown(value)}") from None

    return WrapValidator(validate)


@dataclass(frozen=True, kw_only=True)
class Number:
    """A finite `float`, which may be given as text. The limits have the names of pydantic's `Field`."""

    gt: float | None = None
    ge: float | None = None
    le: float | None = None

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        limits = Field(gt=self.gt, ge=self.ge, le=self.le)
        return handler.generate_schema(Annotated[float, limits, BeforeValidator(_as_float), refused_as(self._clause())])

    def _clause(self) -> str:
        """The refusal of a number outside the limits, such as "must be above 0". `gt` is never used with `le`."""
        if self.gt is not None:
            return f"must be above {self.gt:,}"
        if self.ge is None:
            return "must be a number"
        if self.le is None:
            return f"must be {self.ge:,} or more"
        return f"must lie between {self.ge:,} and {self.le:,}"


@dataclass(frozen=True, kw_only=True)
class Whole:
    """An `int`, which may be given as text or as a float, such as `2e6`. Both limits are allowed values."""

    ge: int
    le: int = MAX_WHOLE

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        limits = Field(ge=self.ge, le=self.le)
        return handler.generate_schema(Annotated[int, limits, WrapValidator(self._validate)])

    def _validate(self, value: Any, check_limits: ValidatorFunctionWrapHandler) -> int:
        """The value as an `int`. A refusal names the limit that it is beyond."""
        number = _as_int(value)
        try:
            return check_limits(number)
        except ValidationError:
            limit = f"{self.ge:,} or more" if number < self.ge else f"at most {self.le:,}"
            raise ValueError(f"must be {limit}, not {shown(value)}") from None


class OneOf:
    """One of some words, which may be given in any letter case."""

    def __init__(self, *words: str) -> None:
        self.words = words

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        choices: Any = Literal[self.words]
        clause = f"must be one of {', '.join(self.words)}"
        return handler.generate_schema(Annotated[choices, BeforeValidator(as_word), refused_as(clause)])


def as_word(value: Any) -> str:
    """The value as text in lower case, without spaces around it."""
    return str(value).strip().lower()


def _as_float(value: Any) -> float:
    """A number, or the text of one, as a finite float. `true` is not a number."""
    if isinstance(value, str) and _NUMBER_WITH_COMMA.fullmatch(value):
        raise ValueError(
            f"is {shown(value)}, and a comma in a number is ambiguous. Write a decimal point and no thousands separator"
        )
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
        raise ValueError(f"must be a number, not {shown(value)}")
    try:
        number = float(value)
    except (ValueError, OverflowError):
        raise ValueError(f"must be a number, not {shown(value)}") from None
    if not math.isfinite(number):
        raise ValueError(f"must be a finite number, not {shown(value)}")
    return number


def _as_int(value: Any) -> int:
    """A number with no fraction, or the text of one, as an int."""
    if isinstance(value, str | SpelledNumber) and _THOUSANDS_WITH_DOT.fullmatch(spelling(value).strip()):
        raise ValueError(f"is {shown(value)}, which is ambiguous. Write it with no separator")
    number = _as_float(value)
    if not number.is_integer():
        raise ValueError(f"must be a whole number, not {shown(value)}")
    return int(number)

"""How a value was spelled in a params file, and how an error shows it."""

import json
from typing import Any

MAX_SHOWN_LENGTH = 60
"""The most characters of a value that an error repeats."""


class SpelledNumber:
    """A number that remembers its spelling: `100.000` may not be 100, and a run named `007` is not 7."""

    text: str


class _SpelledInt(int, SpelledNumber):
    """An `int` with its spelling."""


class _SpelledFloat(float, SpelledNumber):
    """A `float` with its spelling."""


def with_spelling(value: Any, text: str) -> Any:
    """A number that remembers that it was read from `text`. Any other value is returned as it is."""
    number: SpelledNumber
    if type(value) is int:
        number = _SpelledInt(value)
    elif type(value) is float:
        number = _SpelledFloat(value)
    else:
        return value
    number.text = text
    return number


def spelled_float(text: str) -> float:
    """The float that `text` spells, which remembers that text."""
    return with_spelling(float(text), text)


def spelling(value: Any) -> str:
    """The value as text. A number from a params file is spelled as it was there."""
    if isinstance(value, SpelledNumber):
        return value.text
    return str(value)


def shown(value: Any) -> str:
    """The value as an error shows it: as JSON, and cut short if it is long."""
    text = value.text if isinstance(value, SpelledNumber) else json.dumps(value, default=str, ensure_ascii=False)
    text = text.encode(errors="backslashreplace").decode()  # An argument may have bytes that are not UTF-8.
    if len(text) <= MAX_SHOWN_LENGTH:
        return text
    return text[: MAX_SHOWN_LENGTH - len("...")] + "..."

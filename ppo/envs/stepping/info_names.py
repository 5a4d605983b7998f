"""Name the numbers in an `info`, whose keys may be nested, and may be any value at all.

A number has two names. Its flat name, such as `reward/fuel`, is short, but other keys may have the same. Its spelled
name, such as `info['reward']['fuel']`, is its alone. Its label is one text from which both can be read.
"""

import re
import zlib
from collections.abc import Sequence

import numpy as np

from ppo.spaces import name_of

MAX_NAME_LENGTH = 200
"""A longer name is cut to this many characters."""
_SEPARATOR = "\N{NO-BREAK SPACE}"
"""Stands between a label's flat name and its spelled name, which is in brackets. No flat name holds it."""
_SEMICOLON_BEFORE_FORMULA = re.compile(r";(?=[\s\"]*[=+@-])")


def label_of(keys: Sequence[object]) -> str:
    """A text that only these nested keys have, in any process: the flat name if that shows them, or else both names."""
    joined = "/".join(f"{key}" for key in keys)
    name = _cleaned(joined)
    are_plain_keys = all(isinstance(key, str) and "/" not in key for key in keys)
    if are_plain_keys and name == joined:
        return name
    return f"{name}{_SEPARATOR}({_spelled(keys)})"


def flat_name(label: str) -> str:
    """The name that a number is usually logged under, such as `reward/fuel`. Other keys may have the same."""
    return label.partition(_SEPARATOR)[0]


def spelled_name(label: str) -> str:
    """The name that tells a number from every other, such as `info['reward']['fuel']`."""
    name, _, in_brackets = label.partition(_SEPARATOR)
    if in_brackets:
        return in_brackets[1:-1]
    return _spelled(name.split("/"))


def is_named(name: str, wanted: str) -> bool:
    """Whether a flat name is the `wanted` one, or is nested under it, as `reward/fuel` is under `reward`."""
    return name == wanted or name.startswith(wanted.rstrip("/") + "/")


def _spelled(keys: Sequence[object]) -> str:
    """Nested keys as Python would index `info` with them. A checksum stands for whatever has to be cut or cleaned."""
    plain_keys = tuple(key.item() if isinstance(key, np.generic) else key for key in keys)
    whole = name_of("info", plain_keys)  # type: ignore[arg-type]
    cleaned = _cleaned(whole)
    if cleaned == whole:
        return whole
    checksum = zlib.crc32(ascii(whole).encode())
    return f"{cleaned} {checksum:08x}"


def _cleaned(name: str) -> str:
    """A name made fit for a CSV header: short, on one line, and with no formula where a spreadsheet splits at ";"."""
    printable = "".join(letter if letter.isprintable() else " " for letter in name[:MAX_NAME_LENGTH])
    return _SEMICOLON_BEFORE_FORMULA.sub(";'", printable)

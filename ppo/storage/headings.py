"""A column's name as the heading of a CSV file, in which a spreadsheet must not take it for a formula."""

import re

_FORMULA_START = re.compile(r"\s*[=+@-]")
_NEEDS_QUOTES = re.compile(r'[,;"|]')
"""A quote, or a character that a reader may take for the delimiter."""


def as_heading(name: str) -> str:
    """Escape a column's name for a header line. A spreadsheet reads whatever follows an apostrophe as text."""
    heading = name
    if _FORMULA_START.match(name) or name.startswith("'"):
        heading = "'" + name
    if _NEEDS_QUOTES.search(heading):
        with_doubled_quotes = heading.replace('"', '""')
        heading = f'"{with_doubled_quotes}"'
    return heading


def as_name(heading: str) -> str:
    """The column's name in a heading, whose quotes a CSV reader has already taken off."""
    return heading.removeprefix("'")

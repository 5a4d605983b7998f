"""A column's name as the heading of a CSV file, in which a spreadsheet must not take it for a formula."""

import re


def as_heading(name: str) -> str:
    """A spreadsheet reads what follows an apostrophe as text."""
    name = "'" * bool(re.match(r"\s*[=+@-]|'", name)) + name
    return '"' + name.replace('"', '""') + '"' if re.search(r'[,;"|]', name) else name


def as_name(cell: str) -> str:
    """From a heading, once a CSV reader has taken off its quotes."""
    return cell.removeprefix("'")

"""Read a CSV log's columns, as training wrote it or as a spreadsheet saved it again."""

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ppo.base import Array, InputError
from ppo.storage.headings import as_name

MAX_GIB = 1
"""The largest log that is read. It is read into memory whole."""
_DELIMITERS = ",;\t|"
_LINES_SEARCHED = 10
"""How far down the header may be. A title or "sep=;" may come first."""


class _Header(NamedTuple):
    """The line of a CSV file that names its columns."""

    line_number: int
    """Counted from 1, as in an editor."""
    delimiter: str
    headings: list[str]


def read_log(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, Array]:
    """Read the named columns, each as floats [rows]. An `optional` one that the log lacks is left out.

    An empty cell is NaN, and a last row that is still being written is left out.
    """
    return _parse(_read_bytes(path), path, required, optional)


def read_whole_log(path: Path) -> dict[str, Array]:
    """Read `steps`, and every other column under the name that it has in the file."""
    return parse_whole_log(_read_bytes(path), path)


def parse_whole_log(content: bytes, path: Path) -> dict[str, Array]:
    """Parse `steps` and every other column from a log's content. `path` is for messages."""
    return _parse(content, path, required=["steps"], optional=[], with_all_others=True)


def _read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_GIB * 2**30:
        raise InputError(f"{path} is over {MAX_GIB} GiB, too large for a log.")
    return path.read_bytes()


def _parse(
    content: bytes, path: Path, required: Sequence[str], optional: Sequence[str], with_all_others: bool = False
) -> dict[str, Array]:
    """Parse columns from a log's content, each as floats [rows]. Any fault is an `InputError` that names `path`.

    `with_all_others` adds every column that is neither `required` nor `optional`, under its own name.
    """
    try:
        text = content.decode(json.detect_encoding(content))  # UTF-8, -16 or -32.
        lines = text.splitlines()
        header = _find_header(lines, required)

        indices = _column_indices(header.headings, [*required, *optional])
        if with_all_others:  # A task's own names may differ only in their letter case, so these are not compared.
            indices |= _other_column_indices(header.headings, taken=list(indices.values()))
        else:
            _refuse_repeats(header.headings)

        rows = _split_rows(lines, header, is_last_line_ended=text.endswith(("\n", "\r")))
        # Where the delimiter is not a comma, a comma in a cell can only be a decimal comma.
        has_decimal_commas = header.delimiter != "," and any("," in line for line in lines[header.line_number :])
        columns = {}
        for name, index in indices.items():
            numbers = [_number(row[index], line_number, has_decimal_commas) for line_number, row in rows.items()]
            columns[name] = np.array(numbers)
        return columns
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not Unicode text. Save it as CSV in UTF-8.") from None
    except (ValueError, csv.Error) as error:
        advice = "Save it as plain CSV, with decimal points and unformatted numbers."
        raise InputError(f"{path}: {error}. {advice}") from None


def _find_header(lines: Sequence[str], required: Sequence[str]) -> _Header:
    """Find the first line that, split at some delimiter, has all the `required` headings."""
    wanted = {_normalised(name) for name in required}
    for line_number, line in enumerate(lines[:_LINES_SEARCHED], start=1):
        outside_quotes = re.sub(r'"[^"]*"', "", line)
        commonest_first = sorted(_DELIMITERS, key=outside_quotes.count, reverse=True)
        for delimiter in commonest_first:
            headings = next(csv.reader([line], delimiter=delimiter), [])
            if wanted.issubset(_normalised(heading) for heading in headings):
                return _Header(line_number, delimiter, headings)
    names = " or ".join(repr(name) for name in required)
    raise ValueError(f"has no heading {names}")


def _column_indices(headings: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """The index of each named column, however its heading is spelled. A name with no column is left out."""
    normalised = [_normalised(heading) for heading in headings]
    return {name: normalised.index(_normalised(name)) for name in names if _normalised(name) in normalised}


def _other_column_indices(headings: Sequence[str], taken: Sequence[int]) -> dict[str, int]:
    """The index of each column that has a name and is not `taken`. The first only numbers the rows, and is left out."""
    indices = {}
    for index, heading in enumerate(headings):
        if index > 0 and heading and index not in taken:
            indices[as_name(heading)] = index
    return indices


def _refuse_repeats(headings: Sequence[str]) -> None:
    """Raise `ValueError` if two headings are spellings of one name."""
    names = [_normalised(heading) for heading in headings]
    for name in names:
        if name and names.count(name) > 1:
            raise ValueError(f'has two columns "{name}"')


def _split_rows(lines: Sequence[str], header: _Header, is_last_line_ended: bool) -> dict[int, list[str]]:
    """The cells of each row under the header, by line number. Raises `ValueError` if a row does not fit the header.

    Blank rows are left out, and so is a short last row with no line ending, which is still being written.
    """
    width = len(header.headings)
    reader = csv.reader(lines[header.line_number :], delimiter=header.delimiter)
    rows = {}
    for line_number, row in enumerate(reader, start=header.line_number + 1):
        if _is_blank(row):
            continue
        is_short = len(row) < width
        if is_short and line_number == len(lines) and not is_last_line_ended:
            continue
        if is_short or not _is_blank(row[width:]):
            raise ValueError(f"line {line_number} has {len(row)} cells under {width} headings")
        rows[line_number] = row
    return rows


def _is_blank(cells: Sequence[str]) -> bool:
    return not any(cell.strip() for cell in cells)


def _normalised(heading: str) -> str:
    """A heading in lower case, with one space between its words, so that "Actor_Loss" matches "actor loss"."""
    return re.sub(r"[\s_-]+", " ", heading.lower()).strip()


def _number(cell: str, line_number: int, has_decimal_commas: bool) -> float:
    """The number in a cell, or NaN if the cell is empty."""
    if not cell.strip():
        return np.nan
    if has_decimal_commas and "." in cell:
        raise ValueError(f'line {line_number}: "{cell}" is ambiguous in a file with commas in its numbers')
    with_decimal_point = cell.replace(",", ".") if has_decimal_commas else cell
    try:
        return float(with_decimal_point)
    except ValueError:
        raise ValueError(f'line {line_number}: "{cell}" is not a number') from None

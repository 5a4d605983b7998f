"""Read a CSV log's columns, as training wrote it or as a spreadsheet saved it again."""

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ppo.base import Array, InputError
from ppo.storage.headings import as_name

MAX_BYTES = 2**30


def read_log(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, Array]:
    """Those columns by name. An empty cell is NaN, and a last row still being written is left out."""
    return parse_log(_content(path), path, required, optional)


def read_whole_log(path: Path) -> dict[str, Array]:
    """`steps`, and every other column under the name that it has in the file."""
    return parse_log(_content(path), path, ["steps"], None)


def _content(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 2**30} GiB, too large for a log.")
    return path.read_bytes()


def parse_log(raw: bytes, path: Path, required: Sequence[str], optional: Sequence[str] | None = ()) -> dict[str, Array]:
    """With None for `optional`, it reads all the columns. Users' names may then differ only in their letter case."""
    try:
        text = raw.decode(json.detect_encoding(raw))
        lines = text.splitlines()
        first, delimiter, header = _find_header(lines, required)
        folded = list(map(_folded, header))
        places = {
            name: folded.index(_folded(name)) for name in (*required, *(optional or ())) if _folded(name) in folded
        }
        if optional is None:
            places |= {as_name(name): at for at, name in enumerate(header) if at and name and at not in places.values()}
        elif twice := [name for name in folded if name and folded.count(name) > 1]:
            raise ValueError(f'has two columns "{twice[0]}"')
        rows = {
            number: row
            for number, row in enumerate(csv.reader(lines[first + 1 :], delimiter=delimiter), first + 2)
            if any(cell.strip() for cell in row)
        }
        if not text.endswith(("\n", "\r")) and len(rows.get(len(lines), header)) < len(header):
            del rows[len(lines)]
        for number, row in rows.items():
            if len(row) < len(header) or any(cell.strip() for cell in row[len(header) :]):
                raise ValueError(f"line {number} has {len(row)} cells under {len(header)} headings")
        # Where the delimiter is not a comma, a comma in a cell can only be a decimal comma.
        decimal_comma = delimiter != "," and any("," in line for line in lines[first + 1 :])
        return {
            name: np.array([_number(row[at], number, decimal_comma) for number, row in rows.items()])
            for name, at in places.items()
        }
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not Unicode text. Save it as CSV in UTF-8.") from None
    except (ValueError, csv.Error) as error:
        raise InputError(
            f"{path}: {error}. Save it as plain CSV, with decimal points and unformatted numbers."
        ) from None


def _find_header(lines: Sequence[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:10]):  # A title or "sep=;" may come first.
        for delimiter in sorted(",;\t|", key=re.sub(r'"[^"]*"', "", line).count, reverse=True):
            header = next(csv.reader([line], delimiter=delimiter), [])
            if set(map(_folded, required)) <= set(map(_folded, header)):
                return index, delimiter, header
    raise ValueError(f"has no heading {' or '.join(map(repr, required))}")


def _folded(heading: str) -> str:
    return re.sub(r"[\s_-]+", " ", heading.lower()).strip()


def _number(cell: str, line: int, decimal_comma: bool) -> float:
    if decimal_comma and "." in cell:
        raise ValueError(f'line {line}: "{cell}" is ambiguous in a file with commas in its numbers')
    try:
        return float(cell.replace(",", ".") if decimal_comma else cell) if cell.strip() else np.nan
    except ValueError:
        raise ValueError(f'line {line}: "{cell}" is not a number') from None

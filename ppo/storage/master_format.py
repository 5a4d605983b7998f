"""The text of a log's master copy: CSV that only ever grows, with a new header line whenever it gains a column.

The first column numbers the rows and has no heading. So a line is a header if it starts with a comma:

    ,x
    0,0.125
    ,x,y
    1,1,7

The public file is the plain CSV that users see, and may edit. It is written from the master copy.
"""

import csv
import re
from collections.abc import Iterable

from ppo.storage.headings import as_heading, as_name

Cell = float | int | None
"""One number in a log. None leaves the cell empty."""

_HEADER_LINE = re.compile(rb"^,.*", re.MULTILINE)


def header_line(columns: Iterable[str]) -> bytes:
    """The line that names these columns."""
    headings = [as_heading(name) for name in columns]
    return _line(["", *headings])


def row_line(index: int, cells: Iterable[Cell]) -> bytes:
    """The line of the row with this index."""
    texts = ["" if cell is None else str(cell) for cell in cells]
    return _line([str(index), *texts])


def columns_of(master: bytes) -> list[str]:
    """The names of a master copy's columns, from its last header."""
    last_header = _HEADER_LINE.findall(master)[-1]
    cells = next(csv.reader([last_header.decode(errors="replace")]))
    return [as_name(heading) for heading in cells[1:]]


def as_plain_csv(master: bytes) -> bytes:
    """A master copy with only its last header, at the top, and with empty cells added to its earlier rows."""
    headers = _HEADER_LINE.findall(master)
    if len(headers) < 2:
        return master
    commas_in_a_row = len(columns_of(master))
    lines = [headers[-1]]
    for line in master.splitlines():
        if not line.startswith(b","):
            missing_cells = commas_in_a_row - line.count(b",")
            lines.append(line + b"," * missing_cells)
    return b"\n".join(lines) + b"\n"


def came_from(public: bytes, master: bytes) -> bool:
    """Whether `public` is the master copy's plain CSV as it stood at some time, and so holds no edits."""
    if as_plain_csv(master).startswith(public):
        return True
    later_headers = list(_HEADER_LINE.finditer(master))[1:]
    for header in later_headers:
        before_new_column = master[: header.start()]
        if as_plain_csv(before_new_column).startswith(public):
            return True
    return False


def _line(texts: Iterable[str]) -> bytes:
    return (",".join(texts) + "\n").encode()

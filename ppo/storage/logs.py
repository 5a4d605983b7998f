"""A CSV log that training appends to, and that users may open, edit or save again meanwhile.

Each row goes to a master copy under checkpoints/, and from there to the file that users see. So
whatever happens to that file, it can be written again, and a resume never has to trust it.

The master copy only ever grows, so a checkpoint can mark a place in it by its length. When a log gains a column, the
master gets a second header line. The users' file is then written again with one header, and empty cells in old rows.
"""

import csv
import itertools
import re
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO

from ppo.base import Snapshot
from ppo.storage.atomic import sync, write_whole
from ppo.storage.headings import as_heading, as_name

Cell = float | int | None

_HEADER = re.compile(rb"^,.*", re.MULTILINE)


class Log:
    def __init__(self, run: Path, name: str, columns: Sequence[str], notify: Callable[[str], None]) -> None:
        self._name = name
        self.move_to(run)
        self._held: IO[bytes] | None = None
        """The master, kept open so that it can still be read after its folder has been removed."""
        self._columns, self._notify, self._header = list(columns), notify, _header(columns)
        self._size = self._crc = 0
        self._as_left: tuple[int, int, int] | None = None
        self._is_locked = False

    def move_to(self, run: Path) -> None:
        self.public, self.master = run / self._name, run / "checkpoints" / f"{self._name}.master"

    def close(self) -> None:
        if self._held:
            self._held.close()
        self._held = None

    def append(self, first_index: int, rows: Sequence[Mapping[str, Cell]]) -> None:
        """A name that the log does not have yet becomes its last column."""
        text = b""
        if new := [name for row in rows[:1] for name in row if name not in self._columns]:
            self._columns += new
            text, self._as_left = _header(self._columns), None
        text += b"".join(_line([index, *map(row.get, self._columns)]) for index, row in enumerate(rows, first_index))
        if text:
            _append(self.master, text)
            self._size, self._crc = self._size + len(text), zlib.crc32(text, self._crc)
            self._publish(text)

    def sync(self) -> None:
        sync(self.master)
        if self._is_locked:
            self._publish(b"")

    def snapshot(self) -> Snapshot:
        return {"bytes": self._size, "crc32": self._crc}

    def restore(self, snapshot: Snapshot | None) -> None:
        """Cut the log back to this position, or to its header."""
        master, public = self._held.read() if self._held else _content(self.master), _content(self.public)
        self.close()
        text = self._header
        if snapshot is not None:
            intact = (copy for copy in (master, public) if zlib.crc32(copy[: snapshot["bytes"]]) == snapshot["crc32"])
            if (text := next(intact, b"")[: snapshot["bytes"]]) == b"":
                self._notify(f"Warning: {self.master} is damaged, so {self.public.name} starts again from here.")
                self._keep_aside(public, "earlier")
                text, public = self._header, b""
        is_ours = _came_from(public, master) or (public.startswith(text) and not master.startswith(text))
        if not is_ours:
            self._keep_aside(public, "edited")
        self._columns = _names(_HEADER.findall(text)[-1])
        self._size, self._crc, self._as_left = len(text), zlib.crc32(text), None
        self._publish(text, is_whole=True)  # First: after a kill, rows that the master lacks would pass for an edit.
        write_whole(self.master, text)
        self._held = self.master.open("rb")

    def _publish(self, text: bytes, is_whole: bool = False) -> None:
        try:
            if not self._is_locked and self._as_left and self._as_left == _signature(self.public):
                _append(self.public, text)
            else:
                master = text if is_whole else self.master.read_bytes()
                if not is_whole and not _came_from(public := _content(self.public), master):
                    self._keep_aside(public, "edited")
                write_whole(self.public, as_table(master))
            self._as_left, self._is_locked = _signature(self.public), False
        except PermissionError:  # As when a spreadsheet on Windows has it open.
            if not self._is_locked:
                self._notify(f"{self.public} is locked by another program. It will catch up once it is free.")
            self._is_locked = True

    def _keep_aside(self, content: bytes, label: str) -> None:
        for number in itertools.count(1) if content else ():
            path = self.public.with_suffix(f".{label}-{number}.csv")
            if not path.exists():
                write_whole(path, content)
                self._notify(f"{self.public.name} is not as training left it. That version is kept as {path}.")
            if path.read_bytes() == content:
                return


def as_table(master: bytes) -> bytes:
    """A master copy as plain CSV."""
    if len(headers := _HEADER.findall(master)) < 2:
        return master
    rows, width = (line for line in master.splitlines() if not line.startswith(b",")), len(_names(headers[-1]))
    return headers[-1] + b"\n" + b"".join(row + b"," * (width - row.count(b",")) + b"\n" for row in rows)


def _came_from(public: bytes, master: bytes) -> bool:
    """Whether the users' file is the master as it stood at some time, and so holds no edits."""
    ends = [header.start() for header in _HEADER.finditer(master)]
    return any(as_table(master[:end]).startswith(public) for end in (len(master), *ends[1:]))


def _header(names: Iterable[str]) -> bytes:
    return _line(["", *map(as_heading, names)])


def _names(header: bytes) -> list[str]:
    return list(map(as_name, next(csv.reader([header.decode(errors="replace")]))[1:]))


def _line(cells: Iterable[Cell | str]) -> bytes:
    return (",".join("" if cell is None else str(cell) for cell in cells) + "\n").encode()


def _append(path: Path, text: bytes) -> None:
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            while text:
                text = text[file.write(text) :]
        except OSError as error:
            file.truncate(size)  # Leave no half row on a full disk.
            error.filename = str(path)
            raise


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _signature(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns

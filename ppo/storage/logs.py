"""A CSV log that training appends to, and that users may open, edit or save again meanwhile.

Each row goes to a master copy under checkpoints/, and from there to the public file, which users see. So
whatever happens to the public file, it can be written again, and a resume never has to trust it.

The master copy only ever grows, so a checkpoint can mark a position in it by its length. When a log gains a column, the
master gets a second header line. The public file is then written again with one header, and empty cells in old rows.
"""

import itertools
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from ppo.base import Snapshot
from ppo.storage.atomic import sync, write_whole
from ppo.storage.master_format import Cell, as_plain_csv, came_from, columns_of, header_line, row_line


class _Fingerprint(NamedTuple):
    """Enough of a file's status to tell, without reading it, that someone else has written it."""

    inode: int
    size: int
    modified_ns: int


class Log:
    """One log's master copy and public file. Call `restore` before the first `append`."""

    def __init__(self, run: Path, name: str, columns: Sequence[str], notify: Callable[[str], None]) -> None:
        """`name` is the public file's name in the folder `run`. `notify` shows a line to the user."""
        self._name = name
        self._notify = notify
        self._columns = list(columns)
        self._first_header = header_line(columns)
        self.move_to(run)

        self._open_master: IO[bytes] | None = None
        """The master copy, kept open so that it can still be read after its folder has been removed."""
        self._master_size = 0
        self._master_crc = 0
        self._public_as_left: _Fingerprint | None = None
        """The public file after our last write, or None if it must be written whole."""
        self._is_public_locked = False

    def move_to(self, run: Path) -> None:
        """Use the files in this run's folder from now on. Nothing is moved on disk."""
        self.public = run / self._name
        self.master = run / "checkpoints" / f"{self._name}.master"

    def close(self) -> None:
        """Let go of the master copy."""
        if self._open_master:
            self._open_master.close()
        self._open_master = None

    def append(self, first_index: int, rows: Sequence[Mapping[str, Cell]]) -> None:
        """Add rows, numbered from `first_index`. A name in the first that the log lacks becomes its last column."""
        if not rows:
            return
        lines = []
        new_columns = [name for name in rows[0] if name not in self._columns]
        if new_columns:
            self._columns += new_columns
            lines.append(header_line(self._columns))
            self._public_as_left = None
        for index, row in enumerate(rows, start=first_index):
            lines.append(row_line(index, [row.get(name) for name in self._columns]))
        text = b"".join(lines)

        _append_whole(self.master, text)
        self._master_size += len(text)
        self._master_crc = zlib.crc32(text, self._master_crc)
        self._publish(text)

    def sync(self) -> None:
        """Wait until the master copy has reached the disk, and let a public file that was locked catch up."""
        sync(self.master)
        if self._is_public_locked:
            self._publish(b"")

    def snapshot(self) -> Snapshot:
        """The log's position: the length of its master copy, and that copy's checksum."""
        return {"bytes": self._master_size, "crc32": self._master_crc}

    def restore(self, snapshot: Snapshot | None) -> None:
        """Cut both files back to the position that `snapshot()` gave or, given None, to the header.

        Either file can restore the other. A public file with content of its own is first kept under another name.
        """
        master = self._open_master.read() if self._open_master else _content_if_any(self.master)
        public = _content_if_any(self.public)
        self.close()

        restored = self._first_header if snapshot is None else _intact_start([master, public], snapshot)
        if restored:
            # If the master is the damaged one, the public file differs from it without having been edited.
            is_only_intact_copy = public.startswith(restored) and not master.startswith(restored)
            if not came_from(public, master) and not is_only_intact_copy:
                self._keep_aside(public, label="edited")
        else:  # Neither file has the right checksum.
            self._notify(f"Warning: {self.master} is damaged, so {self.public.name} starts again from here.")
            self._keep_aside(public, label="earlier")
            restored = self._first_header
        self._start_from(restored)

    def _start_from(self, master: bytes) -> None:
        """Write both files anew, from this content of the master copy."""
        self._columns = columns_of(master)
        self._master_size = len(master)
        self._master_crc = zlib.crc32(master)
        self._public_as_left = None
        # The public file goes first. After a kill between the two, rows that the master lacked would pass for an edit.
        with self._writing_public():
            write_whole(self.public, as_plain_csv(master))
        write_whole(self.master, master)
        self._open_master = self.master.open("rb")

    def _publish(self, new_text: bytes) -> None:
        """Bring the public file up to date with the master copy, which has just gained `new_text`."""
        with self._writing_public():
            if self._can_append_to_public():
                _append_whole(self.public, new_text)
            else:
                master = self.master.read_bytes()
                public = _content_if_any(self.public)
                if not came_from(public, master):
                    self._keep_aside(public, label="edited")
                write_whole(self.public, as_plain_csv(master))

    def _can_append_to_public(self) -> bool:
        """Whether the public file has missed no rows, and nobody else has written it."""
        if self._is_public_locked or self._public_as_left is None:
            return False
        return self._public_as_left == _fingerprint(self.public)

    @contextmanager
    def _writing_public(self) -> Iterator[None]:
        """Remember how the block leaves the public file. If the file is locked, tell the user once, and go on."""
        try:
            yield
            self._public_as_left = _fingerprint(self.public)
            self._is_public_locked = False
        except PermissionError:  # As when a spreadsheet on Windows has it open.
            if not self._is_public_locked:
                self._notify(f"{self.public} is locked by another program. It will catch up once it is free.")
            self._is_public_locked = True

    def _keep_aside(self, content: bytes, label: str) -> None:
        """Save the public file's content as `NAME.label-N.csv`, unless it is empty or such a file has it already."""
        if not content:
            return
        for number in itertools.count(1):
            path = self.public.with_suffix(f".{label}-{number}.csv")
            if not path.exists():
                write_whole(path, content)
                self._notify(f"{self.public.name} is not as training left it. That version is kept as {path}.")
                return
            if path.read_bytes() == content:
                return


def _intact_start(copies: Sequence[bytes], position: Snapshot) -> bytes | None:
    """A log's text up to a position, from the first of its copies that has that position's checksum."""
    for copy in copies:
        start = copy[: position["bytes"]]
        if zlib.crc32(start) == position["crc32"]:
            return start
    return None


def _append_whole(path: Path, text: bytes) -> None:
    """Append all of the text to a file, or none of it, so that a full disk leaves no half row."""
    with path.open("ab", buffering=0) as file:
        size_before = file.tell()
        unwritten = text
        try:
            while unwritten:
                bytes_written = file.write(unwritten)
                unwritten = unwritten[bytes_written:]
        except OSError as error:
            file.truncate(size_before)
            error.filename = str(path)
            raise


def _content_if_any(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _fingerprint(path: Path) -> _Fingerprint | None:
    """A file's fingerprint, or None if the file is gone."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return _Fingerprint(inode=status.st_ino, size=status.st_size, modified_ns=status.st_mtime_ns)

"""A CSV log that training appends to, and that users may open, edit or save again meanwhile.

Each row goes to a master copy under checkpoints/, and from there to the file that users see. So
whatever happens to that file, it can be written again, and a resume never has to trust it.
"""

import itertools
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ppo.arrays import State
from ppo.storage.atomic import sync, write_whole

Cell = float | int | None


class Log:
    def __init__(self, run: Path, name: str, columns: Sequence[str], notify: Callable[[str], None]) -> None:
        self.public, self.master = run / name, run / "checkpoints" / f"{name}.master"
        self.columns, self._notify = columns, notify
        self._header = ",".join(["", *columns]).encode() + b"\n"
        self._size = self._crc = 0
        self._as_left: tuple[int, int, int] | None = None
        self._is_locked = False

    def append(self, rows: Iterable[Sequence[Cell]]) -> None:
        """Each row is an index, then a cell for each column."""
        text = "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows).encode()
        if text:
            _append(self.master, text)
            self._size, self._crc = self._size + len(text), zlib.crc32(text, self._crc)
            self._publish(text)

    def sync(self) -> None:
        sync(self.master)
        if self._is_locked:
            self._publish(b"")

    def get_state(self) -> State:
        return {"bytes": self._size, "crc32": self._crc}

    def set_state(self, state: State | None) -> None:
        """Cut the log back to this position, or to its header."""
        master, public = _content(self.master), _content(self.public)
        text = self._header
        if state is not None:
            intact = (copy for copy in (master, public) if zlib.crc32(copy[: state["bytes"]]) == state["crc32"])
            if (text := next(intact, b"")[: state["bytes"]]) == b"":
                self._notify(f"Warning: {self.master} is damaged, so {self.public.name} starts again from here.")
                self._keep_aside(public, "earlier")
                text, public = self._header, b""
        is_ours = master.startswith(public) or (public.startswith(text) and not master.startswith(text))
        if not is_ours:
            self._keep_aside(public, "edited")
        write_whole(self.master, text)
        self._size, self._crc, self._as_left = len(text), zlib.crc32(text), None
        self._publish(b"", is_ours=True)

    def _publish(self, text: bytes, is_ours: bool = False) -> None:
        try:
            if not self._is_locked and self._as_left and self._as_left == _signature(self.public):
                _append(self.public, text)
            else:
                master = self.master.read_bytes()
                if not is_ours and not master.startswith(public := _content(self.public)):
                    self._keep_aside(public, "edited")
                write_whole(self.public, master)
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

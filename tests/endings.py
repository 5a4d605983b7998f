"""The ways in which a run is cut short: a signal, or a disk that fails."""

import errno
import io
import os
import signal
import threading
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatch
from typing import NamedTuple
from unittest import mock

_NAMES = ("SIGKILL", "SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGXCPU")
SIGNALS = {name: getattr(signal, name) for name in _NAMES}
FAULTS = {"full disk": errno.ENOSPC, "I/O error": errno.EIO}
"""A full disk stays full. An I/O error comes once."""
MOST_OPERATIONS_LATE = 30
"""A delayed signal is waited for after this many more operations, so that it cannot miss the run's end."""


class Ending(NamedTuple):
    """How and when a run is cut short."""

    cause: str
    """A key of `SIGNALS` or `FAULTS`."""
    at: int
    """Which operation on the disk fails, or brings the signal, counted from 1."""
    delay: float = 0.0
    """Seconds from then until the signal."""
    files: str = "*"
    """A glob. Only operations on the files whose paths match it count towards `at`."""
    operation: str | None = None
    """If given, only this kind counts towards `at`: "write", "fsync", "replace", "rename" or "truncate"."""


def random_ending(rng, operations, causes=(*SIGNALS, *FAULTS)):
    """Half of the signals fall right on a write, rename or sync. The rest fall anywhere."""
    return Ending(rng.choice(causes), rng.randint(1, operations), rng.choice([0, rng.uniform(0, 0.1)]))


class Disk:
    """Counts the operations in a run's folder, and brings the ending. A file's first write counts, and is torn."""

    def __init__(self, run, ending, tell):
        self._run = run
        self._ending = ending
        self._tell = tell
        self._timer = None
        self._matches = 0
        """How many of the operations count towards the ending."""
        self.operations = 0

    @contextmanager
    def watched(self):
        """Inside this block, each write, rename and sync in the run's folder goes through `operate` first."""

        def counted(function):
            def call(target, *arguments, **options):
                is_descriptor = isinstance(target, int)
                if is_descriptor:
                    self.operate(function.__name__, os.readlink(f"/proc/self/fd/{target}"))
                elif self._holds(target):
                    self.operate(function.__name__, target)
                return function(target, *arguments, **options)

            return call

        def opened(path, mode="r", *arguments, real=io.open, **options):
            file = real(path, mode, *arguments, **options)
            return _File(file, self) if mode[0] in "wax" and self._holds(path) else file

        with ExitStack() as stack:
            for name in ("fsync", "replace", "rename", "truncate"):
                stack.enter_context(mock.patch.object(os, name, counted(getattr(os, name))))
            stack.enter_context(mock.patch.object(io, "open", opened))
            try:
                yield
            finally:
                if self._timer:
                    self._timer.cancel()
                    self._timer.join()

    def operate(self, operation, path):
        """Count an operation that is about to be made, and bring the ending if it is due."""
        self.operations += 1
        ending = self._ending
        if ending is None or ending.operation not in (None, operation) or not fnmatch(str(path), ending.files):
            return
        self._matches += 1
        late = self._matches - ending.at
        if ending.cause in FAULTS:
            if late == 0 or (late > 0 and ending.cause == "full disk"):
                self._tell({"has failed": True})
                raise OSError(FAULTS[ending.cause], os.strerror(FAULTS[ending.cause]))
        elif late == 0 and ending.delay:
            self._timer = threading.Timer(ending.delay, self._signal)
            self._timer.start()
        elif late == 0:
            self._signal()
        elif late == MOST_OPERATIONS_LATE and self._timer:
            self._timer.join()

    def _signal(self):
        log = self._run / "loss_logs.csv"
        self._tell({"rows": log.read_bytes().count(b"\n") - 1 if log.exists() else 0})
        os.kill(os.getpid(), SIGNALS[self._ending.cause])

    def _holds(self, path):
        return str(path).startswith(str(self._run))


class _File:
    """A file that is open for writing, and whose first write goes through `Disk.operate`."""

    def __init__(self, file, disk):
        self._file = file
        self._disk = disk
        self._is_new = True

    def write(self, content):
        is_counted = self._is_new or "tfevents" in str(self._file.name)  # TensorBoard's file stays open.
        self._is_new = False
        try:
            if is_counted:
                self._disk.operate("write", self._file.name)
        except OSError:
            self._file.write(content[: len(content) // 2])
            raise
        return self._file.write(content)

    def __getattr__(self, name):
        return getattr(self._file, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._file.close()

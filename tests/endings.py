"""The ways in which a run is cut short: a signal, or a disk that fails."""

import errno
import io
import os
import signal
import threading
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from unittest import mock

_NAMES = ("SIGKILL", "SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGXCPU")
SIGNALS = {name: getattr(signal, name) for name in _NAMES}
FAULTS = {"full disk": errno.ENOSPC, "I/O error": errno.EIO}
"""A full disk stays full. An I/O error comes once."""


class Ending(NamedTuple):
    cause: str
    at: int
    """Which operation on the disk fails, or brings the signal, counted from 1."""
    delay: float = 0.0
    """Seconds from then until the signal."""


def random_ending(rng, operations, causes=(*SIGNALS, *FAULTS)):
    """Half of the signals fall right on a write, rename or sync. The rest fall anywhere."""
    return Ending(rng.choice(causes), rng.randint(1, operations), rng.choice([0, rng.uniform(0, 0.1)]))


class Disk:
    """Counts the operations in a run's folder, and brings the ending. A file's first write counts, and is torn."""

    def __init__(self, run, ending, tell):
        self._run, self._ending, self._tell, self._timer = run, ending, tell, None
        self.operations = 0

    @contextmanager
    def watched(self):
        def counted(function):
            def call(target, *arguments, **options):
                if isinstance(target, int) or self._holds(target):
                    self.operate()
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

    def operate(self):
        self.operations += 1
        cause, at, delay = self._ending or (None, 0, 0)
        if cause in FAULTS and (self.operations == at or (self.operations > at and cause == "full disk")):
            raise OSError(FAULTS[cause], os.strerror(FAULTS[cause]))
        if cause in SIGNALS and self.operations == at:
            if not delay:
                return self._signal()
            self._timer = threading.Timer(delay, self._signal)
            self._timer.start()

    def _signal(self):
        log = self._run / "loss_logs.csv"
        self._tell({"rows": log.read_bytes().count(b"\n") - 1 if log.exists() else 0})
        os.kill(os.getpid(), SIGNALS[self._ending.cause])

    def _holds(self, path):
        return str(path).startswith(str(self._run))


class _File:
    def __init__(self, file, disk):
        self._file, self._disk = file, disk
        self._is_new = True

    def write(self, content):
        is_counted, self._is_new = self._is_new, "tfevents" in str(self._file.name)  # That one stays open.
        try:
            if is_counted:
                self._disk.operate()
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

"""Whether a window can open, and keeping one to real speed."""

import ctypes
import ctypes.util
import os
import sys
import tempfile
import time
from collections.abc import Callable

import typer

LONGEST_CATCH_UP = 0.1
"""The seconds by which a window may race ahead after a pause."""


def has_display() -> bool:
    """Whether a window can open. On Linux an X server must really answer, or PyBullet would end the process."""
    if sys.platform in ("win32", "darwin"):
        return "SSH_CONNECTION" not in os.environ  # These always have a display, but not one that a remote user sees.
    library = os.environ.get("DISPLAY") and ctypes.util.find_library("X11")
    if not library:
        return False
    x11 = ctypes.CDLL(library)
    x11.XOpenDisplay.restype = ctypes.c_void_p
    connection = x11.XOpenDisplay(None)
    if connection:
        x11.XCloseDisplay(ctypes.c_void_p(connection))
    return bool(connection)


def picture_opener() -> Callable[[bytes], None] | None:
    """A function that shows a PNG in the system's viewer, or None unless someone sits at a terminal with a display."""
    if not (sys.stdout and sys.stdout.isatty() and has_display()):
        return None

    def show(png: bytes) -> None:
        # The viewer reads the file after this program has ended, so the file has to stay.
        with tempfile.NamedTemporaryFile(prefix="trace-", suffix=".png", delete=False) as file:
            file.write(png)
        typer.launch(file.name)

    return show


def pacer(steps_per_second: float) -> Callable[[], None]:
    """A function to call at every step, which waits until that step is due."""
    due = time.monotonic()

    def wait() -> None:
        nonlocal due
        due = max(due + 1 / steps_per_second, time.monotonic() - LONGEST_CATCH_UP)
        time.sleep(max(due - time.monotonic(), 0))

    return wait

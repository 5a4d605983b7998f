"""Whether a window can open, and keeping one to real speed."""

import ctypes
import ctypes.util
import os
import sys
import time
from collections.abc import Callable

from ppo.envs import Env


def has_display() -> bool:
    """On Linux, whether an X server really answers: PyBullet ends the process if it does not."""
    if sys.platform in ("win32", "darwin"):
        return "SSH_CONNECTION" not in os.environ
    library = os.environ.get("DISPLAY") and ctypes.util.find_library("X11")
    if not library:
        return False
    x11 = ctypes.CDLL(library)
    x11.XOpenDisplay.restype = ctypes.c_void_p
    if connection := x11.XOpenDisplay(None):
        x11.XCloseDisplay(ctypes.c_void_p(connection))
    return bool(connection)


def step_rate_of(env: Env) -> float:
    return float(env.metadata.get("render_fps") or 30)


def pacer(env: Env) -> Callable[[], None]:
    """A function to call at every step, which waits until that step is due."""
    due, step_rate = time.monotonic(), step_rate_of(env)

    def wait() -> None:
        nonlocal due
        due = max(due + 1 / step_rate, time.monotonic() - 0.1)  # Do not race to make up for a long pause.
        time.sleep(max(due - time.monotonic(), 0))

    return wait

"""Step in when the user's code calls `pybullet.connect`, to keep its window shut.

PyBullet ends the whole process if a window cannot open, and allows only one if it can.
"""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any, ClassVar

from ppo.base import silenced


class Windows:
    """Within this block, a connection that asks for a window gets one only if that `is_allowed`. Blocks may nest."""

    active: ClassVar[list["Windows"]] = []
    """The blocks that the process is within, outermost first. The innermost one decides."""
    hides_default_client = False
    """Never hand out client 0. Every call that names no client then fails, which shows that there are such calls."""

    def __init__(self, is_allowed: bool) -> None:
        self.is_allowed = is_allowed
        self.was_asked = False
        """Whether any code has asked for a window within the block."""

    def __enter__(self) -> "Windows":
        _replace_connect()
        self.active.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        self.active.pop()


@functools.cache
def _replace_connect() -> None:
    """Put `_connect` in the place of `pybullet.connect`, once, if PyBullet is installed.

    This comes before the user's code is imported, so that `from pybullet import connect` gets ours too.
    """
    if importlib.util.find_spec("pybullet"):
        from ppo.envs.bullet.client import pybullet

        pybullet.connect = functools.partial(_connect, pybullet, pybullet.connect)


def _connect(pybullet: Any, connect: Callable[..., int], method: int, *arguments: Any, **options: Any) -> int:
    """Call PyBullet's real `connect` under the rules of the active `Windows`, and return the new client's number."""
    if not Windows.active:
        return connect(method, *arguments, **options)
    if method in (pybullet.GUI, pybullet.GUI_SERVER, pybullet.GUI_MAIN_THREAD):
        for block in Windows.active:
            block.was_asked = True
        if not Windows.active[-1].is_allowed:
            method = pybullet.DIRECT
    with silenced():
        # A new client gets the lowest free number, so a decoy keeps it from getting 0.
        decoy = connect(pybullet.DIRECT) if Windows.hides_default_client else None
        client = connect(method, *arguments, **options)
        if decoy is not None:
            pybullet.disconnect(decoy)
    return client

"""Import PyBullet quietly, and connect to simulations of our own."""

import os
from contextlib import suppress
from typing import Any

from ppo.base import check_bullet, silenced

check_bullet()
with silenced():  # It prints its build time.
    import pybullet
    from pybullet_utils import bullet_client

__all__ = ["Client", "pybullet"]


class Client(bullet_client.BulletClient):
    """PyBullet's client, but quiet, and never joining a window that the user has open."""

    def __init__(self, connection_mode: int | None = None) -> None:
        """Start a new simulation, which has a window only if the `connection_mode` is `pybullet.GUI`."""
        # The base class reads both of these when it is deleted, even if connecting failed.
        self._pid = os.getpid()
        self._client = -1
        with silenced():
            self._client = pybullet.connect(connection_mode or pybullet.DIRECT)

    def close(self) -> None:
        """End the simulation, unless it has ended already."""
        if self._client >= 0:
            with silenced(), suppress(pybullet.error):  # The user may have closed its window.
                self.disconnect()

    def __getattr__(self, name: str) -> Any:
        """A function or constant of the `pybullet` module. A function comes bound to this simulation."""
        attribute = super().__getattr__(name)
        if name != "disconnect":  # The base class marks the client as closed when that one is looked up.
            setattr(self, name, attribute)  # The base class would build it again at every call.
        return attribute

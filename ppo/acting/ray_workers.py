"""Workers as Ray actors. Ray places them, and carries their messages."""

import logging
import os
import pickle
import secrets
import signal
import socket
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ppo.acting.episodes import Ongoing
from ppo.acting.journal import Journal
from ppo.acting.runner import RemoteRunner, Runner, Task
from ppo.acting.users_code import UsersCode
from ppo.base import InputError, RunError, check_installed, require
from ppo.base.processes import GRACE_SECONDS, CrashError, Deliver, pack

CONNECT_SECONDS = 3.0


def check_cluster(address: str) -> None:
    """Refuse an address where nothing answers. Ray itself would go on trying for minutes."""
    check_installed("ray", "ray")
    if address == "local":
        return
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
        raise InputError(f'RAY_ADDRESS must be "local" or the head\'s HOST:PORT, not "{address}".')
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
    except OSError as error:
        raise InputError(
            f"RAY_ADDRESS: no Ray cluster answers at {address} ({error.strerror or error}). "
            'Start one with `ray start --head`, or use "local".'
        ) from None


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join the cluster or, for "local", start one that speaks to nothing but this machine."""
    from unittest import mock

    check_cluster(address)
    settings = {"RAY_USAGE_STATS_ENABLED": "0"}
    if address == "local":
        # Without this, Ray finds its own address by way of a public DNS server, and listens on that address.
        settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        settings |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    options: dict[str, Any] = {"logging_level": logging.ERROR}
    with mock.patch.dict(os.environ, settings), ExitStack() as stack:
        ray, on_sigterm = require("ray", "ray"), signal.getsignal(signal.SIGTERM)
        if ray.is_initialized():
            raise InputError("RAY_ADDRESS: this process is already connected to Ray. Call ray.shutdown() first.")
        # Under `uv run`, Ray would upload the whole working folder.
        stack.enter_context(mock.patch.object(ray._private.ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        stack.callback(ray.shutdown)
        if address == "local":
            with _without_outside_contact(ray):
                ray.init("local", include_dashboard=False, object_store_memory=2**28, **options)
        else:
            package = str(Path(__file__).parent.parent)  # Nodes get this very code, and need no copy of their own.
            try:
                ray.init(address, runtime_env={"py_modules": [package], "excludes": ["__pycache__"]}, **options)
            except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
                raise InputError(f"RAY_ADDRESS: could not join {address}: {' '.join(str(error).split())}") from None
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own handler would exit without saving.
        yield


@contextmanager
def _without_outside_contact(ray: Any) -> Iterator[None]:
    """Ray's API server asks the clouds' metadata addresses where it runs, even with usage reports off.

    With no dashboard it has no other work, and Ray has no setting to leave it out.
    """
    from unittest import mock

    with (
        mock.patch.object(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False),  # In case Ray was imported before.
        mock.patch.object(ray._private.node.Node, "start_api_server"),
    ):
        yield


class RayRunner:
    """What runs on a node. It replies as a worker process does."""

    def __init__(self, code: UsersCode, packed: bytes) -> None:
        self._code, self._packed = code, packed
        self._runner: Runner | None = None

    def call(self, method: str, arguments: tuple[Any, ...]) -> list[tuple[str, Any]]:
        replies: list[tuple[str, Any]] = []
        try:
            if self._runner is None:
                self._code.install()
                task, env_ids, episodes, journal = pickle.loads(self._packed)
                self._runner = RemoteRunner(replace(task, source=self._code.relocated(task.source)), env_ids)
                replies.append(("start", self._runner.start(episodes, journal)))
            return [*replies, (method, getattr(self._runner, method)(*arguments))]
        except CrashError as error:
            return [("crash", str(error))]
        except (InputError, RunError) as error:
            return [("fault", error)]
        except Exception:
            return [("crash", traceback.format_exc())]

    def close(self) -> None:
        if self._runner:
            self._runner.close()


class RayWorker:
    """The trainer's handle on a `RayRunner`, with the interface of `Process`."""

    def __init__(
        self, code: UsersCode, setup: tuple[Task, list[int], Sequence[Ongoing], Journal], deliver: Deliver
    ) -> None:
        """Ray itself never restarts it. The `Pool` does, and counts that as it does for any worker."""
        self._ray, self._deliver = require("ray", "ray"), deliver
        # Ask for almost no CPU: workers avoid nodes that offer none, yet those of a lost node always find room.
        remote = self._ray.remote(num_cpus=0.01, scheduling_strategy="SPREAD", max_restarts=0)
        self._remote = remote(RayRunner).remote(code, pack(setup))
        self._closing: Any = None

    def send(self, method: str, *arguments: Any) -> None:
        self._remote.call.remote(method, arguments).future().add_done_callback(self._on_reply)

    def stack(self) -> str:
        return "Run `ray stack` on a node to see where its workers are."

    def ask_to_stop(self) -> None:
        self._closing = self._closing or self._remote.close.remote()

    def stop(self) -> None:
        self.ask_to_stop()
        with suppress(self._ray.exceptions.RayError):
            self._ray.get(self._closing, timeout=GRACE_SECONDS)
        self._ray.kill(self._remote)

    def _on_reply(self, future: Any) -> None:
        error = future.exception()
        for kind, content in [("crash", str(error))] if error else future.result():
            self._deliver((self, kind, content))

"""Workers as Ray actors. Ray places them, and carries their messages.

A runner collects rollouts from some environments. A reply's kind is the method that has returned; or "fault", for an
error that ends the run; or "crash", for one that a new worker may get past.
"""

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
from typing import Any, NamedTuple
from unittest import mock

from ppo.acting.episodes import Ongoing
from ppo.acting.journal import Journal
from ppo.acting.runner import RemoteRunner, Runner
from ppo.acting.task import Task
from ppo.acting.users_code import UsersCode
from ppo.base import InputError, RunError, check_installed, require
from ppo.base.processes import GRACE_SECONDS, CrashError, Deliver, pack

CONNECT_SECONDS = 3.0
"""How long a cluster's head may take to accept a connection."""
LOCAL_STORE_BYTES = 2**28
"""The size of a local cluster's object store. Ray's own default is a third of the machine's memory."""
CPUS_PER_WORKER = 0.01
"""Almost none: workers avoid nodes that offer no CPU, yet those of a lost node always find room."""


class Setup(NamedTuple):
    """What a new worker starts from."""

    task: Task
    env_ids: list[int]
    episodes: Sequence[Ongoing]
    journal: Journal


def check_cluster(address: str) -> None:
    """Refuse an address where nothing answers. Ray itself would go on trying for minutes."""
    check_installed("ray", "ray")
    if address == "local":
        return
    host, _, port = address.rpartition(":")
    is_port = port.isdecimal() and int(port) < 2**16
    if not host or "/" in host or not is_port:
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
    check_cluster(address)
    settings = {"RAY_USAGE_STATS_ENABLED": "0"}
    if address == "local":
        # Without this, Ray finds its own address by way of a public DNS server, and listens on that address.
        settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        settings |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    with mock.patch.dict(os.environ, settings), ExitStack() as stack:
        ray = require("ray", "ray")
        on_sigterm = signal.getsignal(signal.SIGTERM)
        if ray.is_initialized():
            raise InputError("RAY_ADDRESS: this process is already connected to Ray. Call ray.shutdown() first.")
        # Under `uv run`, Ray would upload the whole working folder.
        stack.enter_context(mock.patch.object(ray._private.ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        stack.callback(ray.shutdown)
        if address == "local":
            _start_local_cluster(ray)
        else:
            _join_cluster(ray, address)
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own handler would exit without saving.
        yield


def _start_local_cluster(ray: Any) -> None:
    """Start Ray on this machine, without its API server.

    That asks the clouds' metadata addresses where it runs, even with usage reports off. With no dashboard it has no
    other work, and Ray has no setting to leave it out.
    """
    with (
        mock.patch.object(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False),  # In case Ray was imported before.
        mock.patch.object(ray._private.node.Node, "start_api_server"),
    ):
        ray.init("local", include_dashboard=False, object_store_memory=LOCAL_STORE_BYTES, logging_level=logging.ERROR)


def _join_cluster(ray: Any, address: str) -> None:
    """Connect to a running cluster. Its nodes are sent this very package, and need no copy of their own."""
    package = str(Path(__file__).parent.parent)
    runtime = {"py_modules": [package], "excludes": ["__pycache__"]}
    try:
        ray.init(address, runtime_env=runtime, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        one_line = " ".join(str(error).split())
        raise InputError(f"RAY_ADDRESS: could not join {address}: {one_line}") from None


class RayRunner:
    """The Ray actor that holds a runner on a node. It replies as a worker process does."""

    def __init__(self, code: UsersCode, packed_setup: bytes) -> None:
        """The `Setup` comes as bytes, since it can be unpacked only once the user's code is in place."""
        self._code = code
        self._packed_setup = packed_setup
        self._runner: Runner | None = None

    def call(self, method: str, arguments: tuple[Any, ...]) -> list[tuple[str, Any]]:
        """Call one of the runner's methods, and return each reply's kind and content. The first call starts it."""
        replies: list[tuple[str, Any]] = []
        try:
            if self._runner is None:
                self._code.install()
                task, env_ids, episodes, journal = pickle.loads(self._packed_setup)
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

    def __init__(self, code: UsersCode, setup: Setup, deliver: Deliver) -> None:
        """Ray itself never restarts it. The `Pool` does, and counts that as it does for any worker."""
        self._ray = require("ray", "ray")
        self._deliver = deliver
        remote = self._ray.remote(num_cpus=CPUS_PER_WORKER, scheduling_strategy="SPREAD", max_restarts=0)
        self._remote = remote(RayRunner).remote(code, pack(setup))
        self._closing: Any = None

    def send(self, method: str, *arguments: Any) -> None:
        """Call a method of the runner, and do not wait. Its replies go to `deliver`, in another thread."""
        self._remote.call.remote(method, arguments).future().add_done_callback(self._on_reply)

    def stack(self) -> str:
        """What is logged of a hung worker. A process would give its traceback, which Ray's cannot."""
        return "Run `ray stack` on a node to see where its workers are."

    def ask_to_stop(self) -> None:
        """Ask the runner, once, to close its environments, and do not wait."""
        self._closing = self._closing or self._remote.close.remote()

    def stop(self) -> None:
        """Give the runner `GRACE_SECONDS` to close, and then end the Ray actor."""
        self.ask_to_stop()
        with suppress(self._ray.exceptions.RayError):
            self._ray.get(self._closing, timeout=GRACE_SECONDS)
        self._ray.kill(self._remote)

    def _on_reply(self, future: Any) -> None:
        """Pass on the replies of a finished call. An error of Ray's own, such as a lost node, counts as a crash."""
        error = future.exception()
        replies = [("crash", str(error))] if error else future.result()
        for kind, content in replies:
            self._deliver((self, kind, content))

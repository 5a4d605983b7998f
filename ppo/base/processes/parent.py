"""The parent's side of a child process: starting it, asking it for calls, and stopping it."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from ppo.base import commands
from ppo.base.processes.messages import CrashError, Deliver, HangError, Reply, pack

GRACE_SECONDS = 3.0
"""How long a child may take to clean up, by default."""
START_SECONDS = 60.0
"""The time that is added to a timeout while a child imports its libraries and builds its environments."""
STACK_SECONDS = 1.0
"""How long a child may take to say where it is. It answers at once, unless native code keeps its threads waiting."""
SURE_TO_FIT_BYTES = 1024
"""A shorter request always fits into the pipe, which holds at least four of them: at most three are ever unread."""


class Process:
    """The parent's handle on a child process, which serves the methods of one object."""

    def __init__(
        self,
        make: Callable[[], Any],
        deliver: Deliver | None = None,
        grace: float = GRACE_SECONDS,
        label: str | None = "",
    ) -> None:
        """Start a child, whose object is the result of `make()`.

        `deliver` gets each reply as it comes. Without it, replies wait for `answer`.
        `grace` is how many seconds the child may take to clean up, before it is killed.
        With a `label`, each line that the child prints comes out on our standard output, behind that label. With "",
        the lines go to our standard error as they are. With None, they are discarded.
        """
        packed_make = pack(make)
        self.calls = 0
        """How many times `call` has been used."""
        self._grace = grace
        self._answers: queue.SimpleQueue[Reply] = queue.SimpleQueue()
        self._stacks: queue.SimpleQueue[str] = queue.SimpleQueue()
        """The replies to `stack`. They are kept apart, since a late result may come just before or after one."""
        self._writer: threading.Thread | None = None
        """The last thread that was given a request to write."""

        self._process = _start_interpreter(grace, label)
        assert self._process.stdin and self._process.stdout
        self._request_pipe = self._process.stdin
        self._reply_pipe = self._process.stdout
        threading.Thread(target=self._listen, args=(deliver or self._answers.put,), daemon=True).start()
        printed_lines = self._process.stderr or ()  # Only a child with a label has this pipe.
        self._echo = threading.Thread(target=_echo, args=(printed_lines, label), daemon=True)
        self._echo.start()
        self.send("make", packed_make)

    def send(self, method: str, *arguments: Any) -> None:
        """Ask the child to call a method of its object, and do not wait. The reply goes to `deliver` or `answer`."""
        self._write_soon(pickle.dumps((method, arguments), pickle.HIGHEST_PROTOCOL))

    def call(self, method: str, *arguments: Any) -> Any:
        """Ask for a call and wait for its result. This is for a child that was given no `deliver`."""
        self.calls += 1
        self.send(method, *arguments)
        return self.answer()

    def answer(self, timeout: float | None = None) -> Any:
        """Wait for the result of the oldest call that was sent. Raises `HangError` after `timeout` silent seconds."""
        while True:
            try:
                reply = self._answers.get(timeout=timeout)
            except queue.Empty:
                raise HangError(f"The process hung for {timeout:g} s. {self.stack().rstrip()}") from None
            if reply.kind == "fault":
                raise reply.content
            if reply.kind == "crash":
                raise CrashError(reply.content.rstrip())
            if reply.kind != "alive":
                return reply.content

    def stack(self) -> str:
        """A text for an error message that says which line the child is at, if the child can still say."""
        self.send("stack")
        try:
            return self._stacks.get(timeout=STACK_SECONDS)
        except queue.Empty:
            return "It is stuck in native code, and cannot say where."

    def ask_to_stop(self) -> None:
        """Close the pipe of requests, and do not wait. The child gets a `KeyboardInterrupt`, and closes its object."""
        self._write_soon(None)

    def stop(self) -> None:
        """End the child and wait for that. It is killed if it has not ended by itself within its grace."""
        self.ask_to_stop()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(self._grace)
        self._process.kill()
        self._process.wait()
        self._echo.join(GRACE_SECONDS)

    def _write_soon(self, request: bytes | None) -> None:
        """Write a pickled request, or close the pipe if it is None, after all earlier requests and without waiting.

        A frozen child reads nothing, so a request that may not fit into the pipe is left to a thread.
        """
        is_sure_to_fit = request is None or len(request) < SURE_TO_FIT_BYTES
        is_writer_busy = self._writer is not None and self._writer.is_alive()
        if is_sure_to_fit and not is_writer_busy:
            self._write(request)
        else:
            self._writer = threading.Thread(target=self._write_after, args=(self._writer, request), daemon=True)
            self._writer.start()

    def _write_after(self, earlier_writer: threading.Thread | None, request: bytes | None) -> None:
        """Write a request once the thread with the request before it has ended."""
        if earlier_writer is not None:
            earlier_writer.join()
        self._write(request)

    def _write(self, request: bytes | None) -> None:
        """Write a pickled request now, or close the pipe if it is None."""
        with suppress(OSError, ValueError):  # A dead child is reported by `_listen`.
            if request is None:
                self._request_pipe.close()
            else:
                self._request_pipe.write(request)
                self._request_pipe.flush()

    def _listen(self, deliver: Callable[[Reply], None]) -> None:
        """Deliver the child's replies until its pipe ends, and then a `crash` that says how the process ended."""
        with self._reply_pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                kind, content = pickle.load(self._reply_pipe)
                if kind == "stack":
                    self._stacks.put(content)
                else:
                    deliver(Reply(self, kind, content))
                del content  # Or a whole rollout would stay in memory until the next.
        status = self._process.wait()
        deliver(Reply(self, "crash", _describe_exit(status)))


class Stoppable(Protocol):
    """A handle on a child, here or on Ray, that can be stopped as a `Process` can."""

    def ask_to_stop(self) -> None: ...

    def stop(self) -> None: ...


def stop_all(children: Sequence[Stoppable]) -> None:
    """End several children and wait for that. All are asked first, so that they clean up at the same time."""
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.stop()


@contextmanager
def started(work: Callable[[], Any], label: str | None = "") -> Iterator[Process]:
    """Start a child that calls `work()`, and stop it after the block. The child's `answer()` is the work's result."""
    child = Process(lambda: work, label=label)  # The child's object is `work` itself.
    try:
        child.send("__call__")
        yield child
    finally:
        child.stop()


def _start_interpreter(grace: float, label: str | None) -> subprocess.Popen[bytes]:
    """A new Python that runs `ppo.base.processes.child`, and finds modules where this one does.

    `grace` and `label` are as for `Process`.
    """
    arguments = f"is_command={commands.is_command}, grace={grace}"
    program = f"import ppo.base.processes.child as worker; worker.serve({arguments})"
    search_path = os.pathsep.join(os.path.abspath(folder) for folder in sys.path)
    if label is None:
        stderr = subprocess.DEVNULL
    elif label:
        stderr = subprocess.PIPE
    else:
        stderr = None  # The child shares ours.
    return subprocess.Popen(
        [sys.executable, "-P", "-c", program],  # -P keeps the working folder off the search path.
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=os.environ | {"PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # Ctrl-C reaches the parent alone. The next line does that on Windows.
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _echo(lines: Iterable[bytes], label: str) -> None:
    """Print each of a child's lines behind its label."""
    for line in lines:
        text = line.decode(errors="replace").rstrip()
        print(f"[{label}] {text}", flush=True)


def _describe_exit(status: int) -> str:
    """A sentence about a process's exit status. A negative status is minus the number of the signal that ended it."""
    if status < 0:
        return f"The process was ended by a signal: {signal.strsignal(-status)}"
    return f"The process exited with status {status}"

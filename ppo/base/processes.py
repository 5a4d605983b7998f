"""Child processes. Workers, `--seeds`, `ppo search` and `ppo collect` all use this one kind.

A child is a new interpreter, so it loads neither TensorFlow nor the user's script unless its work needs them. It builds
one object, and calls that object's methods as the parent asks. It ends when its parent does, even after `kill -9`.

Requests go down the child's standard input as `(method, arguments)`. Replies come up its standard output as
`(kind, content)`:

| Kind              | Content |
|-------------------|---------|
| the method's name | what it returned |
| `alive`           | nothing; a long call is still making progress |
| `fault`           | a `RunError` or `InputError`, which another child would meet too |
| `crash`           | a traceback, or how the process died |
| `stack`           | where its main thread is, in answer to the request of that name |
"""

import _thread
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO, Any

import cloudpickle
from threadpoolctl import threadpool_limits

from ppo.base import commands
from ppo.base.closed_output import forgive_closed_output
from ppo.base.errors import InputError, RunError

GRACE_SECONDS = 3.0
"""How long a child may take to clean up, by default."""
START_SECONDS = 60.0
"""Added to a timeout while a child imports its libraries and builds its environments."""
HEARTBEAT_SECONDS = 0.25
SURE_TO_FIT = 1024
"""Bytes of a request. A pipe holds at least four times that, and at most three requests are ever unread."""

Deliver = Callable[[tuple[Any, str, Any]], None]
"""Takes a reply as (sender, kind, content). It is called from another thread."""


class CrashError(RunError):
    """A child died or hung, or the user's code raised an exception. Another try may go better."""


class HangError(CrashError):
    """A child did not answer in time."""


def pack(work: Any) -> bytes:
    """A pickle that includes the code of any class or function that a child could not import."""
    try:
        return cloudpickle.dumps(work)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"the environment cannot be sent to a worker ({error}). Set NUM_WORKERS to 0.") from None


class Process:
    """The parent's handle on a child, whose object is the result of `make()`."""

    def __init__(
        self,
        make: Callable[[], Any],
        deliver: Deliver | None = None,
        grace: float = GRACE_SECONDS,
        label: str | None = "",
    ) -> None:
        """With a `label`, each line that the child prints comes out on our standard output, behind that label.

        With None, what it prints is discarded.
        """
        packed, self._grace, self.calls = pack(make), grace, 0
        self._answers: queue.SimpleQueue[tuple[Any, str, Any]] = queue.SimpleQueue()
        self._writer: threading.Thread | None = None
        search_path = os.pathsep.join(map(os.path.abspath, sys.path))
        self._process: Any = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-c",
                f"import {__name__} as worker; worker.serve({commands.is_command})",
                str(grace),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if label else subprocess.DEVNULL if label is None else None,
            env=os.environ | {"PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C reaches the parent alone. The next line does that on Windows.
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        threading.Thread(target=self._listen, args=(deliver or self._answers.put,), daemon=True).start()
        self._echo = threading.Thread(target=_echo, args=(self._process.stderr or (), label), daemon=True)
        self._echo.start()
        self.send("make", packed)

    def send(self, method: str, *arguments: Any) -> None:
        """Ask for a call. Its reply goes to `deliver`."""
        self._write_soon(pickle.dumps((method, arguments), pickle.HIGHEST_PROTOCOL))

    def call(self, method: str, *arguments: Any) -> Any:
        """Ask for a call and wait for its result. For a child that was given no `deliver`."""
        self.calls += 1
        self.send(method, *arguments)
        return self.answer()

    def answer(self, timeout: float | None = None) -> Any:
        """Wait for the result of the oldest call that was sent. Raises `HangError` after `timeout` silent seconds."""
        while True:
            try:
                _, kind, content = self._answers.get(timeout=timeout)
            except queue.Empty:
                raise HangError(f"The process hung for {timeout:g} s. {self.stack().rstrip()}") from None
            if kind in ("fault", "crash"):
                raise content if kind == "fault" else CrashError(content.rstrip())
            if kind != "alive":
                return content

    def stack(self) -> str:
        """Where the child is now, if it can still say."""
        self.send("stack")
        with suppress(queue.Empty):
            return self._answers.get(timeout=1)[2]
        return "It is stuck in native code, and cannot say where."

    def ask_to_stop(self) -> None:
        """The child gets a `KeyboardInterrupt`, and then closes its object."""
        self._write_soon(None)

    def stop(self) -> None:
        self.ask_to_stop()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(self._grace)
        self._process.kill()
        self._process.wait()
        self._echo.join(GRACE_SECONDS)

    def _write_soon(self, request: bytes | None) -> None:
        """Never waits: a frozen child reads nothing, so what may not fit into the pipe is left to a thread."""
        if len(request or b"") < SURE_TO_FIT and not (self._writer and self._writer.is_alive()):
            return self._write(None, request)
        self._writer = threading.Thread(target=self._write, args=(self._writer, request), daemon=True)
        self._writer.start()

    def _write(self, earlier: threading.Thread | None, request: bytes | None) -> None:
        if earlier:
            earlier.join()
        with suppress(OSError, ValueError):  # A dead child is reported by `_listen`.
            if request is None:
                return self._process.stdin.close()
            self._process.stdin.write(request)
            self._process.stdin.flush()

    def _listen(self, deliver: Deliver) -> None:
        with self._process.stdout as replies, suppress(EOFError, pickle.UnpicklingError):
            while True:
                kind, content = pickle.load(replies)
                (self._answers.put if kind == "stack" else deliver)((self, kind, content))
                del content  # Or a whole rollout would stay in memory until the next.
        status = self._process.wait()
        cause = f"was ended by a signal: {signal.strsignal(-status)}" if status < 0 else f"exited with status {status}"
        deliver((self, "crash", f"The process {cause}"))


def _echo(lines: Iterable[bytes], label: str) -> None:
    for line in lines:
        print(f"[{label}] {line.decode(errors='replace').rstrip()}", flush=True)


def stop_all(children: list[Any]) -> None:
    """All are asked first, so that they clean up at the same time."""
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.stop()


@contextmanager
def started(work: Callable[[], Any], label: str | None = "") -> Iterator[Process]:
    """A child that is calling `work()`. Its `answer` is the result."""
    child = Process(lambda: work, label=label)
    try:
        child.send("__call__")
        yield child
    finally:
        child.stop()


def side_by_side(
    start: Callable[[Any], Process],
    items: Iterable[Any],
    at_once: int,
    calls_each: float = math.inf,
    ahead: float = math.inf,
) -> Generator[Future[Any], None, None]:
    """Call children's objects on the items, and yield a future for each item, in order. Close it to stop them all.

    `start(item)` makes a child when none is idle, and a child is replaced after `calls_each` items. At most `ahead`
    items are begun beyond the one that was last yielded.
    """
    children: list[Process] = []
    idle: list[Process] = []
    starting, is_stopping, threads = threading.Lock(), False, ThreadPoolExecutor(at_once)

    def work(item: Any) -> Any:
        with starting:
            if is_stopping:
                return None
            if not idle:
                children.append(start(item))
            child = idle.pop() if idle else children[-1]
        result = child.call("__call__", item)
        idle.append(child) if child.calls < calls_each else child.stop()
        return result

    futures = deque[Future[Any]]()
    try:
        for item in items:
            futures.append(threads.submit(work, item))
            if len(futures) > ahead:
                yield futures.popleft()
        yield from futures
    finally:
        with starting:
            is_stopping = True
        threads.shutdown(wait=False, cancel_futures=True)
        stop_all(children)


# The rest runs in the child.

_replies: IO[bytes] | None = None
_replying, _replied_at = threading.Lock(), 0.0


def heartbeat() -> None:
    """Tell the parent, if there is one, that this process is not hung. It is cheap enough to call at every step."""
    if _replies and time.monotonic() - _replied_at > HEARTBEAT_SECONDS:
        _reply("alive")


def serve(is_command: bool) -> None:
    global _replies
    commands.is_command = is_command
    # Take the pipes for ourselves. Whatever the work prints goes to standard error.
    requests, _replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    forgive_closed_output()
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    served = None
    try:
        try:
            threading.Thread(target=_receive, args=(requests, inbox, float(sys.argv.pop())), daemon=True).start()
            make = pickle.loads(inbox.get()[1][0])
            threadpool_limits(1)
            served = make()
            while request := inbox.get():
                method, arguments = request
                _reply(method, getattr(served, method)(*arguments))
        finally:
            signal.signal(signal.SIGINT, lambda *_: None)  # Let the environments close.
            if close := getattr(served, "close", None):
                close()
    except KeyboardInterrupt:
        pass
    except CrashError as error:
        _reply("crash", str(error))
    except (InputError, RunError) as error:
        _reply("fault", error)
    except Exception:
        _reply("crash", traceback.format_exc())
    with suppress(OSError):
        _replies.close()


def _reply(kind: str, content: Any = None) -> None:
    global _replied_at
    _replied_at = time.monotonic()
    assert _replies
    with _replying, suppress(OSError):  # The parent is gone, and `_receive` is about to end this process.
        pickle.dump((kind, content), _replies, pickle.HIGHEST_PROTOCOL)
        _replies.flush()


def _receive(requests: IO[bytes], inbox: "queue.SimpleQueue[Any]", grace: float) -> None:
    """Pass requests on until the parent closes the pipe or dies. Then end the process, hung or not."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            if (request := pickle.load(requests))[0] == "stack":
                frame = sys._current_frames()[threading.main_thread().ident or 0]
                _reply("stack", "It was at:\n" + "".join(traceback.format_stack(frame)))
            else:
                inbox.put(request)
    _thread.interrupt_main()
    inbox.put(None)
    time.sleep(grace)
    os._exit(1)

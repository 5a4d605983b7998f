"""A worker process, from both ends. It is started afresh, so it loads neither TensorFlow nor the user's script.

The trainer sends `Setup`, then a `Request` for each rollout, down the worker's standard input;
closing it ends the worker. Replies come up its standard output as `(kind, content)`:

| Kind      | Content |
|-----------|---------|
| `started` | why episodes could not be replayed, if any |
| `alive`   | nothing; the environments are still stepping |
| `rollout` | a `Memory` |
| `fault`   | a `RunError` or `InputError`, which another worker would meet too |
| `crash`   | a traceback |
| `stack`   | where its main thread is, in answer to the request `"stack"` |
"""

import _thread
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import IO, Any, NamedTuple

import cloudpickle
from threadpoolctl import threadpool_limits

from ppo.acting.episodes import Ongoing
from ppo.acting.policy import Policy
from ppo.acting.runner import Runner, Task
from ppo.errors import InputError, RunError

GRACE_SECONDS = 3.0
"""How long a worker may take to close its environments."""
HEARTBEAT_SECONDS = 0.25


class Setup(NamedTuple):
    task: Task
    env_ids: Sequence[int]
    episodes: Sequence[Ongoing]


class Request(NamedTuple):
    policy: Policy
    steps: int
    rollout: int


def pack(setup: Setup) -> bytes:
    """With the code of any class or function that a worker could not import."""
    try:
        return cloudpickle.dumps(setup)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"the environment cannot be sent to a worker ({error}). Set NUM_WORKERS to 0.") from None


class Worker:
    """The trainer's handle on a worker. `deliver(worker, kind, content)` is called from a thread."""

    def __init__(self, setup: Setup, deliver: Callable[["Worker", str, Any], None]) -> None:
        packed = pack(setup)
        self._stacks: queue.SimpleQueue[str] = queue.SimpleQueue()
        search_path = os.pathsep.join(map(os.path.abspath, sys.path))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as worker; worker.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C reaches the trainer alone.
        )
        assert self._process.stdin and self._process.stdout
        self._requests = self._process.stdin
        threading.Thread(target=self._listen, args=(self._process.stdout, deliver), daemon=True).start()
        self.send(packed)

    def send(self, message: Request | bytes | str) -> None:
        with suppress(OSError):  # A dead worker is reported by the listener.
            pickle.dump(message, self._requests, pickle.HIGHEST_PROTOCOL)
            self._requests.flush()

    def stack(self) -> str:
        """Where the worker is now, if it can still say."""
        self.send("stack")
        with suppress(queue.Empty):
            return self._stacks.get(timeout=1)
        return "It is stuck in native code, and cannot say where."

    def ask_to_stop(self) -> None:
        with suppress(OSError):
            self._requests.close()

    def stop(self) -> None:
        self.ask_to_stop()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_SECONDS)
        self._process.kill()
        self._process.wait()

    def _listen(self, replies: IO[bytes], deliver: Callable[["Worker", str, Any], None]) -> None:
        with replies, suppress(EOFError, pickle.UnpicklingError):
            while True:
                kind, content = pickle.load(replies)
                if kind == "stack":
                    self._stacks.put(content)
                else:
                    deliver(self, kind, content)
        status = self._process.wait()
        cause = f"was ended by a signal: {signal.strsignal(-status)}" if status < 0 else f"exited with status {status}"
        deliver(self, "crash", f"The process {cause}")


def serve() -> None:
    # Take the pipes for ourselves; what the environment prints goes to standard error.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    threadpool_limits(1)
    last_reply, sending = time.monotonic(), threading.Lock()

    def reply(kind: str, content: Any = None) -> None:
        nonlocal last_reply
        last_reply = time.monotonic()
        with sending, suppress(OSError):  # The trainer is gone, and `_receive` is about to end this process.
            pickle.dump((kind, content), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()

    def heartbeat() -> None:
        if time.monotonic() - last_reply > HEARTBEAT_SECONDS:
            reply("alive")

    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    stopping = threading.Event()

    def interrupt(*_: Any) -> None:
        if stopping.is_set():
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        threading.Thread(target=_receive, args=(requests, inbox, stopping, reply), daemon=True).start()
        setup: Setup = pickle.loads(inbox.get())
        with closing(Runner(setup.task, setup.env_ids, heartbeat)) as runner:
            try:
                reply("started", runner.start(setup.episodes))
                while request := inbox.get():
                    reply("rollout", runner.collect(*request))
            finally:
                signal.signal(signal.SIGINT, lambda *_: None)  # Let the environments close.
    except KeyboardInterrupt:
        pass
    except (InputError, RunError) as error:
        reply("fault", error)
    except Exception:
        reply("crash", traceback.format_exc())
    with suppress(OSError):
        replies.close()


def _receive(
    requests: IO[bytes], inbox: "queue.SimpleQueue[Any]", stopping: threading.Event, reply: Callable[[str, str], None]
) -> None:
    """Pass requests on until the trainer closes the pipe or dies. Then end the process, hung or not."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            if (request := pickle.load(requests)) == "stack":
                frame = sys._current_frames()[threading.main_thread().ident or 0]
                reply("stack", "It was at:\n" + "".join(traceback.format_stack(frame)))
            else:
                inbox.put(request)
    stopping.set()
    _thread.interrupt_main()
    inbox.put(None)
    time.sleep(GRACE_SECONDS)
    os._exit(1)

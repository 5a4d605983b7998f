"""The program that a child process runs: build one object, and call its methods as the parent asks."""

import _thread
import os
import pickle
import queue
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import IO, Any

from threadpoolctl import threadpool_limits

from ppo.base import commands
from ppo.base.closed_output import forgive_closed_output
from ppo.base.errors import InputError, RunError
from ppo.base.native_output import STDERR, STDOUT
from ppo.base.processes.messages import CrashError, Request

STDIN = 0
HEARTBEAT_SECONDS = 0.25
"""The least time from any reply to a heartbeat, so that heartbeats cost next to nothing."""


class _Parent:
    """The child's ends of the two pipes to its parent."""

    def __init__(self, grace: float) -> None:
        """Take over standard input and output as the pipes. From now on, whatever is printed goes to standard error.

        `grace` is how many seconds this process may take to clean up, once the parent has closed its pipe or died.
        """
        self._request_pipe: IO[bytes] = os.fdopen(os.dup(STDIN), "rb")
        self._reply_pipe: IO[bytes] = os.fdopen(os.dup(STDOUT), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), STDIN)
        os.dup2(STDERR, STDOUT)
        sys.stdout = sys.stderr

        self.requests: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
        """The requests that wait for the main thread. None follows the last."""
        self.replied_at = 0.0
        """The `time.monotonic()` of the last reply."""
        self._grace = grace
        self._reply_lock = threading.Lock()

    def reply(self, kind: str, content: Any = None) -> None:
        """Send the parent one reply. Any thread may do so."""
        self.replied_at = time.monotonic()
        # After an OSError the parent is gone, and `listen` is about to end this process.
        with self._reply_lock, suppress(OSError):
            pickle.dump((kind, content), self._reply_pipe, pickle.HIGHEST_PROTOCOL)
            self._reply_pipe.flush()

    def listen(self) -> None:
        """Queue requests until the parent closes the pipe or dies. Then end this process, hung or not.

        It runs in a thread of its own, so it can also say where a busy main thread is.
        """
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                method, arguments = pickle.load(self._request_pipe)
                if method == "stack":
                    self.reply("stack", _stack_of_main_thread())
                else:
                    self.requests.put((method, arguments))
        # The interrupt stops a busy main thread, and the None a waiting one. If neither works in time, exit by force.
        _thread.interrupt_main()
        self.requests.put(None)
        time.sleep(self._grace)
        os._exit(1)

    def end_replies(self) -> None:
        """Close the pipe of replies, which tells the parent that this process is ending."""
        with suppress(OSError):
            self._reply_pipe.close()


_parent: _Parent | None = None
"""This process's parent. None unless this process is a child."""


def heartbeat() -> None:
    """Tell the parent, if there is one, that this process is not hung. It is cheap enough to call at every step."""
    if _parent is not None and time.monotonic() - _parent.replied_at > HEARTBEAT_SECONDS:
        _parent.reply("alive")


def serve(is_command: bool, grace: float) -> None:
    """Serve the parent's requests until they end, or until one fails. A failure is the last reply.

    `is_command` is whether the parent is one of ppo's commands. `grace` is the seconds that cleaning up may take.
    """
    global _parent
    commands.is_command = is_command
    _parent = _Parent(grace)
    forgive_closed_output()
    # `listen` stops the main thread by an interrupt, which does nothing if SIGINT was inherited as ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        _serve_object(_parent)
    except KeyboardInterrupt:
        pass  # The parent asked us to stop, or has died.
    except CrashError as error:  # A child of this child crashed.
        _parent.reply("crash", str(error))
    except (InputError, RunError) as error:
        _parent.reply("fault", error)
    except Exception:
        _parent.reply("crash", traceback.format_exc())
    _parent.end_replies()


def _serve_object(parent: _Parent) -> None:
    """Build an object as the first request says, and call its methods for the others. At the end, close it."""
    served = None
    try:
        threading.Thread(target=parent.listen, daemon=True).start()
        first_request = parent.requests.get()
        if first_request is None:
            return
        _, [packed_make] = first_request  # Its one argument is the pickled function that builds the object.
        make = pickle.loads(packed_make)
        threadpool_limits(1)  # It comes after unpickling, since it limits only the libraries that are loaded.
        served = make()
        while request := parent.requests.get():
            method, arguments = request
            parent.reply(method, getattr(served, method)(*arguments))
    finally:
        signal.signal(signal.SIGINT, lambda *_: None)  # No interrupt may break into the environments' closing.
        close = getattr(served, "close", None)
        if close:
            close()


def _stack_of_main_thread() -> str:
    """The calls that the main thread is within, written as in a traceback."""
    frame = sys._current_frames()[threading.main_thread().ident or 0]
    return "It was at:\n" + "".join(traceback.format_stack(frame))

"""What a parent and its child process send each other, as pickles.

Requests go down the child's standard input as `(method, arguments)`. The first holds a packed function that makes the
child's object. Replies come up the child's standard output as `(kind, content)`:

| Kind              | Content |
|-------------------|---------|
| the method's name | what it returned |
| `alive`           | nothing; a long call is still making progress |
| `fault`           | a `RunError` or `InputError`, which another child would meet too |
| `crash`           | a traceback, or how the process died |
| `stack`           | where its main thread is, in answer to the request of that name |
"""

import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import cloudpickle

from ppo.base.errors import InputError, RunError

Request = tuple[str, tuple[Any, ...]]
"""A method's name and its arguments. A plain tuple pickles fastest, and an isolated environment gets one a step."""


class Reply(NamedTuple):
    """A child's reply, as the parent's code receives it."""

    sender: Any
    """The handle on the child that replied."""
    kind: str
    content: Any


Deliver = Callable[[tuple[Any, str, Any]], None]
"""Takes a reply as (sender, kind, content). It is called from another thread."""


class CrashError(RunError):
    """A child died or hung, or the user's code raised an exception. Another try may go better."""


class HangError(CrashError):
    """A child did not answer in time."""


def pack(work: Any) -> bytes:
    """A pickle of `work` that includes the code of any class or function that a child could not import."""
    try:
        return cloudpickle.dumps(work)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"the environment cannot be sent to a worker ({error}). Set NUM_WORKERS to 0.") from None

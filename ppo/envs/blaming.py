"""Turn whatever the user's environment raises into a message that points at the user's own line."""

import importlib
import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium

from ppo.base import InputError, ReturnError, RunError
from ppo.base.extras import how_to_install
from ppo.base.processes import CrashError, HangError

_HIDDEN_FILES = ("<frozen", str(Path(__file__).parents[1]), str(Path(importlib.__file__).parent))
"""How the paths start that a traceback leaves out: ppo's own, and those of Python's import machinery."""
_GYMNASIUM_FOLDER = str(Path(gymnasium.__file__).parent)
_GYMNASIUMS_SUFFIX = " was raised from the environment creator"
"""How the text starts that `gymnasium.make` appends to an error. It lists every argument, which buries the cause."""
_BULLET_MODULES = ("pybullet", "pybullet_data", "pybullet_utils")
_PACKAGE_OF_MODULE = {
    "Box2D": '"gymnasium[box2d]"',
    "mujoco": '"gymnasium[mujoco]"',
    "cv2": "opencv-python-headless",
    "gym": "gym",
    "PIL": "pillow",
    "yaml": "pyyaml",
}
"""What to ask pip for, for each module that environments often lack."""
_NUMBER = re.compile(r"\s*[-+]?(\d[\d,]*\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
"""A text that reads as a number, such as "1e-3" or "1,000"."""


class RaisedError(Exception):
    """An exception of the user's code as text, which can leave the process that it was raised in."""

    def __init__(self, summary: str, trace: str) -> None:
        super().__init__(summary, trace)  # Pickle builds an exception again from these.
        self.summary = summary
        """One line: the exception's class and message, where it was raised, and any remedy."""
        self.trace = trace
        """The traceback through the user's code. It is empty if that code was never reached."""

    @classmethod
    def of(cls, error: BaseException) -> "RaisedError":
        """Put any exception into words, without ppo's own frames."""
        error = _original(error)
        if isinstance(error, cls):
            return error
        if isinstance(error, CrashError):
            return cls(summary=str(error), trace="")

        summary = f"{type(error).__name__}: {error}"
        summary = summary.partition(_GYMNASIUMS_SUFFIX)[0].strip(": ")
        report = traceback.TracebackException.from_exception(error)
        frames = [frame for frame in report.stack if not frame.filename.startswith(_HIDDEN_FILES)]
        users_indices = [at for at, frame in enumerate(frames) if not frame.filename.startswith(_GYMNASIUM_FOLDER)]
        trace = ""
        if users_indices:
            innermost = frames[users_indices[-1]]
            summary += f" (at {innermost.filename}, line {innermost.lineno})"
            report.stack[:] = frames[users_indices[0] :]
            trace = "".join(report.format())
        return cls(summary=summary + _install_advice(error), trace=trace)


class RowError(Exception):
    """One environment of a batch raised an exception, which is this one's `__cause__`."""

    def __init__(self, row: int) -> None:
        """`row` is that environment's place among those that were being stepped or reset."""
        self.row = row


def blame(name: str, place: str, error: BaseException, kwargs: Mapping[str, Any]) -> RunError:
    """The error that ends a run because the environment `name`, made with these `kwargs`, raised `error`.

    `place` says where in an episode the environment was, such as "at step 3".
    """
    error = _original(error)
    if isinstance(error, ReturnError):
        return RunError(f"{name}, {place}: {error}.")
    raised = RaisedError.of(error)
    message = f"{name}, {place}, raised {raised.summary}.{_advice_on_quoted_numbers(kwargs)}\n{raised.trace}"
    blamed = _class_to_raise(error)(message)
    vars(blamed).update(vars(error))  # A caller may read the attributes of the environment's own exception.
    return blamed


@contextmanager
def as_bad_input(
    name: str, keys: str = "ENV_ID and ENV_KWARGS", kwargs: Mapping[str, Any] | None = None
) -> Iterator[None]:
    """Turn any exception in a block that imports or builds the user's `name` into an `InputError`.

    The message suspects the params `keys` only if the user's code was never reached, as with an unknown argument.
    `kwargs` are the `ENV_KWARGS`, which are searched for numbers in quotes.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raised = RaisedError.of(error)
        lacks_package = bool(_install_advice(error))
        message = f'could not make "{name}": {raised.summary}.'
        if not raised.trace and not lacks_package:
            message += f" Check {keys}."
        message += _advice_on_quoted_numbers(kwargs or {})
        if not lacks_package:
            message = f"{message}\n{raised.trace}".rstrip()
        raise InputError(message) from error


def _original(error: BaseException) -> BaseException:
    """The environment's own exception, out of the `RowError` that a batch may have put around it."""
    if isinstance(error, RowError) and error.__cause__:
        return error.__cause__
    return error


def _class_to_raise(error: BaseException) -> type[RunError]:
    """A kind of `RunError` to report this exception as.

    Where Python allows, it also inherits from the exception's own class, so a caller who catches that one still does.
    """
    if isinstance(error, HangError):
        return HangError
    # A `RaisedError` has lost its class, a `RunError` is ours, and a `SystemExit` would end the program quietly.
    if isinstance(error, RaisedError | RunError | SystemExit):
        return CrashError
    takes_one_message = {"__init__": Exception.__init__, "__str__": Exception.__str__}
    try:
        return type(type(error).__name__, (CrashError, type(error)), takes_one_message)
    except TypeError:  # The class forbids subclasses, or cannot be combined with ours.
        return CrashError


def _install_advice(error: BaseException | None) -> str:
    """A sentence to append, such as ". Run: pip install pillow", if a known package is missing. Otherwise nothing."""
    while error and not isinstance(error, ModuleNotFoundError):  # Gymnasium hides that behind an error of its own.
        error = error.__cause__
    missing_name = str(getattr(error, "name", ""))
    module = missing_name.partition(".")[0]
    if module in _BULLET_MODULES:
        return ". " + how_to_install("bullet", "pybullet").rstrip(".")
    if module in _PACKAGE_OF_MODULE:
        return f". Run: pip install {_PACKAGE_OF_MODULE[module]}"
    return ""


def _advice_on_quoted_numbers(kwargs: Mapping[str, Any]) -> str:
    """A sentence for each of the `ENV_KWARGS` that is text and reads as a number, which often causes a TypeError."""
    advice = ""
    for key, value in kwargs.items():
        if isinstance(value, str) and _NUMBER.fullmatch(value):
            advice += f' ENV_KWARGS gives {key} as the text "{value}".'
            advice += " If it should be a number, write it as one, without quotes."
    return advice

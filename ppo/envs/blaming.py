"""Turn whatever the user's environment raises into a message that points at the user's own line."""

import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import gymnasium

from ppo.base import InputError, ReturnError, RunError
from ppo.base.extras import how_to_install
from ppo.base.processes import CrashError, HangError

_OURS = ("<frozen", str(Path(__file__).parents[1]), str(Path(re.__file__).parents[1] / "importlib"))
_GYMNASIUM = str(Path(gymnasium.__file__).parent)
# By the module that is missing, where pip knows it by another name.
_PACKAGES = {
    "Box2D": '"gymnasium[box2d]"',
    "mujoco": '"gymnasium[mujoco]"',
    "cv2": "opencv-python-headless",
    "gym": "gym",
    "PIL": "pillow",
    "yaml": "pyyaml",
}


class RaisedError(Exception):
    """An exception of the user's code as text, which can leave the process that it was raised in."""

    @classmethod
    def of(cls, error: BaseException) -> "RaisedError":
        """Its arguments are the exception's last line, and its traceback without ppo's own frames."""
        error = _original(error)
        if isinstance(error, cls):
            return error
        if isinstance(error, CrashError):
            return cls(str(error), "")
        report = traceback.TracebackException.from_exception(error)
        frames = [frame for frame in report.stack if not frame.filename.startswith(_OURS)]
        own = [index for index, frame in enumerate(frames) if not frame.filename.startswith(_GYMNASIUM)]
        report.stack[:] = frames[own[0] :] if own else ()
        summary = f"{type(error).__name__}: {error}".split(" was raised from the environment creator")[0].strip(": ")
        if own:
            summary += f" (at {frames[own[-1]].filename}, line {frames[own[-1]].lineno})"
        return cls(summary + _remedy(error), "".join(report.format()) if own else "")


class RowError(Exception):
    """Its cause was raised by one environment of a batch."""

    def __init__(self, row: int) -> None:
        self.row = row


def blame(name: str, place: str, error: BaseException, kwargs: Mapping[str, Any]) -> RunError:
    """The error that ends a run. `place` says where in an episode the environment was."""
    error = _original(error)
    if isinstance(error, ReturnError):
        return RunError(f"{name}, {place}: {error}.")
    summary, trace = RaisedError.of(error).args
    kind: Any = HangError if isinstance(error, HangError) else CrashError
    if not isinstance(error, RaisedError | RunError | SystemExit):
        with suppress(TypeError):  # So that a caller who catches the environment's own exception still does.
            plain = {"__init__": Exception.__init__, "__str__": Exception.__str__}
            kind = type(type(error).__name__, (CrashError, type(error)), plain)
    blamed = kind(f"{name}, {place}, raised {summary}.{_numbers_as_text(kwargs)}\n{trace}")
    vars(blamed).update(vars(error))
    return blamed


@contextmanager
def as_bad_input(name: str, keys: str = "ENV_ID and ENV_KWARGS", kwargs: Any = None) -> Iterator[None]:
    """Whatever stops the user's code from being imported or built is theirs to mend.

    The params `keys` are suspected only if the user's code was never reached, as with an unknown argument.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        summary, trace = RaisedError.of(error).args
        advice = "" if trace or _remedy(error) else f" Check {keys}."
        text = f'could not make "{name}": {summary}.{advice}{_numbers_as_text(kwargs or {})}'
        raise InputError(text if _remedy(error) else f"{text}\n{trace}".rstrip()) from error


def _original(error: BaseException) -> BaseException:
    """The environment's own exception, out of the `RowError` that a batch may have put around it."""
    if isinstance(error, RowError) and error.__cause__:
        return error.__cause__
    return error


def _remedy(error: BaseException | None) -> str:
    """For a missing package. Gymnasium hides that behind an error of its own."""
    while error and not isinstance(error, ModuleNotFoundError):
        error = error.__cause__
    module = str(getattr(error, "name", "")).partition(".")[0]
    if module in ("pybullet", "pybullet_data", "pybullet_utils"):
        return f". {how_to_install('bullet', 'pybullet').rstrip('.')}"
    return f". Run: pip install {_PACKAGES[module]}" if module in _PACKAGES else ""


def _numbers_as_text(kwargs: Mapping[str, Any]) -> str:
    number = r"\s*[-+]?(\d[\d,]*\.?\d*|\.\d+)([eE][-+]?\d+)?\s*"
    return "".join(
        f' ENV_KWARGS gives {key} as the text "{value}". If it should be a number, write it as one, without quotes.'
        for key, value in kwargs.items()
        if isinstance(value, str) and re.fullmatch(number, value)
    )

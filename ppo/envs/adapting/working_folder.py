"""Run an environment's code in the folder that its relative paths lead from."""

import contextlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

_METHODS = ("reset", "step", "render", "start", "move", "cut")
"""The methods that run the user's code. The last three are a `Vector`'s."""


def working_in(folder: Path | None) -> AbstractContextManager[None]:
    """A block in which `folder` is the working folder. With None, the block changes nothing."""
    return contextlib.chdir(folder) if folder else contextlib.nullcontext()


def keep_working_in(folder: Path | None, env: Any) -> None:
    """Make the environment's methods run in `folder` from now on, since many load their models at each reset."""
    if folder is None:
        return
    for name in _METHODS:
        if hasattr(type(env), name):
            method = getattr(env, name)
            setattr(env, name, _called_in(folder, method))


def _called_in(folder: Path, method: Callable[..., Any]) -> Callable[..., Any]:
    """A function that calls `method` with `folder` as the working folder."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        with contextlib.chdir(folder):
            return method(*arguments, **keywords)

    return call

"""Run an environment's code in the folder that its relative paths lead from."""

import contextlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

_METHODS = ("reset", "step", "render")
_VECTOR_METHODS = ("start", "move")


def working_in(folder: Path | None) -> AbstractContextManager[None]:
    return contextlib.chdir(folder) if folder else contextlib.nullcontext()


def keep_working_in(folder: Path | None, env: Any) -> None:
    """Many environments load their models at each reset."""
    if folder is None:
        return
    for name in (*_METHODS, *_VECTOR_METHODS):
        if hasattr(type(env), name):
            setattr(env, name, _called_in(folder, getattr(env, name)))


def _called_in(folder: Path, method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        with contextlib.chdir(folder):
            return method(*arguments, **keywords)

    return call

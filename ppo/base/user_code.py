"""Find and import the Python files that params name."""

import functools
import importlib.util
import inspect
import os
import site
import sys
import sysconfig
import zlib
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from ppo.base.errors import InputError

Location = str | os.PathLike[str]

FILE_MODULE = "_ppo_env_"
"""How the name of a module that was imported from a file's path starts."""


@dataclass(frozen=True)
class InFile:
    """A class or function in a user's file or module. It travels to a worker by name, and is imported there."""

    place: Path | str
    """The file's path, or the module's name."""
    name: str

    def module(self) -> ModuleType:
        return import_file(self.place) if isinstance(self.place, Path) else importlib.import_module(self.place)

    def load(self) -> Any:
        return functools.reduce(getattr, self.name.split("."), self.module())


def loaded(maker: Any) -> Any:
    """The class or function itself, if this only names one in a file."""
    return maker.load() if isinstance(maker, InFile) else maker


def expanded(path: Location) -> Path:
    """With ~ as the home folder. Unlike `Path.expanduser`, it leaves a ~name that is nobody's as it is."""
    return Path(os.path.expanduser(path))


def find_file(path: Path, beside: Path | None, what: str) -> Path:
    # The last two places serve a run folder that came from another machine.
    for candidate in (path, beside / path, beside / path.name, beside / "source" / path.name) if beside else (path,):
        if candidate.is_file():
            return candidate.resolve()
    raise InputError(f"{what}: there is no file {path}. Correct the path, or copy the file beside the params.")


@functools.cache
def import_file(path: Path) -> ModuleType:
    name = f"{FILE_MODULE}{zlib.crc32(bytes(path)):08x}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # For the file's own imports.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    # A worker cannot import it by this name, so its classes must travel whole, not by reference.
    importlib.import_module("cloudpickle").register_pickle_by_value(module)
    return module


def accepts(function: Any, argument: str, *, by_name: bool = False) -> bool:
    """Whether a call may pass `argument`: as a named parameter or, unless `by_name`, in **kwargs."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # Native code may not say.
        return not by_name
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return argument in parameters or (takes_any and not by_name)


def is_users(path: str | None) -> bool:
    """Whether a file is neither Python's, an installed package's, nor ppo's."""
    return bool(path) and not str(path).startswith(_not_the_users())


@functools.cache
def _not_the_users() -> tuple[str, ...]:
    folders = (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        Path(__file__).parents[1],
    )
    return ("<", *(os.path.join(str(folder), "") for folder in folders))

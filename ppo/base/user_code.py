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
from ppo.base.files_read import watching_files

Location = str | os.PathLike[str]

FILE_MODULE = "_ppo_env_"
"""How the name of a module that was imported from a file's path starts."""
READ_AT_IMPORT: dict[Path, set[str]] = {}
"""For each module that params have named, the files that importing it read."""


@dataclass(frozen=True)
class InFile:
    """A class or function in a user's file or module. It travels to a worker by name, and is imported there."""

    place: Path | str
    """The file's path, or the module's name."""
    name: str

    def module(self) -> ModuleType:
        with watching_files() as opened:
            module = import_file(self.place) if isinstance(self.place, Path) else importlib.import_module(self.place)
        file = getattr(module, "__file__", None)
        if file and opened.read:
            READ_AT_IMPORT.setdefault(Path(file).resolve(), opened.read - opened.written)
        return module

    def load(self) -> Any:
        return functools.reduce(getattr, self.name.split("."), self.module())


def loaded(maker: Any) -> Any:
    """The class or function itself, if this only names one in a file."""
    return maker.load() if isinstance(maker, InFile) else maker


def expanded(path: Location) -> Path:
    """With ~ as the home folder. Unlike `Path.expanduser`, it leaves a ~name that is nobody's as it is."""
    return Path(os.path.expanduser(path))


def existing(path: Path, beside: Path | None) -> Path | None:
    """The full path of a file or folder that params name. It is `beside` their file, or else in the working folder."""
    candidates = [beside / path, path] if beside else [path]
    return next((candidate.resolve() for candidate in candidates if os.path.exists(candidate)), None)


def find_file(path: Path, beside: Path | None, what: str) -> Path:
    found = existing(path, beside)
    if found is None or not found.is_file():
        raise InputError(f"{what}: there is no file {path}. Correct the path, or copy the file beside the params.")
    return found


def import_from(folder: Path) -> None:
    """Let modules be imported from this folder, and not from another of the user's that has ones of the same names."""
    own_names = _module_names(folder)
    for index, entry in enumerate(sys.path):
        other = Path(entry).resolve()
        if other == folder:
            return
        if is_users(f"{other}{os.sep}") and own_names & _module_names(other):
            sys.path.insert(index, str(folder))
            return
    sys.path.append(str(folder))


def _module_names(folder: Path) -> set[str]:
    packages = {path.parent.name for path in folder.glob("*/__init__.py")}
    return (packages | {path.stem for path in folder.glob("*.py")}) - {"ppo"}


@functools.cache
def import_file(path: Path) -> ModuleType:
    name = f"{FILE_MODULE}{zlib.crc32(bytes(path)):08x}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    import_from(path.parent)  # For the file's own imports.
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

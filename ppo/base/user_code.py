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
"""A path, in any form that a user may give it in."""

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
        """Import the file or module, and note in `READ_AT_IMPORT` which files that read."""
        with watching_files() as opened:
            module = import_file(self.place) if isinstance(self.place, Path) else importlib.import_module(self.place)
        file = getattr(module, "__file__", None)
        if file and opened.read:
            # Only the first import runs the module. A file that it also wrote is its output, and no input.
            READ_AT_IMPORT.setdefault(Path(file).resolve(), opened.read - opened.written)
        return module

    def load(self) -> Any:
        """Import and return the class or function itself. Its name may have dots, as `Outer.Inner` does."""
        found = self.module()
        for attribute in self.name.split("."):
            found = getattr(found, attribute)
        return found


def loaded(maker: Any) -> Any:
    """The class or function that an `InFile` names. Any other value is returned as it is."""
    return maker.load() if isinstance(maker, InFile) else maker


def expanded(path: Location) -> Path:
    """The path with ~ replaced by the home folder. Unlike `Path.expanduser`, it accepts a ~name that is nobody's."""
    return Path(os.path.expanduser(path))


def existing(path: Path, beside: Path | None) -> Path | None:
    """The full path of a file or folder that params name, or None if it does not exist.

    It is looked for in `beside`, the folder of the params file, and then in the working folder.
    """
    candidates = [beside / path, path] if beside else [path]
    for candidate in candidates:
        if os.path.exists(candidate):
            return candidate.resolve()
    return None


def find_file(path: Path, beside: Path | None, what: str) -> Path:
    """The full path of a file that params name, in the folder `beside` or else in the working folder.

    If there is none, it raises an `InputError` that starts with `what`, such as the key that named the file.
    """
    found = existing(path, beside)
    if found is None or not found.is_file():
        raise InputError(f"{what}: there is no file {path}. Correct the path, or copy the file beside the params.")
    return found


def import_from(folder: Path) -> None:
    """Put a folder on `sys.path`, so that its modules can be imported.

    It goes last, where it hides no installed package, unless another of the user's folders has a module of the same
    name as one of its own. Then it goes before that folder.
    """
    own_names = _module_names(folder)
    for index, entry in enumerate(sys.path):
        other = Path(entry).resolve()
        if other == folder:
            return
        # The separator makes a library's folder itself count as the library's, as the files in it do.
        if is_users(f"{other}{os.sep}") and own_names & _module_names(other):
            sys.path.insert(index, str(folder))
            return
    sys.path.append(str(folder))


def _module_names(folder: Path) -> set[str]:
    """The names of the modules and packages that lie directly in a folder, apart from ppo itself."""
    packages = {path.parent.name for path in folder.glob("*/__init__.py")}
    modules = {path.stem for path in folder.glob("*.py")}
    return (packages | modules) - {"ppo"}


@functools.cache
def import_file(path: Path) -> ModuleType:
    """Import a Python file, once. The module is named after the whole path, so two files called env.py can coexist."""
    name = f"{FILE_MODULE}{zlib.crc32(bytes(path)):08x}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    import_from(path.parent)  # For the file's own imports.
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    spec.loader.exec_module(module)

    import cloudpickle  # Here, so that only a program that imports a user's file pays for it.

    # A worker cannot import the module by this name, so its classes must travel whole, not by reference.
    cloudpickle.register_pickle_by_value(module)
    return module


def accepts(function: Any, argument: str, *, by_name: bool = False) -> bool:
    """Whether a function takes the keyword `argument`: as a named parameter or, unless `by_name`, in **kwargs."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # Native code may have no signature. It is then taken to have only **kwargs.
        return not by_name
    if argument in parameters:
        return True
    has_kwargs = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return has_kwargs and not by_name


def is_users(path: str | None) -> bool:
    """Whether a file is the user's own: neither Python's, an installed package's, nor ppo's."""
    if not path:
        return False
    return not str(path).startswith(_library_prefixes())


@functools.cache
def _library_prefixes() -> tuple[str, ...]:
    """How the paths of files that are not the user's start. "<" starts a made-up path, such as `<string>`."""
    ppo_folder = str(Path(__file__).parents[1])
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), ppo_folder]
    folders += [os.path.realpath(folder) for folder in folders]  # A virtual environment may be reached by a link.
    with_separators = [os.path.join(folder, "") for folder in folders]
    return ("<", *with_separators)

"""Every file of the user's that a task reads: its code, its models with their meshes, and its data."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ppo.base.model_files import MODEL_SUFFIXES, files_of_model
from ppo.base.task_files import TaskFiles
from ppo.base.texts import texts_in
from ppo.base.user_code import READ_AT_IMPORT, is_users
from ppo.envs.files.own_files import Module, code_files
from ppo.envs.source import EnvSource

_SECRET = re.compile(
    r"secret|credential|passw|token(?!iz|is)|api.?key|private.?key|^id_|\.(pem|key|env)$", re.IGNORECASE
)
"""Runs get shared, so a file with such a name, or a hidden one, is never copied."""
_NOT_DATA = (".py", ".pyc", ".so", ".dll", ".dylib")


def task_files(source: EnvSource, read: Iterable[str] = (), others: Any = ()) -> TaskFiles:
    """`read` are the paths that a copy was seen to open. `others` are more params that may name files or code."""
    working_folder = source.working_folder or Path.cwd()
    code = code_files(source, list(texts_in([source.kwargs, others])))
    import_folders = list(dict.fromkeys(module.root for module in code))
    projects = [working_folder, *import_folders, *([source.folder] if source.folder else [])]

    arguments = [source.all_kwargs, others, [wrapper.kwargs for wrapper in source.wrappers]]
    named = _existing(texts_in(arguments), working_folder)
    opened = _existing([*read, *_read_at_import(code)], working_folder)
    beside_code: list[Path] = []
    for module in code:
        opened |= _existing(module.texts, working_folder)
        beside_code += _existing((text.lstrip("/") for text in module.texts), module.path.parent).values()
    # A file that the params name may be anywhere. One that the code opens counts only within the user's project.
    opened = {name: path for name, path in opened.items() if _is_data(path, projects)}
    data = [*named.values(), *opened.values(), *(path for path in beside_code if _is_data(path, projects))]

    paths = [module.path for module in code]
    for path in data:
        paths += files_of_model(path) if path.suffix.lower() in MODEL_SUFFIXES else [path]
    for path in opened.values():
        paths += _fellows(path, projects)
    paths = [path for path in dict.fromkeys(paths) if is_users(str(path)) and not _is_secret(path)]
    is_relative = any(not os.path.isabs(name) and path in paths for name, path in (named | opened).items())
    return TaskFiles(paths, import_folders, working_folder if is_relative else None)


def _read_at_import(code: Sequence[Module]) -> list[str]:
    return [name for module in code for name in READ_AT_IMPORT.get(module.path, ())]


def _existing(names: Iterable[str], folder: Path) -> dict[str, Path]:
    """The files that these texts name, each under its text."""
    return {name: Path(os.path.abspath(folder / name)) for name in sorted(names) if os.path.isfile(folder / name)}


def _is_data(path: Path, projects: Sequence[Path]) -> bool:
    if path.suffix.lower() in _NOT_DATA:
        return False
    within = [path.relative_to(project) for project in projects if path.is_relative_to(project)]
    is_plain = [not any(part.startswith(".") for part in relative.parts) for relative in within]
    is_system = path.parts[1:2] in (("proc",), ("sys",), ("dev",), ("etc",), ("usr",))
    return (any(is_plain) and not is_system) or path.suffix.lower() in MODEL_SUFFIXES


def _fellows(path: Path, projects: Sequence[Path]) -> Iterator[Path]:
    """A task that reads levels/3.txt reads the other levels in later episodes."""
    if path.parent not in projects and path.suffix and any(map(path.is_relative_to, projects)):
        yield from (other for other in sorted(path.parent.glob(f"*{path.suffix}")) if other.is_file())


def _is_secret(path: Path) -> bool:
    return path.name.startswith(".") or (path.suffix != ".py" and bool(_SECRET.search(path.name)))

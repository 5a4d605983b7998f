"""Every file of the user's that a task reads: its code, its models with their meshes, and its data.

A source is the recipe for a task's environments, and a copy is one made from it. A model is a robot's or a scene's
file, such as a URDF.
"""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ppo.base.model_files import files_of_model
from ppo.base.model_text import MODEL_SUFFIXES
from ppo.base.task_files import TaskFiles
from ppo.base.texts import texts_in
from ppo.base.user_code import READ_AT_IMPORT, is_users
from ppo.envs.files.own_files import Module, code_files
from ppo.envs.source import EnvSource

SECRET_NAME = re.compile(
    r"secret|credential|passw|token(?!iz|is)|api.?key|private.?key|^id_|\.(pem|key|env)$", re.IGNORECASE
)
"""Runs get shared, so a hidden file, or data with such a name, is never copied. A module that the task imports is."""
_CODE_SUFFIXES = (".py", ".pyc", ".so", ".dll", ".dylib")
_SYSTEM_FOLDERS = ("proc", "sys", "dev", "etc", "usr")
"""Folders at the root that hold no task's data, even when the working folder is the root itself."""


def task_files(source: EnvSource, read: Iterable[str] = (), others: Any = ()) -> TaskFiles:
    """The user's files that a run must keep in order to make this task again.

    `read` are the paths that a copy was seen to open. `others` are more params' values, which may name files or code.
    """
    working_folder = source.working_folder or Path.cwd()
    code = code_files(source, list(texts_in([source.kwargs, others])))
    import_folders = list(dict.fromkeys(module.root for module in code))
    project_folders = [working_folder, *import_folders]
    if source.folder:
        project_folders.append(source.folder)

    # A file that the params name may be anywhere. One that the code opens counts only within the user's project.
    arguments = [source.all_kwargs, others, [wrapper.kwargs for wrapper in source.wrappers]]
    named = _existing(texts_in(arguments), working_folder)
    all_opened = _opened_files(code, read, working_folder)
    opened = {text: path for text, path in all_opened.items() if _is_data(path, project_folders)}
    beside_code = [path for path in _models_beside(code) if _is_data(path, project_folders)]

    candidates = [module.path for module in code]
    for path in [*named.values(), *opened.values(), *beside_code]:
        candidates += files_of_model(path) if _is_model(path) else [path]
    for path in opened.values():
        candidates += _siblings(path, project_folders)
    paths = [path for path in dict.fromkeys(candidates) if is_users(str(path)) and not _is_secret(path)]

    # The working folder matters only if a file that is kept is found by a relative path.
    has_relative_path = any(not os.path.isabs(text) and path in paths for text, path in (named | opened).items())
    return TaskFiles(paths, import_folders, working_folder=working_folder if has_relative_path else None)


def _opened_files(code: Sequence[Module], read: Iterable[str], working_folder: Path) -> dict[str, Path]:
    """The files that the task opens, each under the text that it is opened by.

    Those are the ones that a copy has `read`, those that importing its `code` read, and the models that the code names.
    """
    texts = list(read)
    for module in code:
        texts += READ_AT_IMPORT.get(module.path, ())
    opened = _existing(texts, working_folder)
    for module in code:
        opened |= _existing(module.model_names, working_folder)
    return opened


def _models_beside(code: Sequence[Module]) -> list[Path]:
    """The models that each module names relative to its own folder, as in `os.path.dirname(__file__) + "/arm.urdf"`."""
    paths: list[Path] = []
    for module in code:
        relative_names = [name.lstrip("/") for name in module.model_names]
        paths += _existing(relative_names, module.path.parent).values()
    return paths


def _existing(texts: Iterable[str], folder: Path) -> dict[str, Path]:
    """The full path of each file that one of these texts names, seen from `folder`, under that text."""
    paths = {}
    for text in sorted(texts):
        if os.path.isfile(folder / text):
            paths[text] = Path(os.path.abspath(folder / text))
    return paths


def _is_model(path: Path) -> bool:
    return path.suffix.lower() in MODEL_SUFFIXES


def _is_data(path: Path, project_folders: Sequence[Path]) -> bool:
    """Whether a file that the task opened is its data: a model anywhere, or what is in plain sight in the project."""
    if _is_model(path):
        return True
    is_systems = len(path.parts) > 1 and path.parts[1] in _SYSTEM_FOLDERS
    if is_systems or path.suffix.lower() in _CODE_SUFFIXES:
        return False
    return any(_is_visible_in(folder, path) for folder in project_folders)


def _is_visible_in(folder: Path, path: Path) -> bool:
    """Whether a file lies within the folder, and neither it nor any folder on the way to it is hidden."""
    if not path.is_relative_to(folder):
        return False
    return not any(part.startswith(".") for part in path.relative_to(folder).parts)


def _siblings(path: Path, project_folders: Sequence[Path]) -> list[Path]:
    """The files with the same suffix as this one and in the same folder, if that is a subfolder of the project.

    A task that reads levels/3.txt reads the other levels in later episodes.
    """
    is_in_project = any(path.is_relative_to(folder) for folder in project_folders)
    is_in_subfolder = is_in_project and path.parent not in project_folders
    if not is_in_subfolder or not path.suffix:
        return []
    return [sibling for sibling in sorted(path.parent.glob(f"*{path.suffix}")) if sibling.is_file()]


def _is_secret(path: Path) -> bool:
    """Whether a file is hidden, or is data whose name suggests a password or a key."""
    if path.name.startswith("."):
        return True
    return path.suffix != ".py" and bool(SECRET_NAME.search(path.name))

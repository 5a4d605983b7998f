"""Find the files that an import would run, without running any.

The standard library's `modulefinder` would not do. It raises an AttributeError at a package with no `__init__.py`,
which many users' projects have.
"""

import ast
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ppo.base.user_code import is_users


class ModuleFile(NamedTuple):
    """Where a module lies."""

    root: Path
    """The folder that it is imported from, as on `sys.path`."""
    path: Path


def files_of_module(name: str) -> list[ModuleFile]:
    """The file of the module with this dotted name, after those of the packages that it is in."""
    file = getattr(sys.modules.get(name), "__file__", None)
    if not file:  # It has not been imported.
        return _files_run_by(name, roots=map(Path, sys.path))
    path = Path(file).resolve()
    folders_deep = name.count(".")
    if path.stem == "__init__":
        folders_deep += 1
    root = path.parents[folders_deep]
    return [*_files_run_by(name, [root]), ModuleFile(root, path)]


def files_imported_by(module: ModuleFile, tree: ast.AST) -> list[ModuleFile]:
    """The files in the user's folders that a module imports, anywhere in its syntax `tree`, even within functions."""
    users_folders = [Path(folder) for folder in sys.path if is_users(f"{Path(folder).resolve()}/")]
    roots = [module.root, *users_folders]
    files = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name in _imported_names(node, module):
                files += _files_run_by(name, roots)
    return files


def _imported_names(statement: ast.Import | ast.ImportFrom, module: ModuleFile) -> list[str]:
    """The full dotted names that a statement in this module imports: a.b and a.c for `from a import b, c`."""
    prefix: list[str] = []
    if isinstance(statement, ast.ImportFrom):
        if statement.level:  # A relative import, with this many dots.
            own_parts = module.path.relative_to(module.root).parts
            prefix += own_parts[: -statement.level]
        if statement.module:
            prefix.append(statement.module)
    return [".".join([*prefix, alias.name]) for alias in statement.names]


def _files_run_by(name: str, roots: Iterable[Path]) -> list[ModuleFile]:
    """The files that importing a dotted name runs, from the first of the `roots` that has any.

    For a.b those may be a/__init__.py and a/b.py. A part of the name that is no file, such as a class, is passed over.
    """
    for root in roots:
        root = root.resolve()
        files = []
        stem = root
        for part in name.split("."):
            stem = stem / part
            for path in (stem / "__init__.py", Path(f"{stem}.py")):
                if path.is_file():
                    files.append(ModuleFile(root, path))
        if files:
            return files
    return []

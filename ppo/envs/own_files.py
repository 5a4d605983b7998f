"""The user's own files that an environment is made of: its modules, what they import, and the models that they name."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import EnvSpec

from ppo.base import InFile
from ppo.base.user_code import is_users
from ppo.envs.adapter import layers_of
from ppo.envs.source import EnvSource

MAX_FILES, MAX_BYTES = 500, 2**20
_MODELS = (".urdf", ".sdf", ".xml", ".mjcf")


def user_files(source: EnvSource) -> dict[str, bytes]:
    """Their contents, each under its path from the folder that it is imported from. Larger files are left out."""
    makers = [source.maker, *(wrapper.maker for wrapper in source.wrappers), *map(type, layers_of(source.lent))]
    waiting = [place for maker in makers for place in _places_of(maker, source.name)]
    waiting += _models(list(source.kwargs.values()), [Path.cwd()], Path.cwd())
    waiting += [(path.parent, path) for path in _scripts(source.kwargs)]
    files: dict[str, bytes] = {}
    while waiting and len(files) < MAX_FILES:
        root, path = waiting.pop(0)
        name = path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
        with suppress(OSError, SyntaxError, ValueError):
            if name not in files and is_users(str(path)) and path.stat().st_size <= MAX_BYTES:
                files[name] = path.read_bytes()
                waiting += _named_in(ast.parse(files[name]), root, path) if path.suffix == ".py" else ()
    return files


def _places_of(maker: Any, env_id: str) -> Iterator[tuple[Path, Path]]:
    if isinstance(maker, EnvSpec):  # The module that registers an id may give it its arguments and time limit.
        home, entry = env_id.rpartition(":")[0], maker.entry_point
        yield from _places_of(InFile(Path(home) if home.lower().endswith(".py") else home, ""), "")
        maker = InFile(*entry.split(":")) if isinstance(entry, str) else entry
    place = maker.place if isinstance(maker, InFile) else getattr(getattr(maker, "func", maker), "__module__", None)
    if isinstance(place, Path):
        yield place.parent, place
    elif file := getattr(sys.modules.get(place or ""), "__file__", None):
        path = Path(file).resolve()
        yield path.parents[str(place).count(".") + (path.stem == "__init__")], path
    elif place:
        yield from _modules(place, map(Path, sys.path))


def _scripts(value: Any) -> Iterator[Path]:
    """The files that the arguments name as "file.py:function"."""
    for part in (*value, *value.values()) if isinstance(value, dict) else ():
        yield from _scripts(part)
    if isinstance(value, str) and (file := value.rpartition(":")[0]).lower().endswith(".py"):
        yield Path(file).resolve()


def _modules(name: str, roots: Any) -> Iterator[tuple[Path, Path]]:
    """The files that importing this name runs, found without running them."""
    parts = name.split(".")
    for root in roots:
        stems = [root.resolve().joinpath(*parts[: depth + 1]) for depth in range(len(parts))]
        paths = [path for stem in stems for path in (stem / "__init__.py", Path(f"{stem}.py")) if path.is_file()]
        if paths:
            yield from ((root.resolve(), path) for path in paths)
            return


def _named_in(tree: ast.AST, root: Path, path: Path) -> Iterator[tuple[Path, Path]]:
    roots = [root, *(Path(folder) for folder in sys.path if is_users(f"{Path(folder).resolve()}/"))]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
            if level := getattr(node, "level", 0):
                prefix = [*path.relative_to(root).parts[:-level], *prefix]
            for alias in node.names:
                yield from _modules(".".join([*prefix, alias.name]), roots)
        elif isinstance(node, ast.Constant):  # A suffix alone, as in `Path(__file__).with_suffix(".urdf")`.
            yield from _models(
                [path.stem + str(node.value) if node.value in _MODELS else node.value], [path.parent, Path.cwd()], root
            )


def _models(values: list[Any], folders: list[Path], root: Path) -> list[tuple[Path, Path]]:
    names = [
        value for value in values if isinstance(value, str) and value.lower().endswith(_MODELS) and len(value) < 250
    ]
    paths = [folder / form for name in names for form in (name, name.lstrip("/")) for folder in folders]
    return [(root, path.resolve()) for path in paths if path.is_file()]

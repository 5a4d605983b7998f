"""The user's own modules that an environment is made of, and all that they import, found without running them."""

import ast
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import EnvSpec

from ppo.base import InFile
from ppo.base.model_files import MODEL_SUFFIXES
from ppo.base.user_code import is_users
from ppo.envs.adapting.adapter import layers_of
from ppo.envs.source import EnvSource

MAX_MODULES = 2000
MAX_NAME_LENGTH = 250

Place = tuple[Path, Path]
"""The folder that a module is imported from, and its file."""


@dataclass(frozen=True)
class Module:
    root: Path
    """The folder that it is imported from."""
    path: Path
    texts: list[str]
    """The texts in it that may be files' names."""


def code_files(source: EnvSource, texts: Sequence[str]) -> list[Module]:
    """`texts` may name more code, as `file.py:function` or `module:function`."""
    makers = [source.maker, *(wrapper.maker for wrapper in source.wrappers), *map(type, layers_of(source.lent))]
    for text in texts:
        home, colon, name = text.rpartition(":")
        if home.lower().endswith(".py"):
            makers.append(InFile(Path(home).resolve(), name))
        elif colon and all(part.isidentifier() for part in (*home.split("."), name)):
            makers.append(InFile(home, name))
    waiting = [place for maker in makers for place in _places_of(maker, source.name)]
    modules: dict[Path, Module] = {}
    while waiting and len(modules) < MAX_MODULES:
        root, path = waiting.pop(0)
        if path in modules or not is_users(str(path)):
            continue
        with suppress(OSError, SyntaxError, ValueError):
            tree = ast.parse(path.read_bytes())
            modules[path] = Module(root, path, list(_file_names_in(tree, path)))
            waiting += _imported_by(tree, root, path)
    return list(modules.values())


def _places_of(maker: Any, env_id: str) -> Iterator[Place]:
    if isinstance(maker, EnvSpec):  # The module that registers an id may give it its arguments and time limit.
        home = env_id.rpartition(":")[0]
        yield from _places_of(InFile(Path(home) if home.lower().endswith(".py") else home, ""), "")
        entry = maker.entry_point
        maker = InFile(*entry.split(":")) if isinstance(entry, str) else entry
    place = maker.place if isinstance(maker, InFile) else getattr(getattr(maker, "func", maker), "__module__", None)
    if isinstance(place, Path):
        yield place.parent, place
        return
    file = getattr(sys.modules.get(place or ""), "__file__", None)
    if file:
        path = Path(file).resolve()
        depth = str(place).count(".") + (path.stem == "__init__")
        yield from _modules(str(place), [path.parents[depth]])  # With the packages that it is in.
        yield path.parents[depth], path
    elif place:
        yield from _modules(place, map(Path, sys.path))


def _modules(name: str, roots: Iterable[Path]) -> Iterator[Place]:
    """The files that importing this name runs."""
    parts = name.split(".")
    for root in roots:
        stems = [root.resolve().joinpath(*parts[: depth + 1]) for depth in range(len(parts))]
        paths = [path for stem in stems for path in (stem / "__init__.py", Path(f"{stem}.py")) if path.is_file()]
        if paths:
            yield from ((root.resolve(), path) for path in paths)
            return


def _imported_by(tree: ast.AST, root: Path, path: Path) -> Iterator[Place]:
    roots = [root, *(Path(folder) for folder in sys.path if is_users(f"{Path(folder).resolve()}/"))]
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        prefix = [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
        if isinstance(node, ast.ImportFrom) and node.level:
            prefix = [*path.relative_to(root).parts[: -node.level], *prefix]
        for alias in node.names:
            yield from _modules(".".join([*prefix, alias.name]), roots)


def _file_names_in(tree: ast.AST, path: Path) -> Iterator[str]:
    """The names of models, which a simulator opens in native code, unseen. Some are built from several texts."""
    for node in ast.walk(tree):
        parts = _joined_texts(node)
        name = "/".join(parts)
        if name in MODEL_SUFFIXES:  # A suffix alone, as in `Path(__file__).with_suffix(".urdf")`.
            yield path.stem + name
        elif name.lower().endswith((*MODEL_SUFFIXES, ".obj", ".stl")) and len(name) < MAX_NAME_LENGTH:
            yield name


def _joined_texts(node: ast.AST) -> list[str]:
    """The texts of `"a"`, of `folder / "a" / "b"` or of `os.path.join(folder, "a", "b")`."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return [node.value]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return _joined_texts(node.left) + _joined_texts(node.right)
    if isinstance(node, ast.Call):
        return [
            text for argument in node.args if isinstance(argument, ast.Constant) for text in _joined_texts(argument)
        ]
    return []

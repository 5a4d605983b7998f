"""Read params files and `--set` arguments into plain dicts, without judging their keys."""

import json
import tomllib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ppo.base import InputError, command, did_you_mean, expanded, remedy
from ppo.config.foreign import is_zoo_entry, is_zoo_file
from ppo.config.values import Typed

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 100_000

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the checkout's configs/ folder as ppo/tuned/.
_TUNED = (_PACKAGE / "tuned", _PACKAGE.parent / "configs")
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"


def find_params(name: str | Path) -> Path:
    """The file at `name`, or the tuned params of that name, such as "pendulum"."""
    path = expanded(name)
    if path.is_file():
        return path
    tuned = {file.stem: file for folder in _TUNED for file in folder.glob("*.json")}
    if str(name).lower() in tuned:
        return tuned[str(name).lower()]
    if path.is_dir():
        way = remedy("add --resume", "call Agent.resume")
        raise InputError(f"{name} is a folder. Name a params file, or {way} to continue a run.")
    near = did_you_mean(str(name), map(str, path.parent.glob("*.*"))) if path.suffix else ""
    raise InputError(f"{name}: no such file.{near} Tuned params by name: {', '.join(sorted(tuned))}.")


def read_params(path: Path, is_pyyaml: bool = False) -> dict[str, Any]:
    """A file that `is_pyyaml` may have that library's tags for Python objects. Nothing is built or imported."""
    parse = _PARSERS.get(path.suffix.lower())
    parse = partial(_yaml, is_pyyaml=is_pyyaml) if parse is _yaml else parse
    if parse is None:
        raise InputError(f"{path}: a params file's name ends in .json, .yaml, .yml or .toml. Rename it.")
    text = ""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise ValueError(f"is over {MAX_BYTES // 1024} KiB, too large for a params file")
        text = raw.decode(json.detect_encoding(raw))
        params = parse(text.replace("\r\n", "\n").replace("\r", "\n"))
        check_size(params)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not Unicode text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}.") from None
    except ValueError as error:
        hint = " It has no-break spaces, as pasted from a web page; retype them." if "\xa0" in text else ""
        raise InputError(f"{path}: {error}.{hint}") from None
    if not isinstance(params, dict):
        raise InputError(f'{path}: must hold keys and values, such as {{"ENV_ID": "Pendulum-v1"}}.')
    return params


def refuse_if_zoo(path: Path) -> None:
    try:
        tree = read_params(path, is_pyyaml=True)
    except InputError:
        return
    if is_zoo_file(tree):
        task = [] if is_zoo_entry(tree) or len(tree) == 1 else ["--env", "ID"]
        way = command("convert", path, *task, "--out", "params.json")
        raise InputError(f"{path} holds Stable-Baselines3's params. Convert it first: {way}") from None


def parse_assignments(assignments: Iterable[str], flag: str = "--set") -> dict[str, Any]:
    """`KEY=VALUE` texts as params. A value is read as YAML: `0.9`, `[64, 64]`, `{g: 9.8}`."""
    pairs = []
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not text.strip():
            raise InputError(f"{flag} {assignment}: write KEY=VALUE, such as GAMMA=0.9.")
        # YAML would take the " #2" of a name for a comment, and "a: b" for a mapping.
        is_plain_text = text.lstrip()[0] not in "[{\"'" and ("#" in text or ": " in text)
        try:
            pairs.append((key.strip(), text if is_plain_text else _yaml(text)))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{flag} {key}: {error}.") from None
    try:
        return _unique(pairs)
    except ValueError as error:
        raise InputError(f"{flag}: {error}.") from None


def check_size(tree: Any) -> None:
    level = [tree]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for node in level
            if isinstance(node, dict | list | tuple)
            for child in (node.values() if isinstance(node, dict) else node)
        ]
        if len(level) > MAX_VALUES:
            raise ValueError(f"holds more than {MAX_VALUES:,} values")
    if level:
        raise ValueError(_TOO_DEEP)


def _unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"{key} is given twice. Keep one")
        mapping[key] = value
    return mapping


def _json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_unique, parse_float=Typed.decimal)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"line {error.lineno}, column {error.colno}: {error.msg}. JSON takes straight double "
            "quotes and decimal points, and no comments or comma after the last item"
        ) from None


def _toml(text: str) -> Any:
    return tomllib.loads(text, parse_float=Typed.decimal)


def _merged(sources: list[Any]) -> dict[str, Any]:
    """What YAML's `<<` brings in. Of several mappings, the first wins."""
    parts = [part for source in sources for part in (source if isinstance(source, list) else [source])]
    if not all(isinstance(part, dict) for part in parts):
        raise ValueError("has a << that names no mapping. Point it at one, as in <<: *defaults")
    return {key: value for part in reversed(parts) for key, value in part.items()}


def _yaml(text: str, is_pyyaml: bool = False) -> Any:
    from ruamel.yaml import YAML, MappingNode, SequenceNode
    from ruamel.yaml.error import YAMLError

    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH + 2

    # Walking the nodes keeps numbers' spelling, and stops aliases that expand without end.
    def build(node: Any, budget: Iterator[int]) -> Any:
        if next(budget, None) is None:
            raise ValueError(f"holds more than {MAX_VALUES:,} values")
        if isinstance(node, MappingNode):
            pairs = [(key, build(item, budget)) for key, item in node.value]
            own = _unique((str(build(key, budget)), item) for key, item in pairs if not key.tag.endswith(":merge"))
            return _merged([item for key, item in pairs if key.tag.endswith(":merge")]) | own
        if is_pyyaml and ":python/name:" in node.tag:
            return node.tag.rpartition(":")[2]
        if is_pyyaml and node.tag.endswith(":collections.OrderedDict"):
            match [build(item, budget) for item in node.value]:
                case [list(pairs)] if all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
                    return _unique((str(key), item) for key, item in pairs)
        if isinstance(node, SequenceNode):
            return [build(item, budget) for item in node.value]
        if is_pyyaml and node.style is None and node.value.lower() in ("yes", "on", "no", "off"):
            return node.value.lower() in ("yes", "on")  # PyYAML reads YAML 1.1.
        if node.tag.endswith(":timestamp"):
            return node.value
        return Typed.keep(yaml.constructor.construct_object(node), node.value)

    try:
        root = yaml.compose(text)
        return None if root is None else build(root, iter(range(MAX_VALUES)))
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        if "depth" in str(problem):
            raise ValueError(_TOO_DEEP) from None
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        raise ValueError(place + (problem or str(error).splitlines()[0])) from None


_PARSERS: dict[str, Callable[[str], Any]] = {".json": _json, ".yaml": _yaml, ".yml": _yaml, ".toml": _toml}

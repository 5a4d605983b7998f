"""Read params files and `--set` arguments into plain dicts, without judging their keys."""

import json
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ppo.base import InputError, command, did_you_mean, expanded, remedy
from ppo.config.foreign import is_zoo_entry, is_zoo_file
from ppo.config.spelling import spelled_float
from ppo.config.trees import TOO_DEEP, check_size, unique_dict

MAX_BYTES = 256 * 1024

_SUFFIXES = (".json", ".yaml", ".yml", ".toml")
_NO_BREAK_SPACE = "\xa0"
_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the checkout's configs/ folder as ppo/tuned/.
_TUNED_FOLDERS = (_PACKAGE / "tuned", _PACKAGE.parent / "configs")


def find_params(name: str | Path) -> Path:
    """The file at `name`, or the tuned params of that name, such as "pendulum"."""
    path = expanded(name)
    if path.is_file():
        return path
    tuned = _tuned_files()
    if str(name).lower() in tuned:
        return tuned[str(name).lower()]
    if path.is_dir():
        way = remedy("add --resume", "call Agent.resume")
        raise InputError(f"{name} is a folder. Name a params file, or {way} to continue a run.")
    hint = ""
    if path.suffix:
        neighbours = [str(file) for file in path.parent.glob("*.*")]
        hint = did_you_mean(str(name), neighbours)
    raise InputError(f"{name}: no such file.{hint} Tuned params by name: {', '.join(sorted(tuned))}.")


def _tuned_files() -> dict[str, Path]:
    """The params files that come with ppo, by their names without `.json`."""
    files = {}
    for folder in _TUNED_FOLDERS:
        for file in folder.glob("*.json"):
            files[file.stem] = file
    return files


def read_params(path: Path, is_pyyaml: bool = False) -> dict[str, Any]:
    """The keys and values in a JSON, YAML or TOML file. Raises `InputError` with the file's name and its fault.

    A file that `is_pyyaml` may have that library's tags for Python objects. Nothing is built or imported.
    """
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"{path}: a params file's name ends in .json, .yaml, .yml or .toml. Rename it.")
    text = _read_text(path)
    try:
        params = _parse(text, suffix, is_pyyaml)
        check_size(params)
    except RecursionError:
        raise InputError(f"{path}: {TOO_DEEP}.") from None
    except ValueError as error:
        hint = " It has no-break spaces, as pasted from a web page; retype them." if _NO_BREAK_SPACE in text else ""
        raise InputError(f"{path}: {error}.{hint}") from None
    if not isinstance(params, dict):
        raise InputError(f'{path}: must hold keys and values, such as {{"ENV_ID": "Pendulum-v1"}}.')
    return params


def _read_text(path: Path) -> str:
    """A small file's text, in any Unicode encoding, with each line ending as a line feed."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except ValueError as error:  # The name has a null byte.
        raise InputError(f"{path}: {error}.") from None
    if len(raw) > MAX_BYTES:
        raise InputError(f"{path}: is over {MAX_BYTES // 1024} KiB, too large for a params file.")
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not Unicode text. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _parse(text: str, suffix: str, is_pyyaml: bool = False) -> Any:
    """The value that text in the format of this suffix holds. Raises `ValueError` with the place of a fault."""
    if suffix == ".json":
        return _parse_json(text)
    if suffix == ".toml":
        return tomllib.loads(text, parse_float=spelled_float)
    from ppo.config.yaml_text import parse_yaml  # Its library takes time to import, and many commands read no YAML.

    return parse_yaml(text, is_pyyaml)


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=unique_dict, parse_float=spelled_float)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"line {error.lineno}, column {error.colno}: {error.msg}. JSON takes straight double "
            "quotes and decimal points, and no comments or comma after the last item"
        ) from None


def refuse_if_zoo(path: Path) -> None:
    """Raise `InputError` with the command that converts the file, if it holds params of Stable-Baselines3's Zoo."""
    try:
        tree = read_params(path, is_pyyaml=True)
    except InputError:
        return
    if not is_zoo_file(tree):
        return
    has_one_task = is_zoo_entry(tree) or len(tree) == 1
    task_flag = [] if has_one_task else ["--env", "ID"]
    way = command("convert", path, *task_flag, "--out", "params.json")
    raise InputError(f"{path} holds Stable-Baselines3's params. Convert it first: {way}") from None


def parse_assignments(assignments: Iterable[str], flag: str = "--set") -> dict[str, Any]:
    """`KEY=VALUE` texts as params. A value is read as YAML: `0.9`, `[64, 64]`, `{g: 9.8}`. Errors name the `flag`."""
    pairs = []
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not text.strip():
            raise InputError(f"{flag} {assignment}: write KEY=VALUE, such as GAMMA=0.9.")
        try:
            value = _assigned_value(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{flag} {key}: {error}.") from None
        pairs.append((key.strip(), value))
    try:
        return unique_dict(pairs)
    except ValueError as error:
        raise InputError(f"{flag}: {error}.") from None


def _assigned_value(text: str) -> Any:
    """The value that the text after an equals sign stands for."""
    has_brackets_or_quotes = text.lstrip().startswith(("[", "{", '"', "'"))
    # YAML would take the " #2" of a name for a comment, and "a: b" for a mapping.
    would_be_misread = "#" in text or ": " in text
    if would_be_misread and not has_brackets_or_quotes:
        return text
    return _parse(text, suffix=".yaml")

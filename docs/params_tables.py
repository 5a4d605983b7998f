"""Write the tables of params.md from `ppo/config/keys.py`. `make docs` runs this, and a test checks the result."""

import ast
import inspect
import itertools
import json
import re
from pathlib import Path
from typing import Any

from ppo.config import KEYS, Config, Is, Schedule, key_of

ON_RESUME = {Is.FIXED: "No", Is.CODE: "Only its file's path", Is.LEARNED_OR_SCHEDULED: "To another schedule"}


def shown(value: Any) -> str:
    value = [value.start, value.end] if isinstance(value, Schedule) else value
    return f"`{value if isinstance(value, str) else re.sub(r'[.]0(?![0-9])', '', json.dumps(value))}`"


def row(field: str, meaning: str) -> str:
    key, info = KEYS[field], Config.model_fields[field]
    usual = "required" if info.is_required() else key.rule or ("" if info.default is None else shown(info.default))
    defaults = [usual, *(f"{shown(value)} if {case}" for case, value in key.defaults.items())]
    meaning = " ".join(meaning.split()) + (f" Used only if {key.only}." if key.only else "")
    may_change = next((words for trait, words in ON_RESUME.items() if trait in key.traits), "Yes")
    return (
        f"| `{key_of(field)}` | {meaning} | {'; '.join(filter(None, defaults))} | {key.read.__doc__} | {may_change} |"
    )


def tables() -> dict[str, list[str]]:
    """The lines of a table for each heading. In the source, a heading is a comment with a blank line above it."""
    source = inspect.getsource(Config)
    lines, found = source.splitlines(), dict[str, list[str]]()
    for field, docstring in itertools.pairwise(ast.parse(source).body[0].body):  # type: ignore[attr-defined]
        if isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name):
            if not isinstance(docstring, ast.Expr):
                raise SystemExit(f"Config.{field.target.id} needs a docstring under it, which gives its meaning.")
            heading = re.findall(r"\n\n    # (.*)", "\n".join(lines[: field.lineno]))[-1]
            table = found.setdefault(
                heading, ["| Key | Meaning | Default | Values | May change on a resume |", "|---" * 5 + "|"]
            )
            table.append(row(field.target.id, ast.literal_eval(docstring.value)))
    renamed = [f"| `{key_of(field)}` | `{key.recorded}` |" for field, key in KEYS.items() if key.recorded]
    return found | {"Names in `run_config.json`": ["| Key | Name |", "|---|---|", *renamed]}


def with_tables(manual: str) -> str:
    """The manual, with the first table under each heading written anew."""
    for heading, lines in tables().items():
        if not (
            match := re.search(rf"^## {re.escape(heading)}\n(?:[^|#\n].*\n|\n)*((?:\|.*\n)+)", manual, re.MULTILINE)
        ):
            raise SystemExit(f'params.md needs a heading "## {heading}" with a table under it.')
        manual = manual[: match.start(1)] + "\n".join(lines) + "\n" + manual[match.end(1) :]
    return manual


if __name__ == "__main__":
    path = Path(__file__).with_name("params.md")
    path.write_text(with_tables(path.read_text(encoding="utf-8")), encoding="utf-8")

"""What `ppo.config.keys` says of each key, as words and as a JSON Schema."""

import ast
import inspect
import itertools
import json
import re
import textwrap
from typing import Any, NamedTuple

from ppo.base import InputError
from ppo.config.key import Is
from ppo.config.keys import KEYS, Config, key_of, plain
from ppo.config.values import schema_of

_ON_RESUME = {Is.FIXED: "No", Is.CODE: "Only its file's path", Is.LEARNED_OR_SCHEDULED: "To another schedule"}


class Entry(NamedTuple):
    """Code is between backticks."""

    heading: str
    meaning: str
    default: str
    values: str
    may_change: str


def entries() -> dict[str, Entry]:
    """By field. In the source, a heading is a comment with a blank line above it."""
    source = inspect.getsource(Config)
    lines, found = source.splitlines(), dict[str, Entry]()
    for node, docstring in itertools.pairwise(ast.parse(source).body[0].body):  # type: ignore[attr-defined]
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            assert isinstance(docstring, ast.Expr), f"Config.{node.target.id} needs its meaning, as a docstring"
            heading = re.findall(r"\n\n    # (.*)", "\n".join(lines[: node.lineno]))[-1]
            found[node.target.id] = _entry(node.target.id, heading, ast.literal_eval(docstring.value))
    return found


def _entry(field: str, heading: str, meaning: str) -> Entry:
    key, info = KEYS[field], Config.model_fields[field]
    usual = "required" if info.is_required() else key.rule or ("" if info.default is None else _shown(info.default))
    defaults = [usual, *(f"{_shown(value)} if {case}" for case, value in key.defaults.items())]
    meaning = " ".join(meaning.split()) + (f" Used only if {key.only}." if key.only else "")
    may_change = next((words for trait, words in _ON_RESUME.items() if trait in key.traits), "Yes")
    return Entry(heading, meaning, "; ".join(filter(None, defaults)), str(key.read.__doc__), may_change)


def _shown(value: Any) -> str:
    value = plain(value, is_brief=True)
    return f"`{value if isinstance(value, str) else re.sub(r'[.]0(?![0-9])', '', json.dumps(value))}`"


def _chosen(field: str | None) -> dict[str, Entry]:
    if field and field not in KEYS:
        raise InputError(f"{field} is not a params key. `ppo params` lists them.")
    return {name: entry for name, entry in entries().items() if field in (None, "", name)}


def _facts(entry: Entry) -> str:
    return f"Default: {entry.default or 'none'}. Values: {entry.values}."


def as_text(field: str | None = None) -> str:
    """Of one field, or of all."""
    blocks = []
    for heading, group in itertools.groupby(_chosen(field).items(), lambda item: item[1].heading):
        blocks += [] if field else [f"# {heading}"]
        for name, entry in group:
            lines = entry.meaning, _facts(entry), f"May change on a resume: {entry.may_change.lower()}."
            body = (textwrap.fill(line.replace("`", ""), 96) for line in lines)
            blocks.append(f"{key_of(name)}\n" + textwrap.indent("\n".join(body), "    "))
    return "\n\n".join(blocks)


def schema(field: str | None = None) -> dict[str, Any]:
    """Of a params file whose keys are in capitals, or of one field's value."""
    properties: dict[str, Any] = {}
    for name, entry in _chosen(field).items():
        key, info = KEYS[name], Config.model_fields[name]
        is_plain = not (info.is_required() or key.rule or key.defaults)
        default = {"default": plain(info.default, is_brief=True)} if is_plain else {}
        properties[key_of(name)] = {"description": f"{entry.meaning} {_facts(entry)}"} | default | schema_of(key.read)
    dialect = {"$schema": "http://json-schema.org/draft-07/schema#"}
    if field:
        return dialect | properties[key_of(field)]
    properties |= {"SEARCH": {"description": "Ranges for `ppo search`.", "type": "object"}, "$schema": {}}
    whole = {"title": "Params of ppo", "type": "object", "required": ["ENV_ID"], "additionalProperties": False}
    with_entries = "|".join(key_of(name) for name, info in Config.model_fields.items() if info.default == {})
    return dialect | whole | {"properties": properties, "patternProperties": {rf"^({with_entries})\.": {}}}

"""What `ppo.config.keys` says of each key, as words for `ppo params` and the docs, and as a JSON Schema for editors."""

import json
import re
import textwrap
from typing import Any, NamedTuple

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from ppo.base import InputError
from ppo.config.config import Config
from ppo.config.key import Is
from ppo.config.keys import KEYS, as_json_value, has_entries
from ppo.config.limits import MAX_WHOLE
from ppo.config.names import key_of

_TEXT_WIDTH = 96
"""The width of a key's description. With its indent, it fits in 100 columns."""
_TYPES_IN_WORDS = {"boolean": "true or false", "null": "null", "string": "text"}


class Entry(NamedTuple):
    """What the manual says of one key. Code in its texts is between backticks."""

    heading: str
    """The section of the manual that the key is in."""
    meaning: str
    default: str
    """The key's defaults, each with its case. It is empty if there is none."""
    values: str
    """The values that the key allows."""
    may_change: str
    """Whether the key may change on a resume."""


class _Draft7(GenerateJsonSchema):
    """pydantic's JSON Schema in draft 7, which more editors read than its own draft of 2020."""

    schema_dialect = "http://json-schema.org/draft-07/schema#"

    def tuple_schema(self, schema: core_schema.TupleSchema) -> JsonSchemaValue:
        """A tuple's schema, in which draft 7 lists the types of the items under `items`."""
        json_schema = super().tuple_schema(schema)
        if "prefixItems" in json_schema:
            json_schema["items"] = json_schema.pop("prefixItems")
        return json_schema

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """A field's schema without its default, which may not be the one that a task gets."""
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        """No field gets a title that is made of its name. A title here is the allowed values in words."""
        return False


def entries() -> dict[str, Entry]:
    """The manual's entry for each field, in the manual's order."""
    value_schemas = _value_schemas()
    found = {}
    heading = ""
    for field, key in KEYS.items():
        heading = key.heading or heading
        found[field] = Entry(
            heading=heading,
            meaning=_meaning(field),
            default=_defaults_in_words(field),
            values=_values_in_words(value_schemas[field]),
            may_change=_may_change(key.traits),
        )
    return found


def as_text(field: str | None = None) -> str:
    """What `ppo params` prints: one field's entry, or all entries under their headings."""
    all_entries = entries()
    if field:
        _check_is_field(field)
        return _entry_as_text(field, all_entries[field])
    blocks = []
    for name, entry in all_entries.items():
        if KEYS[name].heading:
            blocks.append(f"# {entry.heading}")
        blocks.append(_entry_as_text(name, entry))
    return "\n\n".join(blocks)


def schema(field: str | None = None) -> JsonSchemaValue:
    """The JSON Schema of one field's value, or of a whole params file whose keys are in capitals."""
    value_schemas = _value_schemas()
    properties = {}
    for name, entry in entries().items():
        described = value_schemas[name] | {"description": f"{entry.meaning} {_default_and_values(entry)}"}
        if _has_one_default(name):
            described["default"] = as_json_value(Config.model_fields[name].default, is_brief=True)
        properties[key_of(name)] = described

    if field:
        _check_is_field(field)
        return {"$schema": _Draft7.schema_dialect} | properties[key_of(field)]
    # A file may also hold these two, and dotted names such as `ENV_KWARGS.g`. An empty schema allows any value.
    properties["SEARCH"] = {"description": "Ranges for `ppo search`.", "type": "object"}
    properties["$schema"] = {}
    keys_with_entries = "|".join(key_of(name) for name in KEYS if has_entries(name))
    return {
        "$schema": _Draft7.schema_dialect,
        "title": "Params of ppo",
        "type": "object",
        "required": ["ENV_ID"],
        "additionalProperties": False,
        "properties": properties,
        "patternProperties": {rf"^({keys_with_entries})\.": {}},
    }


def _value_schemas() -> dict[str, JsonSchemaValue]:
    """The JSON Schema of each field's value, as pydantic writes it."""
    return Config.model_json_schema(schema_generator=_Draft7)["properties"]


def _check_is_field(field: str) -> None:
    if field not in KEYS:
        raise InputError(f"{field} is not a params key. `ppo params` lists them.")


def _has_one_default(field: str) -> bool:
    """Whether a field has the same default whatever the task and the other keys are."""
    key = KEYS[field]
    return not (Config.model_fields[field].is_required() or key.rule or key.defaults)


def _meaning(field: str) -> str:
    """A field's docstring on one line, and the case in which the key has an effect."""
    docstring = Config.model_fields[field].description
    assert docstring, f"the field {field} needs its meaning, as a docstring"
    meaning = " ".join(docstring.split())
    case = KEYS[field].only
    return f"{meaning} Used only if {case}." if case else meaning


def _defaults_in_words(field: str) -> str:
    """A field's usual default and those of its cases, such as "`0`; `3` if the body is medium"."""
    key = KEYS[field]
    info = Config.model_fields[field]
    defaults = []
    if info.is_required():
        defaults.append("required")
    elif key.rule:
        defaults.append(key.rule)
    elif info.default is not None:
        defaults.append(_as_code(info.default))
    for case, value in key.defaults.items():
        defaults.append(f"{_as_code(value)} if {case}")
    return "; ".join(defaults)


def _as_code(value: Any) -> str:
    """A value between backticks, as it would be typed: text without quotes, and `1` for 1.0."""
    if isinstance(value, str):
        return f"`{value}`"
    as_json = json.dumps(as_json_value(value, is_brief=True))
    without_point_zero = re.sub(r"\.0(?![0-9])", "", as_json)
    return f"`{without_point_zero}`"


def _values_in_words(value_schema: JsonSchemaValue) -> str:
    """The values that a JSON Schema allows, such as "0 to 1, or a schedule". A `title` gives them ready-made."""
    if "title" in value_schema:
        return value_schema["title"]
    if "anyOf" in value_schema:
        return ", or ".join(_values_in_words(option) for option in value_schema["anyOf"])
    if "enum" in value_schema:
        return ", ".join(value_schema["enum"])
    if value_schema["type"] in ("number", "integer"):
        return _range_in_words(value_schema)
    return _TYPES_IN_WORDS[value_schema["type"]]


def _range_in_words(number_schema: JsonSchemaValue) -> str:
    """The limits in a number's JSON Schema, such as "1 to 256" or "above 0". The latter shows no maximum."""
    if "exclusiveMinimum" in number_schema:
        return f"above {_as_limit(number_schema['exclusiveMinimum'])}"
    if "minimum" not in number_schema:
        return "a number"
    low = number_schema["minimum"]
    high = number_schema.get("maximum", MAX_WHOLE)
    if high == MAX_WHOLE:
        return f"{_as_limit(low)} or more"
    return f"{_as_limit(low)} to {_as_limit(high)}"


def _as_limit(number: float) -> str:
    """A limit as "8,192" or "0". Some versions of pydantic turn a float's limit of 0 into 0.0."""
    return f"{number:,}".removesuffix(".0")


def _may_change(traits: Is) -> str:
    """Whether a key with these traits may change on a resume, in words."""
    if Is.FIXED in traits:
        return "No"
    if Is.CODE in traits:
        return "Only its file's path"
    if Is.LEARNED_OR_SCHEDULED in traits:
        return "To another schedule"
    return "Yes"


def _default_and_values(entry: Entry) -> str:
    return f"Default: {entry.default or 'none'}. Values: {entry.values}."


def _entry_as_text(field: str, entry: Entry) -> str:
    """A key on a line of its own, with its entry wrapped and indented below it."""
    paragraphs = [entry.meaning, _default_and_values(entry), f"May change on a resume: {entry.may_change.lower()}."]
    lines = [key_of(field)]
    for paragraph in paragraphs:
        wrapped = textwrap.fill(paragraph.replace("`", ""), _TEXT_WIDTH)
        lines.append(textwrap.indent(wrapped, "    "))
    return "\n".join(lines)

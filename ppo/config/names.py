"""The names of a params key: `GAMMA` for users, the field `gamma` in code, and "discount factor" in run_config.json.

A folded name is one in lower case with underscores, so that `Actor LR` and `actor-lr` are both `actor_lr`.
"""

import difflib
import re
from collections.abc import Mapping
from typing import Any

from ppo.base import InputError, command
from ppo.config import foreign
from ppo.config.keys import KEYS, earlier_values, has_entries
from ppo.config.spelling import shown

FORMAT_VERSION = 2
"""The version of run_config.json. Version 1 has no layers."""

_NOT_PARAMS = (
    "format_version",
    "library_versions",
    "environment_from_python",
    "evaluation_environment_from_python",
    "given_params",
    "changes",
    "params_layers",
    "source_files",
    "$schema",
)
"""What run_config.json holds beside the params, and what tells an editor where the schema is."""

_LIKENESS_OF_A_SLIP = 0.85
"""The least of difflib's ratio for a hint. It is strict, since a name that merely looks alike means something else."""
_SHORT_NAME_LENGTH = 6
_LIKENESS_OF_A_SHORT_SLIP = 0.75
"""The least ratio for a name of up to `_SHORT_NAME_LENGTH` letters. It allows one wrong letter in four."""


def key_of(field: str) -> str:
    """A field's name as users see it: `LAMBDA` for `lambda_`, and `ENV_KWARGS.g` for `env_kwargs.g`."""
    name, dot, entry = field.partition(".")
    return name.rstrip("_").upper() + dot + entry


def recorded_name(field: str) -> str:
    """A field's name in run_config.json."""
    return KEYS[field].recorded or field.replace("_", " ")


def by_field(params: Mapping[str, Any]) -> dict[str, Any]:
    """Params under their fields' names, however their keys were spelled. What follows a dot stays as it is.

    The params may be a whole run_config.json, whose other contents are left out. Raises `InputError` for a bad key.
    """
    fields: dict[str, Any] = {}
    for typed_key, value in params.items():
        head, dot, entry = str(typed_key).partition(".")
        name = _folded(head)
        if name == "format_version":
            _check_format_version(value)
        if name in _NOT_PARAMS:
            continue

        field = _field_named(name, typed_key)
        if dot and not has_entries(field):
            raise InputError(f"{key_of(field)} has no entries, so {shown(typed_key)} names nothing. Set it whole.")
        full_name = field + dot + entry
        if full_name in fields:
            raise InputError(f"{key_of(full_name)} is given twice, once as {shown(typed_key)}. Keep one.")
        fields[full_name] = value

    # Only a run_config.json lists the libraries' versions.
    is_run_config = any(_folded(str(typed_key)) == "library_versions" for typed_key in params)
    if is_run_config:
        return earlier_values() | fields
    return fields


def _check_format_version(version: Any) -> None:
    """Raise `InputError` unless this ppo can read a run_config.json of this version."""
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"has format version {shown(version)}; this ppo reads up to version {FORMAT_VERSION}. Upgrade ppo."
        )


def _field_named(name: str, typed_key: str) -> str:
    """The field that a folded name stands for. If there is none, the error shows the key as it was typed."""
    if name == "search":
        raise InputError("SEARCH holds ranges for `ppo search`. Train on the best.json that it writes.")
    if name not in _FIELDS_BY_NAME:
        raise InputError(f"unknown key {shown(typed_key)}.{_hint(name)}")
    return _FIELDS_BY_NAME[name]


def _hint(name: str) -> str:
    """A sentence for the error about an unknown, folded name: which key was meant, or how to list the keys."""
    hints = {known: f" Did you mean {key_of(field)}?" for known, field in _FIELDS_BY_NAME.items()}
    hints |= foreign.HINTS

    words = sorted(name.split("_"))
    for known, hint in hints.items():
        if sorted(known.split("_")) == words:  # The same words, perhaps in another order, as in LR_ACTOR.
            return hint

    is_short = len(name) <= _SHORT_NAME_LENGTH
    likeness = _LIKENESS_OF_A_SHORT_SLIP if is_short else _LIKENESS_OF_A_SLIP
    nearest = difflib.get_close_matches(name, hints, n=1, cutoff=likeness)
    if nearest:
        return hints[nearest[0]]
    return f" `{command('params')}` lists the keys."


def _folded(name: str) -> str:
    """A name in lower case, with one underscore for each run of spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "_", name.lower()).strip("_")


def _fields_by_name() -> dict[str, str]:
    """Each field, under the folded forms of its own name and of its name in run_config.json."""
    fields = {}
    for field in KEYS:
        fields[_folded(field)] = field
        fields[_folded(recorded_name(field))] = field
    return fields


_FIELDS_BY_NAME = _fields_by_name()

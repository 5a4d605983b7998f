"""The params that Stable-Baselines3's settings become, and the reading of one such setting."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ppo.base import InputError
from ppo.config import KEYS, by_field, values
from ppo.config.keys import as_json_value
from ppo.tools.switching.python_text import read_python


@dataclass
class Translation:
    """What some settings have been turned into so far."""

    params: dict[str, Any] = field(default_factory=dict)
    """Our params, by key."""
    differences: list[str] = field(default_factory=list)
    """A sentence on each setting that has no equal here."""

    def put(self, key: str, value: object, setting: str) -> None:
        """Set one of our keys. If the value does not suit it, the error names the `setting` that it came from."""
        # The key's name in `Config`, such as `gamma`, by which `KEYS` has the function that checks its values.
        (config_field,) = by_field({key: None})
        self.params[key] = read_setting(setting, KEYS[config_field].read, value)


def read_setting(setting: str, reader: values.Reader[Any], value: object) -> Any:
    """The value as `reader` cleans it, in JSON's types. If the reader refuses it, the error names the `setting`."""
    try:
        return as_json_value(reader(value), is_brief=True)
    except ValueError as error:
        raise InputError(f"{setting} {error}.") from None


def read_options(setting: str, value: object) -> dict[str, Any]:
    """The names and values in a setting that is a mapping, None, or Python text such as "dict(a=1)"."""
    if isinstance(value, str):
        value = read_setting(setting, read_python, value)
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f'{setting} must be names with values, as in "dict(a=1)", not {values.shown(value)}.')
    return dict(value)

"""A run's params as the page shows them. The page gets sent around, so secrets and this machine's folders stay out."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ppo.config.layers import USERS_KINDS, Kind, Layer
from ppo.envs import SECRET_NAME
from ppo.reporting.explanation import explained_params
from ppo.run.planning import StoredTask

HIDDEN = "(hidden)"
_FOLDERS = re.compile(r"""(?:^|(?<=[\s"'(=])|(?<=://)(?=/))(?:[A-Za-z]:)?[/\\]+(?:[^/\\"'\n]+[/\\]+)+""")
"""The folders with which a full path starts, on any system."""
_CREDENTIALS = re.compile(r'(?<=://)[^\s"]+(?=@)')
"""The user and password in a URL."""
_QUERY = re.compile(r"""(://[^\s"?]*\?)[^\s"]+""")
"""A URL up to its query, which may hold a key, and that query."""
_FREE_FORM_FIELDS = ("env_kwargs", "eval_env_kwargs", "wrappers", "curriculum")


class Params(NamedTuple):
    """Rows of "Key", "Value" and "From"."""

    chosen: list[dict[str, str]]
    """Those that the user or the task gave."""
    others: list[dict[str, str]]


def params_of(run: StoredTask) -> Params:
    """Each of the run's keys, with its value and where that came from."""
    has_sources = "params layers" in run.record  # An old run does not record them.
    layers = run.folder.read_layers() if has_sources else []
    recorded = Layer.of(Kind.DEFAULT, "run_config.json", run.config.as_params())
    chosen_sources = {layer.source for layer in layers if layer.kind in (*USERS_KINDS, Kind.TASK)}
    hidden = {field: _without_secrets(getattr(run.config, field)) for field in _FREE_FORM_FIELDS}

    params = Params(chosen=[], others=[])
    for row in explained_params(run.config.model_copy(update=hidden), [recorded, *layers]):
        rows = params.chosen if row["From"] in chosen_sources else params.others
        rows.append({heading: without_private_parts(cell) for heading, cell in row.items()})
    return params


def without_private_parts(text: str) -> str:
    """The text with only the last part of each full path, and with no URL's password or query."""
    text = _CREDENTIALS.sub(HIDDEN, text)
    text = _QUERY.sub(rf"\1{HIDDEN}", text)
    return _FOLDERS.sub("", text)


def _without_secrets(value: Any) -> Any:
    """Nested arguments, with `HIDDEN` for the value of each whose name suggests a password or a key."""
    if isinstance(value, Mapping):
        return {name: HIDDEN if SECRET_NAME.search(str(name)) else _without_secrets(value[name]) for name in value}
    if isinstance(value, list | tuple):
        return tuple(_without_secrets(item) for item in value)
    return value

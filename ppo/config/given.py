"""The user's own layers: a params file or dict, and what is set over it.

A layer is some params and where they came from. Where two give the same key, the later one wins.
"""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ppo.base import InputError, Location, remedy
from ppo.base.texts import split_file_name, with_texts
from ppo.config.config import Config
from ppo.config.files import find_params, read_params, refuse_if_zoo
from ppo.config.key import Is
from ppo.config.keys import fields_that
from ppo.config.layers import Kind, Layer, Merged, field_of

Params = Mapping[str, Any] | Location | Config
"""The forms in which a user can give params: a dict, a file's path or the name of tuned params, or a `Config`."""
EnvNamer = Callable[[dict[str, Any]], str]
"""Takes the `ENV_KWARGS`, and returns an `ENV_ID` for an environment that was passed in Python."""


class Given(NamedTuple):
    """The params that the user gave."""

    layers: list[Layer]
    path: Path | None
    """The full path of the params file, if there is one."""


def given_layers(params: Params, changes: Mapping[str, Any], name_env: EnvNamer | None = None) -> Given:
    """The layers of `params` with `changes` over them. The changes come from `--set`, or are `Agent`'s arguments.

    `name_env` gives the `ENV_ID` if neither has one.
    """
    changes_layer = _changes_layer(changes)
    if isinstance(params, Config):
        params = params.given()
    if isinstance(params, Mapping):
        params_layer = Layer.of(Kind.GIVEN, "Agent's params", params)
        return Given(_with_env_id([params_layer, changes_layer], name_env), path=None)
    if not isinstance(params, str | os.PathLike):
        raise InputError(f"params must be a dict, a path or a Config, not a {type(params).__name__}.")

    path = find_params(Path(params))
    try:
        layers = _layers_with_file(path, changes_layer, name_env)
    except InputError:
        refuse_if_zoo(path)  # If that is the cause, it is the more useful one to name.
        raise
    return Given(layers, path=path.resolve())


def _changes_layer(changes: Mapping[str, Any]) -> Layer:
    """The layer of what is set over the params. On the command line, an error in it starts with `--set: `."""
    try:
        return Layer.of(Kind.GIVEN, remedy("--set", "Agent's arguments"), changes)
    except InputError as error:
        prefix = remedy("--set: ", "")
        raise InputError(f"{prefix}{error}") from None


def _layers_with_file(path: Path, changes_layer: Layer, name_env: EnvNamer | None) -> list[Layer]:
    """The layers of a params file, of the changes over it, and of the full paths of files that the changes name."""
    in_file = read_params(path)
    try:
        file_layer = Layer.of(Kind.GIVEN, str(path), in_file)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

    layers = _with_env_id([file_layer, changes_layer], name_env)
    # Some faults show only once the layers are merged, such as a missing ENV_ID or an entry that does not fit its key.
    try:
        Merged(layers).config()
    except InputError as error:
        # A dotted name, such as `env_kwargs.g`, sets one entry of a key. The fault may then lie with `--set`.
        changes_entries = any("." in name for name in changes_layer.params)
        place = f"{path} with --set" if changes_entries else str(path)
        raise InputError(f"{place}: {error}") from None

    paths_layer = from_working_folder(changes_layer, elsewhere=path.resolve().parent)
    return [*layers, paths_layer]


def _with_env_id(layers: list[Layer], name_env: EnvNamer | None) -> list[Layer]:
    """The layers, with a further one for `ENV_ID` if they lack that and the environment can be named."""
    if name_env is None or any("env_id" in layer.params for layer in layers):
        return layers
    env_id = name_env(Merged(layers).values.get("env_kwargs") or {})
    return [*layers, Layer(Kind.KEPT, "the environment that was passed", {"env_id": env_id})]


def from_working_folder(layer: Layer, elsewhere: Path | None = None) -> Layer:
    """A layer that repeats those of `layer`'s values that name files in the working folder, with their full paths.

    `layer` holds what the user typed, as in `--set ENV_ID=env.py:Maze`, which means the `env.py` in the working folder.
    Left relative, that name would be looked for first beside the params file, or among a stored run's files.

    `elsewhere` is the params file's folder, if there is one. A name then gets its full path only if both folders have
    such a file, since otherwise the right one is found anyway.
    """
    fields_with_files = fields_that(Is.TASK | Is.CODE | Is.PATH | Is.SUBJECT)
    complete = partial(_with_full_path, elsewhere=elsewhere)
    paths = {}
    for name, value in layer.params.items():
        if field_of(name) not in fields_with_files:
            continue
        completed = with_texts(value, complete)
        if completed != value:
            paths[name] = completed
    return Layer(Kind.PATHS, layer.source, paths)


def _with_full_path(text: str, elsewhere: Path | None) -> str:
    """Text such as `env.py:Maze` with its file's full path, if the working folder has that file. Otherwise unchanged.

    With `elsewhere`, that folder must have a file of the name too.
    """
    file_name, member = split_file_name(text)
    looks_like_a_file = bool(Path(file_name).suffix) or "/" in file_name
    if not looks_like_a_file or not os.path.exists(file_name):
        return text
    if elsewhere and not os.path.exists(elsewhere / file_name):
        return text
    return f"{Path(file_name).resolve()}{member}"

"""The user's own layers: a params file or dict, and what is set over it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ppo.base import InputError, Location, remedy
from ppo.base.texts import split_file_name, with_texts
from ppo.config.files import find_params, read_params, refuse_if_zoo
from ppo.config.key import Is
from ppo.config.keys import Config, fields_that
from ppo.config.layers import Kind, Layer, Merged

Params = Mapping[str, Any] | Location | Config


def given_layers(params: Params, changes: Mapping[str, Any]) -> tuple[list[Layer], Path | None]:
    """The params with `changes` over them, and the full path of their file."""
    try:
        over = Layer.of(Kind.GIVEN, remedy("--set", "Agent's arguments"), changes)
    except InputError as error:
        raise InputError(f"{remedy('--set: ', '')}{error}") from None
    if isinstance(params, Config):
        params = params.given()
    if isinstance(params, Mapping):
        return [Layer.of(Kind.GIVEN, "Agent's params", params), over], None
    if not isinstance(params, str | os.PathLike):
        raise InputError(f"params must be a dict, a path or a Config, not a {type(params).__name__}.")
    path = find_params(Path(params))
    try:
        return _with_file(path, over), path.resolve()
    except InputError:
        refuse_if_zoo(path)
        raise


def from_working_folder(layer: Layer, elsewhere: Path | None = None) -> Layer:
    """The full paths of the files in the working folder that the layer names.

    Names in a params file are looked for beside that file first, but one that is typed means the file here. With
    `elsewhere`, only those names are completed that the other folder has too.
    """

    def completed(text: str) -> str:
        name, member = split_file_name(text)
        is_file_name = bool(Path(name).suffix) or "/" in name
        if not (is_file_name and os.path.exists(name)) or (elsewhere and not os.path.exists(elsewhere / name)):
            return text
        return f"{Path(name).resolve()}{member}"

    with_files = fields_that(Is.TASK | Is.CODE | Is.PATH)
    paths = {}
    for name, value in layer.params.items():
        if name.partition(".")[0] in with_files and with_texts(value, completed) != value:
            paths[name] = with_texts(value, completed)
    return Layer(Kind.PATHS, layer.source, paths)


def _with_file(path: Path, over: Layer) -> list[Layer]:
    in_file = read_params(path)
    try:
        layers = [Layer.of(Kind.GIVEN, str(path), in_file), over]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    try:
        Merged(layers).config()
    except InputError as error:
        has_entries = any("." in name for name in over.params)
        raise InputError(f"{path}{' with --set' if has_entries else ''}: {error}") from None
    return [*layers, from_working_folder(over, path.resolve().parent)]

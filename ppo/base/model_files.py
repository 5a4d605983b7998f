"""Find the files that a simulator's model names: its meshes, textures and included parts."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from html import unescape
from pathlib import Path

MODEL_SUFFIXES = (".urdf", ".sdf", ".xml", ".mjcf", ".xacro")
FOLDERS_ABOVE = 4
MAX_TEXT_BYTES = 2**24
"""A larger file is not searched for names."""

# By pattern and not with a parser, since simulators accept files that are not well-formed XML.
_IN_XML = re.compile(r"""\b(?:file\w*|url)\s*=\s*(["'])(.+?)\1|<(uri|init_from)>\s*(.+?)\s*</\3>""")
_ASSET_FOLDER = re.compile(r"""\b(?:mesh|texture|asset)dir\s*=\s*(["'])(.+?)\1""")
_IN_WAVEFRONT = re.compile(r"^\s*(?:mtllib|map_\w+)\s+(.+?)\s*$", re.MULTILINE)
_IN_GLTF = re.compile(r'"uri"\s*:\s*"([^":]+)"')


def files_of_model(model: Path) -> list[Path]:
    """Every file that the model leads to, itself first. Names that lead nowhere are passed over."""
    texts = {model: _text_of(model)}
    found = [model]
    for path in found:
        # In an MJCF, any part may say where the assets of all parts are.
        asset_folders = [model.parent / match[2] for text in texts.values() for match in _ASSET_FOLDER.finditer(text)]
        folders = list(dict.fromkeys([*asset_folders, path.parent, model.parent]))
        for name in _names_in(path, texts.get(path) or _text_of(path)):
            named = _first_found(name, folders)
            if named and named not in found:
                found.append(named)
                if named.suffix.lower() in MODEL_SUFFIXES:
                    texts[named] = _text_of(named)
                    found.append(path)  # Its assets may be in a folder that only the included part names.
    return list(dict.fromkeys(found))


def find_mesh(name: str, folder: Path) -> Path | None:
    """`name` may be of another machine, or of a ROS package whose folder has been renamed.

    So each tail of it is tried, longest first, from the model's `folder` and from those above.
    """
    text = name.strip().replace("\\", "/").rpartition("://")[2]
    if os.path.isfile(folder / text) and not (os.path.isabs(text) and _kept_source(folder)):
        return folder / text
    parts = [part for part in text.split("/") if part]
    packages = [Path(one) for one in os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep) if one]
    roots = [folder, *folder.parents[:FOLDERS_ABOVE], *packages]
    source = _kept_source(folder)
    if source:  # A run has copied it from wherever it was, so it may be anywhere among the copies.
        copies = [Path(place) for place, _, _ in sorted(os.walk(source)) if "until-iteration-" not in place]
        roots = [root for root in roots if root.is_relative_to(source)] + copies + roots
    for first in range(len(parts)):
        for root in roots:
            path = _in_any_case(root, parts[first:])
            if os.path.isfile(path):
                return path
    return folder / text if os.path.isfile(folder / text) else None


def _kept_source(folder: Path) -> Path | None:
    """The `source/` of a run, if this folder is in one."""
    for place in (folder, *folder.parents):
        if place.name == "source" and (place.parent / "run_config.json").is_file():
            return place
    return None


def _first_found(name: str, folders: list[Path]) -> Path | None:
    exact = [folder / name for folder in folders if os.path.isfile(folder / name) and not os.path.isabs(name)]
    candidates = exact or (find_mesh(name, folder) for folder in folders)
    path = next(filter(None, candidates), None)
    return Path(os.path.abspath(path)) if path else None


def _names_in(path: Path, text: str) -> Iterator[str]:
    suffix = path.suffix.lower()
    if suffix in (".obj", ".mtl"):
        yield from _IN_WAVEFRONT.findall(text)
    elif suffix == ".gltf":
        yield from _IN_GLTF.findall(text)
    else:
        for match in _IN_XML.finditer(text):
            yield unescape(match[2] or match[4])


def _text_of(path: Path) -> str:
    """Empty for a kind of file that names no others."""
    is_text = path.suffix.lower() in (*MODEL_SUFFIXES, ".dae", ".obj", ".mtl", ".gltf")
    if not is_text or path.stat().st_size > MAX_TEXT_BYTES:
        return ""
    return path.read_bytes().replace(b"\0", b"").decode(errors="replace")  # Without its zeros, UTF-16 reads too.


def _in_any_case(path: Path, parts: list[str]) -> Path:
    """Files that were made on Windows often differ so from their names in the URDF."""
    for part in parts:
        with suppress(OSError):
            if not (path / part).exists():
                part = next((own for own in os.listdir(path) if own.lower() == part.lower()), part)
        path /= part
    return path

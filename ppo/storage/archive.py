"""A snapshot in an .npz file: a JSON header that points at the arrays beside it. No pickles.

The zip format gives each member a CRC-32, which is checked as the member is read.

A snapshot is an object's contents as nested dicts and lists of arrays and plain values.
"""

import json
import zipfile
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ppo.base import Array, InputError, Snapshot
from ppo.storage.atomic import replacing

VERSIONS = {"policy": 3, "checkpoint": 3}
"""The format version that is written for each kind of archive.

Version 1 lacks the spaces' `scaling`, which `Spaces.from_snapshot` supplies. Version 2 lacks the `contract`.
"""
MAX_GIB = 16
"""The most that an archive may unpack to, so that a small, hostile file cannot ask for any amount of memory."""
_ARRAY_KEY = "$array"
"""In the header, `{"$array": name}` stands where the snapshot had an array."""


class DamagedError(InputError):
    """A stored file is cut short, corrupted, or not what its name says."""


def save_archive(path: Path, kind: str, snapshot: Snapshot) -> None:
    """Write a snapshot, whole or not at all. `kind` is "policy" or "checkpoint"."""
    arrays: dict[str, Array] = {}
    state = _take_out_arrays(snapshot, name="", arrays=arrays)
    header = json.dumps({"format": kind, "version": VERSIONS[kind], "state": state})
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, header=np.array(header.encode()), **arrays)


def load_archive(path: Path, kind: str) -> Snapshot:
    """Read a snapshot back. Raises `DamagedError` unless the file is a whole archive of this `kind`."""
    with path.open("rb") as file:
        try:
            _check_zip(file)
            file.seek(0)
            return _read_snapshot(file, path, kind)
        except InputError:
            raise
        except Exception as error:  # Damage can surface as nearly any error in zipfile, NumPy or json.
            raise DamagedError(f"{path} is damaged, or is not a ppo {kind}: {error}.") from None


def _take_out_arrays(node: object, name: str, arrays: dict[str, Array]) -> object:
    """Copy a part of a snapshot, with a pointer in place of each array.

    The arrays are added to `arrays`, under dotted names that start with the part's own `name`.
    """
    if isinstance(node, np.ndarray | np.generic):
        arrays[name] = np.asarray(node)
        return {_ARRAY_KEY: name}
    if isinstance(node, dict):
        return {key: _take_out_arrays(child, f"{name}.{key}".lstrip("."), arrays) for key, child in node.items()}
    if isinstance(node, list | tuple):
        return [_take_out_arrays(child, f"{name}.{index}", arrays) for index, child in enumerate(node)]
    return node


def _check_zip(file: BinaryIO) -> None:
    """Raise `ValueError` if the zip file unpacks to too much, or a member fails its checksum."""
    with zipfile.ZipFile(file) as members:
        unpacked_bytes = sum(member.file_size for member in members.infolist())
        if unpacked_bytes > MAX_GIB * 2**30:
            raise ValueError(f"it unpacks to over {MAX_GIB} GiB")
        damaged_member = members.testzip()
        if damaged_member:
            raise ValueError(f"{damaged_member} fails its checksum")


def _read_snapshot(file: BinaryIO, path: Path, kind: str) -> Snapshot:
    """Check an open archive's header, and put each array back in place of its pointer. `path` is for messages."""
    with np.load(file, allow_pickle=False) as arrays:

        def follow_pointer(node: Snapshot) -> Array | Snapshot:
            if _ARRAY_KEY in node:
                return arrays[node[_ARRAY_KEY]]
            return node

        header_text = arrays["header"].item()
        _check_header(path, json.loads(header_text), kind)
        header = json.loads(header_text, object_hook=follow_pointer)
        return header["state"]


def _check_header(path: Path, header: Snapshot, kind: str) -> None:
    """Refuse an archive of another kind, or one that a later ppo wrote."""
    if header["format"] != kind:
        raise ValueError(f"it holds a {header['format']}")
    if header["version"] > VERSIONS[kind]:
        raise InputError(
            f"{path} has {kind} format version {header['version']}, and this ppo reads up to "
            f"version {VERSIONS[kind]}. Upgrade ppo."
        )

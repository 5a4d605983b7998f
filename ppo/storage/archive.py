"""A snapshot in an .npz file: a JSON header that points at the arrays beside it. No pickles.

The zip format gives each member a CRC-32, which is checked as the member is read.
"""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ppo.base import Array, InputError, Snapshot
from ppo.storage.atomic import replacing

VERSIONS = {"policy": 3, "checkpoint": 3}
"""Version 1 lacks the spaces' `scaling`, which `Spaces.from_snapshot` supplies. Version 2 lacks the `contract`."""
MAX_BYTES = 16 * 2**30


class DamagedError(InputError):
    """A stored file is cut short, corrupted, or not what its name says."""


def save_archive(path: Path, kind: str, snapshot: Snapshot) -> None:
    arrays: dict[str, Array] = {}

    def lifted(node: Any, name: str) -> Any:
        if isinstance(node, np.ndarray | np.generic):
            arrays[name] = np.asarray(node)
            return {"$array": name}
        if isinstance(node, dict):
            return {key: lifted(child, f"{name}.{key}".lstrip(".")) for key, child in node.items()}
        if isinstance(node, list | tuple):
            return [lifted(child, f"{name}.{index}") for index, child in enumerate(node)]
        return node

    header = json.dumps({"format": kind, "version": VERSIONS[kind], "state": lifted(snapshot, "")})
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, header=np.array(header.encode()), **arrays)


def load_archive(path: Path, kind: str) -> Snapshot:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as members:
                if sum(member.file_size for member in members.infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to over {MAX_BYTES // 2**30} GiB")
                if member := members.testzip():
                    raise ValueError(f"{member} fails its checksum")
            file.seek(0)
            with np.load(file, allow_pickle=False) as arrays:
                text = arrays["header"].item()
                _check_header(path, json.loads(text), kind)
                header = json.loads(text, object_hook=lambda node: arrays[node["$array"]] if "$array" in node else node)
                return header["state"]
        except InputError:
            raise
        except Exception as error:  # Damage can surface as nearly any error in zipfile, NumPy or json.
            raise DamagedError(f"{path} is damaged, or is not a ppo {kind}: {error}.") from None


def _check_header(path: Path, header: Snapshot, kind: str) -> None:
    if header["format"] != kind:
        raise ValueError(f"it holds a {header['format']}")
    if header["version"] > VERSIONS[kind]:
        raise InputError(
            f"{path} has {kind} format version {header['version']}, and this ppo reads up to "
            f"version {VERSIONS[kind]}. Upgrade ppo."
        )

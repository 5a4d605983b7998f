"""collection.json: what a folder of trajectories holds. It is the truth; TensorFlow Datasets' files follow from it."""

import json
import math
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ppo.base import InputError, Snapshot
from ppo.spaces import Spaces
from ppo.storage import PARTIAL, DamagedError, write_whole
from ppo.trajectories.schema import fields_of, tfds_features

FORMAT_VERSION = 1
NAME = "collection.json"


@dataclass
class Catalogue:
    folder: Path
    environment: Snapshot
    """Its `id`, `kwargs`, `max_episode_steps` and any `wrappers`."""
    spaces: Spaces
    shards: list[Snapshot] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> "Catalogue":
        path = folder / NAME
        if not path.is_file():
            raise InputError(f"{folder} has no {NAME}. Name a folder that `ppo collect` wrote.")
        try:
            stored = json.loads(path.read_bytes(), object_hook=_as_array)
            if stored["format version"] > FORMAT_VERSION:
                raise InputError(f"{path} has format version {stored['format version']}. Upgrade ppo.")
            return cls(folder, stored["environment"], Spaces.from_snapshot(stored["spaces"]), stored["shards"])
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise DamagedError(f"{path} is damaged: {error}.") from None

    def path(self, index: int) -> Path:
        return self.folder / f"trajectories-train.tfrecord-{index:05d}"

    def partial_path(self, index: int) -> Path:
        return self.folder / f"{PARTIAL}shard-{index:05d}"

    def total(self, name: str) -> int:
        return sum(shard[name] for shard in self.shards)

    def checked_paths(self) -> list[Path]:
        """Every shard's file, each read once to check it."""
        paths = [self.path(index) for index in range(len(self.shards))]
        if paths and not paths[-1].exists() and self.partial_path(len(paths) - 1).exists():
            paths.pop()  # A shard is listed just before it is put in place.
        for path, shard in zip(paths, self.shards, strict=False):
            if not path.is_file() or checksum(path) != shard["crc32"]:
                raise DamagedError(f"{path} is {'damaged' if path.exists() else 'missing'}. Restore it from a copy.")
        return paths

    def score(self) -> Snapshot | None:
        if not self.shards:
            return None
        counts = [shard["episodes"] for shard in self.shards]
        means, stds = (np.array([shard["score"][name] for shard in self.shards]) for name in ("mean", "std"))
        mean = float(np.average(means, weights=counts))
        return {
            "mean": mean,
            "std": math.sqrt(np.average(stds**2 + (means - mean) ** 2, weights=counts)),
            "min": min(shard["score"]["min"] for shard in self.shards),
            "max": max(shard["score"]["max"] for shard in self.shards),
        }

    def write(self) -> None:
        totals = {"episodes": self.total("episodes"), "steps": self.total("steps"), "score": self.score()}
        about = {"format version": FORMAT_VERSION, "environment": self.environment, "spaces": self.spaces.snapshot()}
        self._write_json(NAME, about | totals | {"shards": self.shards})

    def write_for_tfds(self) -> None:
        split = {
            "name": "train",
            "numBytes": str(self.total("bytes")),
            "shardLengths": [str(shard["episodes"]) for shard in self.shards],
            # With no count of shards in their names, adding one renames none.
            "filepathTemplate": "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_INDEX}",
        }
        info = {
            "name": "trajectories",
            "version": "1.0.0",
            "fileFormat": "tfrecord",
            "splits": [split] if self.shards else [],
        }
        self._write_json("features.json", tfds_features(fields_of(self.spaces)))
        self._write_json("dataset_info.json", info | {"description": f"Episodes of {self.environment['id']}."})

    def _write_json(self, name: str, content: Snapshot) -> None:
        write_whole(self.folder / name, json.dumps(content, indent=1, default=_as_json, allow_nan=False).encode())


def checksum(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            crc = zlib.crc32(block, crc)
    return crc


def _as_json(array: Any) -> Snapshot:
    """Numbers go as text, because JSON has no infinity. A bound that is the same everywhere goes once."""
    values = array.ravel()[:1] if (array == array.flat[0]).all() else array.ravel()
    return {"$dtype": array.dtype.name, "shape": array.shape, "values": list(map(str, values))}


def _as_array(node: Snapshot) -> Any:
    if "$dtype" not in node:
        return node
    texts = np.array(node["values"])
    values = texts == "True" if node["$dtype"] == "bool" else texts.astype(node["$dtype"])
    return np.full(node["shape"], values[0]) if len(values) == 1 else values.reshape(node["shape"])

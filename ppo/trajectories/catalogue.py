"""collection.json: what a folder of trajectories holds. It is the truth; TensorFlow Datasets' files follow from it.

A shard is one TFRecord file of episodes.
"""

import json
import math
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypedDict

import numpy as np

from ppo.base import Array, InputError, Snapshot
from ppo.spaces import Spaces
from ppo.storage import PARTIAL, DamagedError, write_whole
from ppo.trajectories.schema import fields_of, tfds_features

FORMAT_VERSION = 1
NAME = "collection.json"
_READ_BLOCK_BYTES = 2**20


class ScoreSummary(TypedDict):
    """The scores of some episodes, in four numbers."""

    mean: float
    std: float
    min: float
    max: float


class Shard(TypedDict):
    """The catalogue's entry for one TFRecord file of episodes."""

    file: str
    bytes: int
    crc32: int
    episodes: int
    steps: int
    seed: int
    """The seed of its first episode. The others have the seeds that follow."""
    score: ScoreSummary
    policy: Snapshot
    """A description of what chose the actions."""


@dataclass
class Catalogue:
    """The content of a folder's collection.json: the task that was played, and the list of shards."""

    folder: Path
    environment: Snapshot
    """The environment's `id`, `kwargs`, `max_episode_steps` and any `wrappers`."""
    spaces: Spaces
    shards: list[Shard] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> "Catalogue":
        """Read the catalogue of a folder that `ppo collect` wrote."""
        path = folder / NAME
        if not path.is_file():
            raise InputError(f"{folder} has no {NAME}. Name a folder that `ppo collect` wrote.")
        try:
            stored = json.loads(path.read_bytes(), object_hook=_decode_array)
            if stored["format version"] > FORMAT_VERSION:
                raise InputError(f"{path} has format version {stored['format version']}. Upgrade ppo.")
            return cls(
                folder=folder,
                environment=stored["environment"],
                spaces=Spaces.from_snapshot(stored["spaces"]),
                shards=stored["shards"],
            )
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise DamagedError(f"{path} is damaged: {error}.") from None

    def path(self, index: int) -> Path:
        """The file of the shard with this index."""
        return self.folder / f"trajectories-train.tfrecord-{index:05d}"

    def partial_path(self, index: int) -> Path:
        """The hidden file that the shard with this index is written to, until it is whole."""
        return self.folder / f"{PARTIAL}shard-{index:05d}"

    def total(self, name: Literal["episodes", "steps", "bytes"]) -> int:
        """The sum of one count over all shards."""
        return sum(shard[name] for shard in self.shards)

    def checked_paths(self) -> list[Path]:
        """The files of all the shards. Each is read once, and `DamagedError` is raised unless its checksum fits."""
        paths = []
        for index, shard in enumerate(self.shards):
            path = self.path(index)
            is_last = index == len(self.shards) - 1
            if is_last and not path.exists() and self.partial_path(index).exists():
                break  # A shard is listed just before it is put in place, and is left out until then.
            if not path.is_file() or checksum(path) != shard["crc32"]:
                fault = "damaged" if path.exists() else "missing"
                raise DamagedError(f"{path} is {fault}. Restore it from a copy.")
            paths.append(path)
        return paths

    def score(self) -> ScoreSummary | None:
        """The summary of all episodes' scores, pooled from the shards' summaries. None if there are no shards."""
        if not self.shards:
            return None
        counts = [shard["episodes"] for shard in self.shards]
        summaries = [shard["score"] for shard in self.shards]
        means = np.array([summary["mean"] for summary in summaries])
        stds = np.array([summary["std"] for summary in summaries])
        mean = float(np.average(means, weights=counts))
        # The law of total variance: that within the shards, plus that between their means.
        variance = np.average(stds**2 + (means - mean) ** 2, weights=counts)
        return ScoreSummary(
            mean=mean,
            std=math.sqrt(variance),
            min=min(summary["min"] for summary in summaries),
            max=max(summary["max"] for summary in summaries),
        )

    def write(self) -> None:
        """Write collection.json."""
        content = {
            "format version": FORMAT_VERSION,
            "environment": self.environment,
            "spaces": self.spaces.snapshot(),
            "episodes": self.total("episodes"),
            "steps": self.total("steps"),
            "score": self.score(),
            "shards": self.shards,
        }
        self._write_json(NAME, content)

    def write_for_tfds(self) -> None:
        """Write features.json and dataset_info.json, with which TensorFlow Datasets can open the folder."""
        split = {
            "name": "train",
            "numBytes": str(self.total("bytes")),
            "shardLengths": [str(shard["episodes"]) for shard in self.shards],
            # With no count of shards in their names, adding one renames none.
            "filepathTemplate": "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_INDEX}",
        }
        dataset_info = {
            "name": "trajectories",
            "version": "1.0.0",
            "fileFormat": "tfrecord",
            "splits": [split] if self.shards else [],
            "description": f"Episodes of {self.environment['id']}.",
        }
        self._write_json("features.json", tfds_features(fields_of(self.spaces)))
        self._write_json("dataset_info.json", dataset_info)

    def _write_json(self, name: str, content: Snapshot) -> None:
        text = json.dumps(content, indent=1, default=_encode_array, allow_nan=False)
        write_whole(self.folder / name, text.encode())


def checksum(path: Path) -> int:
    """The CRC-32 of a file, which is read a block at a time."""
    crc = 0
    with path.open("rb") as file:
        while block := file.read(_READ_BLOCK_BYTES):
            crc = zlib.crc32(block, crc)
    return crc


def _encode_array(array: Array) -> Snapshot:
    """An array, such as a space's bound, as a JSON object. Its numbers go as text, because JSON has no infinity."""
    values = array.ravel()
    if (values == values[0]).all():
        values = values[:1]  # An image's bounds would otherwise take a line for each pixel.
    return {"$dtype": array.dtype.name, "shape": array.shape, "values": [str(value) for value in values]}


def _decode_array(node: Snapshot) -> Array | Snapshot:
    """The array that `_encode_array` turned into this JSON object. Any other object is returned as it is."""
    if "$dtype" not in node:
        return node
    texts = np.array(node["values"])
    is_boolean = node["$dtype"] == "bool"  # `astype` would take the text "False" for true.
    values = (texts == "True") if is_boolean else texts.astype(node["$dtype"])
    if len(values) == 1:
        return np.full(node["shape"], values[0])
    return values.reshape(node["shape"])

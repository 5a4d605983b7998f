"""Writing and reading the TFRecord files themselves."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ppo.base import Array, Location, RunError, Snapshot, expanded
from ppo.base.backend import tf
from ppo.storage import move, sync
from ppo.trajectories.catalogue import Catalogue, checksum
from ppo.trajectories.schema import Field, fields_of, nested


class ShardWriter:
    """Episodes go straight to a hidden file, which is listed and put in place when it is full or closed."""

    def __init__(self, catalogue: Catalogue, episodes_per_file: int, behaviour: Snapshot) -> None:
        self._catalogue, self._episodes_per_file, self._behaviour = catalogue, episodes_per_file, behaviour
        self._fields = fields_of(catalogue.spaces)
        self._file: Any = None
        self._written: list[tuple[int, int, float]] = []
        """The seed, steps and score of each episode in the open shard."""

    def add(self, episode: Mapping[str, Array]) -> None:
        features = {name: _feature(episode[name], field) for name, field in self._fields.items()}
        record = tf.train.Example(features=tf.train.Features(feature=features)).SerializeToString()
        try:
            self._file = self._file or tf.io.TFRecordWriter(str(self._partial_path.resolve()))
            self._file.write(record)
        except tf.errors.OpError as error:
            self._abandon(error)
        self._written.append((int(episode["seed"]), len(episode["steps/reward"]) - 1, float(episode["score"])))
        if len(self._written) == self._episodes_per_file:
            self.close()

    def close(self) -> None:
        if not self._written:
            return
        catalogue, partial = self._catalogue, self._partial_path
        try:
            self._file.close()
        except tf.errors.OpError as error:
            self._abandon(error)
        seeds, steps, scores = zip(*self._written, strict=True)
        self._file, self._written = None, []
        sync(partial)
        score = {"mean": np.mean(scores), "std": np.std(scores), "min": min(scores), "max": max(scores)}
        path = catalogue.path(len(catalogue.shards))
        catalogue.shards.append(
            {"file": path.name, "bytes": partial.stat().st_size, "crc32": checksum(partial)}
            | {"episodes": len(seeds), "steps": sum(steps), "seed": seeds[0], "score": score}
            | {"policy": self._behaviour}
        )
        catalogue.write()
        move(partial, path)
        catalogue.write_for_tfds()

    @property
    def _partial_path(self) -> Path:
        return self._catalogue.partial_path(len(self._catalogue.shards))

    def _abandon(self, error: Exception) -> None:
        self._written = []
        raise RunError(f"could not write a shard: {error}. The finished shards are intact.") from None


def load_trajectories(folder: Location) -> tf.data.Dataset:
    """A collection's episodes, in order. Each is a dict whose `steps` is itself a dataset, as in RLDS."""

    def with_steps(flat: Mapping[str, tf.Tensor]) -> dict[str, Any]:
        episode = nested(flat)
        return episode | {"steps": tf.data.Dataset.from_tensor_slices(episode["steps"])}

    return _flat_episodes(Catalogue.read(expanded(folder))).map(with_steps)


def read_episodes(catalogue: Catalogue) -> Iterator[dict[str, Array]]:
    return iter(_flat_episodes(catalogue).as_numpy_iterator())


def _flat_episodes(catalogue: Catalogue) -> tf.data.Dataset:
    fields = fields_of(catalogue.spaces)
    stored = {name: tf.io.FixedLenSequenceFeature([], _stored_dtype(field), True) for name, field in fields.items()}

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def parse(record: tf.Tensor) -> dict[str, tf.Tensor]:
        episode = tf.io.parse_single_example(record, stored)
        for name, field in fields.items():
            values = (tf.io.decode_raw if field.is_raw else tf.cast)(episode[name], field.dtype)
            episode[name] = tf.reshape(values, (-1, *field.shape) if name.startswith("steps/") else field.shape)
        return episode

    paths = [str(path.resolve()) for path in catalogue.checked_paths()]
    return tf.data.TFRecordDataset(tf.constant(paths, tf.string)).map(parse)


def _stored_dtype(field: Field) -> tf.DType:
    return tf.string if field.is_raw else tf.float32 if field.dtype.startswith("float") else tf.int64


def _feature(values: Array, field: Field) -> tf.train.Feature:
    values = np.asarray(values, field.dtype)
    if field.is_raw:
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=[row.tobytes() for row in values]))
    if values.dtype.kind == "f":
        return tf.train.Feature(float_list=tf.train.FloatList(value=values.ravel().tolist()))
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values.astype(np.int64).ravel().tolist()))

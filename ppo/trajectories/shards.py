"""Writing and reading the TFRecord files themselves. Each record in them is one episode, as a `tf.train.Example`.

A shard is one such file, and a collection is a folder of them. The catalogue, collection.json, lists its shards.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ppo.base import Array, Location, RunError, Snapshot, expanded
from ppo.base.backend import tf
from ppo.storage import move, sync
from ppo.trajectories.catalogue import Catalogue, ScoreSummary, Shard, checksum
from ppo.trajectories.schema import Field, fields_of, nested


class _Written(NamedTuple):
    """What the catalogue needs to know of an episode that is in the open shard."""

    seed: int
    steps: int
    score: float


class ShardWriter:
    """Adds episodes to a collection.

    They go straight to a hidden file, which is listed and put in place as a shard when it is full or closed.
    """

    def __init__(self, catalogue: Catalogue, episodes_per_file: int, behaviour: Snapshot) -> None:
        """`behaviour` describes the policy that plays, and is recorded with each shard."""
        self._catalogue = catalogue
        self._episodes_per_file = episodes_per_file
        self._behaviour = behaviour
        self._fields = fields_of(catalogue.spaces)
        self._file: tf.io.TFRecordWriter | None = None
        self._written: list[_Written] = []

    def add(self, episode: Mapping[str, Array]) -> None:
        """Write an episode, which has an array for each name in `fields_of`."""
        features = {name: _feature(episode[name], field) for name, field in self._fields.items()}
        example = tf.train.Example(features=tf.train.Features(feature=features))
        with self._abandoning_shard_on_error():
            if self._file is None:
                self._file = tf.io.TFRecordWriter(str(self._partial_path.resolve()))
            self._file.write(example.SerializeToString())

        steps = len(episode["steps/reward"]) - 1  # The last row only holds the final observation.
        self._written.append(_Written(seed=int(episode["seed"]), steps=steps, score=float(episode["score"])))
        if len(self._written) == self._episodes_per_file:
            self.close()

    def close(self) -> None:
        """Finish the open shard, if it has any episodes. A later `add` starts another."""
        if self._file is None or not self._written:
            return
        with self._abandoning_shard_on_error():
            self._file.close()
        episodes = self._written
        self._file = None
        self._written = []

        catalogue = self._catalogue
        partial_path = self._partial_path
        final_path = catalogue.path(len(catalogue.shards))
        sync(partial_path)
        catalogue.shards.append(self._entry(final_path.name, partial_path, episodes))
        # It is listed first. After a kill between the two, the next collector finds it listed and moves it.
        catalogue.write()
        move(partial_path, final_path)
        catalogue.write_for_tfds()

    @property
    def _partial_path(self) -> Path:
        """The hidden file of the shard that comes after those in the catalogue."""
        return self._catalogue.partial_path(len(self._catalogue.shards))

    def _entry(self, name: str, written_to: Path, episodes: Sequence[_Written]) -> Shard:
        """The catalogue's entry for a finished shard, which is about to get the file name `name`."""
        scores = [episode.score for episode in episodes]
        summary = ScoreSummary(mean=float(np.mean(scores)), std=float(np.std(scores)), min=min(scores), max=max(scores))
        return Shard(
            file=name,
            bytes=written_to.stat().st_size,
            crc32=checksum(written_to),
            episodes=len(episodes),
            steps=sum(episode.steps for episode in episodes),
            seed=episodes[0].seed,
            score=summary,
            policy=self._behaviour,
        )

    @contextmanager
    def _abandoning_shard_on_error(self) -> Iterator[None]:
        """Turn TensorFlow's failure to write into a `RunError`, and see that the broken shard is never listed."""
        try:
            yield
        except tf.errors.OpError as error:
            self._written = []
            raise RunError(f"could not write a shard: {error}. The finished shards are intact.") from None


def load_trajectories(folder: Location) -> tf.data.Dataset:
    """Open a collection's episodes, in order. Each is a dict whose `steps` is itself a dataset, as in RLDS."""

    def as_rlds(flat_episode: Mapping[str, tf.Tensor]) -> dict[str, Any]:
        episode = nested(flat_episode)
        episode["steps"] = tf.data.Dataset.from_tensor_slices(episode["steps"])
        return episode

    catalogue = Catalogue.read(expanded(folder))
    return _flat_episodes(catalogue).map(as_rlds)


def read_episodes(catalogue: Catalogue) -> Iterator[dict[str, Array]]:
    """Read a collection's episodes, in order, each with an array for each name in `fields_of`."""
    return iter(_flat_episodes(catalogue).as_numpy_iterator())


def _flat_episodes(catalogue: Catalogue) -> tf.data.Dataset:
    """A dataset of a collection's episodes, each with a tensor for each name in `fields_of`."""
    fields = fields_of(catalogue.spaces)
    # Every field is stored as a flat list of any length, which `allow_missing` lets a single Example be parsed as.
    stored_features = {
        name: tf.io.FixedLenSequenceFeature(shape=[], dtype=_stored_dtype(field), allow_missing=True)
        for name, field in fields.items()
    }

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def parse(record: tf.Tensor) -> dict[str, tf.Tensor]:
        stored = tf.io.parse_single_example(record, stored_features)
        return {name: _decoded(stored[name], fields[name], name.startswith("steps/")) for name in stored}

    paths = [str(path.resolve()) for path in catalogue.checked_paths()]
    return tf.data.TFRecordDataset(tf.constant(paths, tf.string)).map(parse)


def _stored_dtype(field: Field) -> tf.DType:
    """The one of an Example's three types that the field is stored as."""
    if field.is_raw:
        return tf.string
    if field.dtype.startswith("float"):
        return tf.float32
    return tf.int64


def _feature(values: Array, field: Field) -> tf.train.Feature:
    """A field's values as an Example stores them: bytes for each row, or one flat list of floats or of integers."""
    values = np.asarray(values, field.dtype)
    if field.is_raw:
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=[row.tobytes() for row in values]))
    if values.dtype.kind == "f":
        return tf.train.Feature(float_list=tf.train.FloatList(value=values.ravel().tolist()))
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values.astype(np.int64).ravel().tolist()))


def _decoded(stored: tf.Tensor, field: Field, has_rows: bool) -> tf.Tensor:
    """A field's stored list in the field's own dtype and shape. If it `has_rows`, that is [rows, *shape]."""
    values = tf.io.decode_raw(stored, field.dtype) if field.is_raw else tf.cast(stored, field.dtype)
    shape = (-1, *field.shape) if has_rows else field.shape
    return tf.reshape(values, shape)

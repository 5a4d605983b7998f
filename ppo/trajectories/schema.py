"""An episode's fields: their names in a `tf.train.Example`, and their description for TensorFlow Datasets."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gymnasium import Space

from ppo.base import Array, InputError, Snapshot
from ppo.spaces import Keys, Spaces, assembled, leaves_of

_TFDS_FEATURES = "tensorflow_datasets.core.features"


class Field(NamedTuple):
    """The shape and dtype of one stored quantity. For a field under `steps/`, the shape is that of one step."""

    shape: tuple[int, ...]
    dtype: str

    @property
    def is_raw(self) -> bool:
        """Whether the field is stored as bytes.

        An Example's floats have only 32 bits, and its integers take up to twice the room of a pixel.
        """
        return self.dtype in ("float64", "uint8")


class Leaf(NamedTuple):
    """A part of an observation or action that is stored as one field."""

    keys: Keys
    """What leads to it through Dicts and Tuples."""
    space: Space[Any]


def fields_of(spaces: Spaces) -> dict[str, Field]:
    """The fields of an episode in these spaces, by name.

    Those under `steps/` have a row for each step, and one more for the final observation.
    """
    fields = {
        "episode_id": Field((), "int64"),
        "seed": Field((), "int64"),
        "score": Field((), "float32"),
    }
    fields |= _fields_of_space(spaces.observations.space, "observation")
    fields |= _fields_of_space(spaces.actions.space, "action")
    if spaces.has_masks:
        fields["steps/action_mask"] = Field((spaces.masks.size,), "bool")
    fields |= {
        "steps/reward": Field((), "float32"),
        "steps/discount": Field((), "float32"),
        "steps/log_prob": Field((), "float32"),
        "steps/is_first": Field((), "bool"),
        "steps/is_last": Field((), "bool"),
        "steps/is_terminal": Field((), "bool"),
    }
    return fields


def _fields_of_space(space: Space[Any], whole: str) -> dict[str, Field]:
    """A field for each part of the `whole`, which is "observation" or "action"."""
    fields = {}
    for name, leaf in part_names(space, whole).items():
        assert leaf.space.shape is not None and leaf.space.dtype is not None, "Only Dicts and Tuples lack these."
        fields[name] = Field(leaf.space.shape, leaf.space.dtype.name)
    return fields


def part_names(space: Space[Any], whole: str) -> dict[str, Leaf]:
    """The parts of the `whole`, "observation" or "action", under field names such as `steps/observation/sensors`."""
    leaves = {}
    for keys, leaf_space in leaves_of(space, whole):
        key_texts = [str(key) for key in keys]
        if any(text == "" or "/" in text for text in key_texts):
            raise InputError(f'the {whole} key {keys} cannot be stored: "/" separates names there. Rename it.')
        name = "/".join(["steps", whole, *key_texts])
        leaves[name] = Leaf(keys, leaf_space)
    return leaves


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Turn names with slashes into dicts within dicts: `{"a/b": 1}` becomes `{"a": {"b": 1}}`."""
    tree: dict[str, Any] = {}
    for name, value in flat.items():
        keys = name.split("/")
        branch = tree
        for key in keys[:-1]:
            branch = branch.setdefault(key, {})
        branch[keys[-1]] = value
    return tree


def members_in(episode: Mapping[str, Array], space: Space[Any], whole: str) -> list[Any]:
    """Each step's "observation" or "action" in a stored episode, put together again as a member of its space."""
    columns = [episode[name] for name in part_names(space, whole)]
    return [assembled(space, iter(parts_of_step)) for parts_of_step in zip(*columns, strict=True)]


def tfds_features(fields: Mapping[str, Field]) -> Snapshot:
    """The content of features.json, which describes an episode to TensorFlow Datasets."""
    episode = _tfds_feature(nested(fields))
    members = episode["featuresDict"]["features"]
    one_step = members["steps"]
    members["steps"] = {  # In RLDS, an episode's steps are a dataset of their own, of any length.
        "pythonClassName": f"{_TFDS_FEATURES}.dataset_feature.Dataset",
        "sequence": {"feature": one_step, "length": "-1"},
    }
    return episode


def _tfds_feature(node: Field | Mapping[str, Any]) -> Snapshot:
    """TensorFlow Datasets' description of one field, or of nested dicts of fields."""
    if isinstance(node, Field):
        tensor = {
            "shape": {"dimensions": [str(size) for size in node.shape]},
            "dtype": node.dtype,
            "encoding": "bytes" if node.is_raw else "none",
        }
        return {"pythonClassName": f"{_TFDS_FEATURES}.tensor_feature.Tensor", "tensor": tensor}
    features = {key: _tfds_feature(child) for key, child in node.items()}
    return {"pythonClassName": f"{_TFDS_FEATURES}.features_dict.FeaturesDict", "featuresDict": {"features": features}}

"""An episode's fields: their names in a `tf.train.Example`, and their description for TensorFlow Datasets."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gymnasium import Space

from ppo.base import InputError
from ppo.spaces import Keys, Spaces, assembled, leaves_of

_CLASSES = "tensorflow_datasets.core.features"


class Field(NamedTuple):
    shape: tuple[int, ...]
    dtype: str

    @property
    def is_raw(self) -> bool:
        """Stored as bytes: an Example's floats have only 32 bits, and its integers take up to twice a pixel's room."""
        return self.dtype in ("float64", "uint8")


def fields_of(spaces: Spaces) -> dict[str, Field]:
    """Those under `steps/` have a row for each step, and one more for the final observation."""
    fields = {"episode_id": Field((), "int64"), "seed": Field((), "int64"), "score": Field((), "float32")}
    for whole, space in (("observation", spaces.observations.space), ("action", spaces.actions.space)):
        fields |= {name: Field(leaf.shape, leaf.dtype.name) for name, (_, leaf) in part_names(space, whole).items()}
    if spaces.has_masks:
        fields["steps/action_mask"] = Field((spaces.masks.size,), "bool")
    fields |= {f"steps/{name}": Field((), "float32") for name in ("reward", "discount", "log_prob")}
    return fields | {f"steps/{name}": Field((), "bool") for name in ("is_first", "is_last", "is_terminal")}


def part_names(space: Space[Any], whole: str) -> dict[str, tuple[Keys, Any]]:
    """For each part of the `whole`, "observation" or "action": the keys that lead to it, and its space."""
    names = {}
    for keys, leaf in leaves_of(space, whole):
        if any("/" in str(key) or not str(key) for key in keys):
            raise InputError(f'the {whole} key {keys} cannot be stored: "/" separates names there. Rename it.')
        names["/".join(["steps", whole, *map(str, keys)])] = (keys, leaf)
    return names


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for name, value in flat.items():
        *path, last = name.split("/")
        branch = tree
        for key in path:
            branch = branch.setdefault(key, {})
        branch[last] = value
    return tree


def members_in(episode: Mapping[str, Any], space: Space[Any], whole: str) -> list[Any]:
    """A stored episode's observations or actions, as members of their space."""
    parts = [episode[name] for name in part_names(space, whole)]
    return [assembled(space, iter(step)) for step in zip(*parts, strict=True)]


def tfds_features(fields: Mapping[str, Field]) -> dict[str, Any]:
    """The content of features.json."""

    def described(node: Any) -> dict[str, Any]:
        if isinstance(node, Field):
            encoding = "bytes" if node.is_raw else "none"
            tensor = {"shape": {"dimensions": list(map(str, node.shape))}, "dtype": node.dtype, "encoding": encoding}
            return {"pythonClassName": f"{_CLASSES}.tensor_feature.Tensor", "tensor": tensor}
        features = {key: described(child) for key, child in node.items()}
        return {"pythonClassName": f"{_CLASSES}.features_dict.FeaturesDict", "featuresDict": {"features": features}}

    root = described(nested(fields))
    top = root["featuresDict"]["features"]
    sequence = {"feature": top["steps"], "length": "-1"}
    top["steps"] = {"pythonClassName": f"{_CLASSES}.dataset_feature.Dataset", "sequence": sequence}
    return root

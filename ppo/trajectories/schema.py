"""An episode's fields: their names in a `tf.train.Example`, and their description for TensorFlow Datasets."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ppo.envs.observations import leaves_of
from ppo.envs.spaces import Spaces
from ppo.errors import InputError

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
    for name, (_, leaf) in observation_names(spaces).items():
        fields[name] = Field(leaf.shape, leaf.dtype.name)
    action: Any = spaces.actions.space
    fields["steps/action"] = Field(action.shape, action.dtype.name)
    fields |= {f"steps/{name}": Field((), "float32") for name in ("reward", "discount", "log_prob")}
    return fields | {f"steps/{name}": Field((), "bool") for name in ("is_first", "is_last", "is_terminal")}


def observation_names(spaces: Spaces) -> dict[str, tuple[tuple[str | int, ...], Any]]:
    """For each part of an observation: the keys that lead to it, and its space."""
    names = {}
    for keys, leaf in leaves_of(spaces.observations.space):
        if any("/" in str(key) or not str(key) for key in keys):
            raise InputError(f'the observation key {keys} cannot be stored: "/" separates names there. Rename it.')
        names["/".join(["steps/observation", *map(str, keys)])] = (keys, leaf)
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


def observations_in(episode: Mapping[str, Any], spaces: Spaces) -> Iterator[Any]:
    """A stored episode's observations, in a form that `ObservationLayout` reads."""
    parts = [(keys, episode[name]) for name, (keys, _) in observation_names(spaces).items()]
    for step in range(len(parts[0][1])):
        root: dict[Any, Any] = {}
        for keys, values in parts:
            branch, path = root, ("root", *keys)
            for key in path[:-1]:
                branch = branch.setdefault(key, {})
            branch[path[-1]] = np.asarray(values[step])
        yield root["root"]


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

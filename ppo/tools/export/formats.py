"""The formats that a policy can be exported in."""

from pathlib import Path
from typing import NamedTuple

from ppo.base import InputError, check_installed
from ppo.storage import holds_anything


class Format(NamedTuple):
    """One way to store a model."""

    keras_name: str | None
    """What Keras calls the format. None if Keras does not write it."""
    suffix: str
    """How the file's name ends. It is empty for a format that is a folder."""
    packages: tuple[str, ...] = ()
    """The packages of the `export` extra that it needs."""


FORMATS = {
    "keras": Format(keras_name="keras", suffix=".keras"),
    "savedmodel": Format(keras_name="tf_saved_model", suffix=""),
    "tflite": Format(keras_name="litert", suffix=".tflite", packages=("ai_edge_litert",)),
    "onnx": Format(keras_name="onnx", suffix=".onnx", packages=("tf2onnx", "onnxruntime")),
    "c": Format(keras_name=None, suffix=".c"),
}
"""Each format under the name that `--format` takes. Elsewhere that name is called its `kind`."""


def check_can_write(kind: str, out: Path) -> None:
    """Raise `InputError` unless `kind` names a format, `out` suits it, and its packages are installed."""
    if kind not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {kind}.")
    suffix = FORMATS[kind].suffix
    if suffix:
        if out.suffix != suffix:
            raise InputError(f"--out {out}: a {kind} model's name ends in {suffix}.")
        if not out.parent.is_dir() or out.is_dir():
            raise InputError(f"--out {out}: name a file in a folder that exists.")
    elif not out.parent.is_dir() or holds_anything(out):
        raise InputError(f"--out {out}: name a new folder in a folder that exists.")
    for package in FORMATS[kind].packages:
        check_installed(package, "export")

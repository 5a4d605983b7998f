"""The task that a policy's file names. Anyone may have written that file, so only a harmless task is taken from it."""

import json
import shlex
from collections.abc import Collection, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium

from ppo.base import InputError
from ppo.base.texts import texts_in
from ppo.config import Config, Is, by_field, fields_that, key_of
from ppo.config.keys import plain
from ppo.envs import is_stock_id
from ppo.storage import load_archive

_ROBOTS = "ppo.robots"
_HARMLESS_WRAPPERS = (
    *("ActionRepeat", "ClipAction", "RescaleAction", "DiscretizeAction", "StickyAction", "ClipReward", "TimeLimit"),
    *("AddRenderObservation", "AtariPreprocessing", "DelayObservation", "DiscretizeObservation", "FilterObservation"),
    *("FlattenObservation", "FrameStackObservation", "GrayscaleObservation", "MaxAndSkipObservation"),
    *("RescaleObservation", "ReshapeObservation", "ResizeObservation", "TimeAwareObservation"),
    *("OrderEnforcing", "RecordEpisodeStatistics", "RepeatAction", "ZeroObservations"),
)
"""They only compute. Others write files, import libraries or call their arguments."""
_NEVER_CODE = (
    *("model", "xml_file", "joints", "stand", "feet", "hand"),
    *("stiffness", "damping", "torque", "armature", "action_scale"),
)
"""Arguments that hold a model's path or the names of its parts. In any other, a colon may name a function."""


def recorded_task(path: Path) -> dict[str, Any]:
    """The file's params, by field. Empty if it is too old to record them."""
    try:
        params = by_field(json.loads(load_archive(path, "policy").get("task", "{}")))
        task = {name: params[name] for name in fields_that(Is.TASK) if name in params}
        return Config(**task).given() if task else {}
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: the task that it records is damaged: {error}") from None


def unvouched(task: Config, typed: Collection[str]) -> list[str]:
    """The fields of a file's `task` that may run code or touch a file, and that the user has not `typed` in full."""
    is_known = is_harmless_id(task.env_id)
    doubts = {
        "env_id": not is_known,
        "wrappers": not all(map(_is_harmless_wrapper, task.wrappers)),
        "env_kwargs": not are_harmless(task.env_kwargs, is_known),
        "eval_env_kwargs": not are_harmless(task.eval_env_kwargs, is_known),
        "curriculum": not are_harmless(task.final_attributes, is_known=False),
    }
    return [field for field, is_doubted in doubts.items() if is_doubted and field not in typed]


def refusal(path: Path, task: Config, fields: list[str]) -> InputError:
    values = {field: plain(getattr(task, field)) for field in fields}
    texts = {field: one if _is_printable_text(one) else json.dumps(one) for field, one in values.items()}
    flags = " ".join(f"--set {shlex.quote(f'{key_of(field)}={text}')}" for field, text in texts.items())
    return InputError(
        f"{path} names a task that would run code or open files, and a policy's file may not do that. "
        f"If you trust this, add it to the command yourself: {flags}"
    )


def is_harmless_id(env_id: str) -> bool:
    """Whether it is a task of Gymnasium's, PyBullet's or ours. Nothing else is imported to find that out."""
    module, _, name = env_id.rpartition(":")
    if not module:
        return is_stock_id(name)
    if module != _ROBOTS:
        return False
    import_module(_ROBOTS)
    spec = gymnasium.registry.get(name)
    return spec is not None and isinstance(spec.entry_point, str) and spec.entry_point.startswith(f"{_ROBOTS}:")


def are_harmless(arguments: Mapping[str, Any], is_known: bool) -> bool:
    """What an unknown task does with a text cannot be told, so it gets only numbers."""
    for name, value in arguments.items():
        if not name.isidentifier() or name.startswith("_"):
            return False
        if not is_known and _holds_text(value):
            return False
        if name not in _NEVER_CODE and any(":" in text for text in texts_in(value)):
            return False
    return arguments.get("task") is None or not is_known  # With it, PyBullet's older ids choose their class.


def _holds_text(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_holds_text, value.values()))
    return any(map(_holds_text, value)) if isinstance(value, list) else isinstance(value, str)


def _is_harmless_wrapper(entry: Mapping[str, dict[str, Any]]) -> bool:
    ((name, arguments),) = entry.items()
    return name.removeprefix("gymnasium.wrappers:") in _HARMLESS_WRAPPERS and are_harmless(arguments, is_known=True)


def _is_printable_text(value: Any) -> bool:
    return isinstance(value, str) and value.isprintable()

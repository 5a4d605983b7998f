"""The task that a policy's file names. Anyone may have written that file, so only a harmless task is taken from it.

Harmless means that making the task runs none of the file's code, expands no macros, and writes nothing. A field is a
key's name in `Config`, such as `env_kwargs`.
"""

import json
import os
import shlex
from collections.abc import Collection, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium

from ppo.base import InputError, expanded
from ppo.base.model_text import is_xacro
from ppo.base.texts import texts_in
from ppo.config import Config, Is, by_field, fields_that, key_of
from ppo.config.keys import as_json_value
from ppo.envs import is_stock_id
from ppo.storage import load_archive

_ROBOTS = "ppo.robots"

_HARMLESS_WRAPPERS = (
    "ActionRepeat",
    "AddRenderObservation",
    "AtariPreprocessing",
    "ClipAction",
    "ClipReward",
    "DelayObservation",
    "DiscretizeAction",
    "DiscretizeObservation",
    "FilterObservation",
    "FlattenObservation",
    "FrameStackObservation",
    "GrayscaleObservation",
    "MaxAndSkipObservation",
    "OrderEnforcing",
    "RecordEpisodeStatistics",
    "RepeatAction",
    "RescaleAction",
    "RescaleObservation",
    "ReshapeObservation",
    "ResizeObservation",
    "StickyAction",
    "TimeAwareObservation",
    "TimeLimit",
    "ZeroObservations",
)
"""The wrappers that only compute. Others write files, import libraries or call their arguments."""

_MAY_BE_XACROS = ("model", "object")
_NEVER_CODE = (
    "model",
    "xml_file",
    "joints",
    "stand",
    "feet",
    "hand",
    "stiffness",
    "damping",
    "torque",
    "armature",
    "action_scale",
    "guide",
    "motor",
    "speed",
    "backlash",
    "phases",
    "forward",
    "guessed",
)
"""The arguments that hold a model's path or the names of its parts. In any other, a colon may name a function."""


def recorded_task(path: Path) -> dict[str, Any]:
    """The params of the task that a policy's file records, by field. Empty if it is too old to record them."""
    try:
        text = load_archive(path, "policy").get("task", "{}")
        params = by_field(json.loads(text))
        task = {field: params[field] for field in fields_that(Is.TASK) if field in params}
        return Config(**task).given() if task else {}
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: the task that it records is damaged: {error}") from None


def untrusted_fields(task: Config, typed: Collection[str]) -> list[str]:
    """The fields of a file's `task` that may not be harmless, apart from those that the user has `typed` in full."""
    is_known_task = is_harmless_id(task.env_id)
    # A model that the user has typed takes the place of the file's.
    env_kwargs = dict(task.env_kwargs)
    for name in _MAY_BE_XACROS:
        if f"env_kwargs.{name}" in typed:
            env_kwargs.pop(name, None)
    is_harmless = {
        "env_id": is_known_task,
        "wrappers": all(_is_harmless_wrapper(wrapper) for wrapper in task.wrappers),
        "env_kwargs": are_harmless(env_kwargs, is_known_task),
        "eval_env_kwargs": are_harmless(task.eval_env_kwargs, is_known_task),
        # A curriculum sets attributes of the environment, and `final_attributes` are the values that it ends at.
        "curriculum": are_harmless(task.final_attributes, is_receiver_known=False),
    }
    return [field for field in is_harmless if not is_harmless[field] and field not in typed]


def untrusted_error(path: Path, task: Config, fields: list[str]) -> InputError:
    """The error for a file whose `task` has these untrusted fields. It gives the flags that would play it anyway."""
    flags = []
    for field in fields:
        value = as_json_value(getattr(task, field))
        is_printable_text = isinstance(value, str) and value.isprintable()
        text = value if is_printable_text else json.dumps(value)
        assignment = f"{key_of(field)}={text}"
        flags.append(f"--set {shlex.quote(assignment)}")
    return InputError(
        f"{path} names a task that would run code or open files, and a policy's file may not do that. "
        f"If you trust this, add it to the command yourself: {' '.join(flags)}"
    )


def is_harmless_id(env_id: str) -> bool:
    """Whether an id is that of a task of Gymnasium's, PyBullet's or ours. Nothing else is imported to find that out."""
    module, _, name = env_id.rpartition(":")
    if not module:
        return is_stock_id(name)
    if module != _ROBOTS:
        return False
    import_module(_ROBOTS)  # This registers our robots' ids.
    spec = gymnasium.registry.get(name)
    return spec is not None and isinstance(spec.entry_point, str) and spec.entry_point.startswith(f"{_ROBOTS}:")


def are_harmless(arguments: Mapping[str, Any], is_receiver_known: bool) -> bool:
    """Whether these arguments are safe to pass to a task or a wrapper.

    A known receiver, such as a task with a harmless id, may be given any text that cannot name a function. What an
    unknown one does with a text cannot be told, so it gets only numbers.
    """
    if is_receiver_known and arguments.get("task") is not None:  # With it, PyBullet's older ids choose their class.
        return False
    for name, value in arguments.items():
        if not name.isidentifier() or name.startswith("_"):
            return False
        if not is_receiver_known and _holds_text(value):
            return False
        may_name_function = any(":" in text for text in texts_in(value))
        if may_name_function and name not in _NEVER_CODE:
            return False
        if name in _MAY_BE_XACROS and _may_be_xacro(str(value)):
            return False
    return True


def _may_be_xacro(model: str) -> bool:
    """Whether a robot's file may have macros. Those can read any YAML or XML file on this machine, and quote it."""
    path = expanded(model)
    if not os.path.isfile(path):
        # It is looked for among PyBullet's models next. They are harmless, but a path may lead out of their folder.
        return ".." in path.parts
    try:
        return is_xacro(path.resolve())
    except (InputError, OSError):  # The task cannot read it either, and will say why.
        return False


def _holds_text(value: object) -> bool:
    """Whether a value is a text, or has one among its items at any depth. A dict's keys do not count."""
    if isinstance(value, Mapping):
        return any(_holds_text(item) for item in value.values())
    if isinstance(value, list):
        return any(_holds_text(item) for item in value)
    return isinstance(value, str)


def _is_harmless_wrapper(wrapper: Mapping[str, dict[str, Any]]) -> bool:
    """Whether an item of `WRAPPERS` names a wrapper that only computes, with harmless arguments."""
    ((name, arguments),) = wrapper.items()
    only_computes = name.removeprefix("gymnasium.wrappers:") in _HARMLESS_WRAPPERS
    return only_computes and are_harmless(arguments, is_receiver_known=True)

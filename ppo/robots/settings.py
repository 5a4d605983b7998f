"""The tasks' `ENV_KWARGS`. What is None is worked out from the robot."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ppo.base import Array, InputError, did_you_mean

Number = Annotated[float, BeforeValidator(lambda one: str(one) if isinstance(one, bool) else one)]
Positive = Annotated[Number, Field(gt=0)]
NotNegative = Annotated[Number, Field(ge=0)]
ByJoint = NotNegative | dict[str, NotNegative] | None
Terms = bool | dict[str, Any]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    model: Annotated[str, BeforeValidator(lambda path: str(path) if isinstance(path, Path) else path)]
    stand: dict[str, Number] | list[Number] | None = None
    joints: list[str] | None = None
    engine: Annotated[Literal["mujoco", "pybullet"], BeforeValidator(lambda name: str(name).lower())] = "mujoco"
    stiffness: ByJoint = None
    damping: ByJoint = None
    torque: ByJoint = None
    armature: ByJoint = None
    action_scale: ByJoint = None
    rewards: Terms = {}
    observations: Terms = {}
    critic_observations: Terms = {}
    endings: Terms = {}
    randomise: Terms = {}

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        if unknown := [name for name in given if name not in cls.model_fields]:
            hint = did_you_mean(unknown[0], list(cls.model_fields)) or f" It takes: {', '.join(cls.model_fields)}."
            raise InputError(f'ENV_KWARGS: the task has no argument "{unknown[0]}".{hint}')
        if given.get("model") is None:
            raise InputError("ENV_KWARGS needs `model`, the path of the robot's URDF or MJCF file.")
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            fault = max(error.errors(), key=lambda one: (len(one["loc"]), not one["type"].endswith("_type")))
            alike = [
                one["msg"]
                for one in error.errors()
                if (one["loc"][0], one["input"]) == (fault["loc"][0], fault["input"])
            ]
            wanted = ", or ".join(text.removeprefix("Input ").lower() for text in alike)
            raise InputError(f"ENV_KWARGS.{fault['loc'][0]}: {str(fault['input'])[:80]} {wanted}.") from None


class WalkSettings(Settings):
    feet: Annotated[list[str] | None, BeforeValidator(lambda one: [one] if isinstance(one, str) else one)] = None
    height: Positive | None = None
    frequency: Annotated[Positive, Field(le=10)] | None = None
    lift: Positive | None = None
    commands: Annotated[list[NotNegative], Field(min_length=3, max_length=3)] | None = None
    roughness: NotNegative = 0.0


class ReachSettings(Settings):
    hand: str | None = None
    tolerance: Positive = 0.03


def matches(pattern: str, names: Sequence[str], key: str, kind: str) -> list[str]:
    """The names that a name or a regular expression stands for."""
    try:
        found = [pattern] if pattern in names else list(filter(re.compile(pattern).fullmatch, names))
    except re.error as error:
        raise InputError(
            f'ENV_KWARGS.{key}: "{pattern}" is no regular expression: {error}. ".*" is any text.'
        ) from None
    if not found:
        listed = ", ".join(names[:60])
        raise InputError(f'ENV_KWARGS.{key}: "{pattern}" matches no {kind}\'s whole name. The {kind}s are: {listed}.')
    return found


def by_joint(given: float | dict[str, float] | None, defaults: Any, joints: Sequence[str], key: str) -> Array:
    """Where patterns overlap, the later one counts."""
    values = dict(zip(joints, np.broadcast_to(defaults, len(joints)), strict=True))
    for pattern, value in (given if isinstance(given, dict) else {} if given is None else {".*": given}).items():
        values |= dict.fromkeys(matches(pattern, joints, key, "joint"), value)
    return np.array(list(values.values()), float)


def three_numbers(options: Mapping[str, Any], name: str) -> Array | None:
    """The one option that a task's `reset` takes."""
    if unknown := set(options) - {name}:
        raise InputError(f'reset takes the option "{name}", not "{unknown.pop()}".')
    if options.get(name) is None:
        return None
    if (
        (numbers := np.asarray(options[name])).shape != (3,)
        or numbers.dtype.kind not in "iuf"
        or not np.isfinite(numbers).all()
    ):
        raise InputError(f'the option "{name}" must be three numbers, not {options[name]}.')
    return numbers

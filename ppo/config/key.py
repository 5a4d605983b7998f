"""What can be said of a params key, beside its name and its default. `ppo.config.keys` says it for each."""

from dataclasses import dataclass, field
from enum import Flag, StrEnum, auto
from typing import Any

from pydantic import Field
from pydantic_core import CoreSchema, core_schema

from ppo.config.values import Reader


class Is(Flag):
    FIXED = auto()
    """It may not change on a resume: a checkpoint depends on it, or it acts only at a run's start."""
    CODE = auto()
    """It names the user's code. On a resume the file may have moved, but the class or function must be the same."""
    LEARNED_OR_SCHEDULED = auto()
    """On a resume it may change only from one schedule to another."""
    PATH = auto()
    """It names a file or folder that the run starts from."""
    BUDGET = auto()
    """It limits the run's length."""
    INCIDENTAL = auto()
    """It changes a run's name, speed or bookkeeping. `ppo compare` groups runs that differ only in such keys."""
    SAME_IN_SEARCH = auto()
    """Every trial of `ppo search` must have the same value."""
    CHECKED_BY_LEARNER = auto()
    """Only TensorFlow can tell whether its value is good."""
    TASK = auto()
    """It says in which environment a policy is evaluated. A policy's file records it, and `ppo evaluate` can set it."""


class If(StrEnum):
    """Cases in which a key has another default, or has an effect at all. Where two give a default, the later wins."""

    NO_BOX = "no action is a Box"
    LAGGING_NO_BOX = "no action is a Box, MAX_POLICY_LAG is above 0 and LOSS is clipped"
    IMPALA = "LOSS is impala"
    CLIPPED = "LOSS is clipped"
    BOX = "some action is a Box"
    MEDIUM = "the body is medium"
    LARGE = "the body is large"
    LEARNED_NOISE = "there is also an entropy bonus"
    RECURRENT = "RECURRENT is set"
    HIDDEN = "ACTOR_HU or CRITIC_HU has a layer"
    NORMALISED = "NORMALIZE_OBSERVATIONS is on"
    LAGGING = "MAX_POLICY_LAG is above 0"
    OFF_POLICY = "MAX_POLICY_LAG or REUSE_ROLLOUTS is above 0"


@dataclass(frozen=True)
class Key:
    read: Reader[Any]
    """Checks a value against the key's limits."""
    traits: Is = Is(0)  # noqa: RUF009
    recorded: str = ""
    """Its name in run_config.json, where that is not its own name in lower case, with spaces."""
    defaults: dict[If, Any] = field(default_factory=dict)
    rule: str = ""
    """In words, a default that `ppo.config.arithmetic` works out."""
    only: If | None = None
    """The case in which it has an effect. In others, a value that was given gets a warning."""

    def __get_pydantic_core_schema__(self, *_: Any) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self.read)


def key(default: Any, *facts: Any, **named: Any) -> Any:
    """A field of `Config`. The other arguments are those of `Key`."""
    info = Field(default)
    info.metadata.append(Key(*facts, **named))
    return info

"""What can be said of a params key, beside its name, type and default. `ppo.config.keys` says it for each."""

import inspect
from dataclasses import dataclass, field, replace
from enum import Flag, StrEnum, auto
from typing import Any

from pydantic import BaseModel

from ppo.config import limits


class Is(Flag):
    """The traits that a key may have. They combine with `|`."""

    ORDINARY = 0
    """The key has none of the traits below."""
    FIXED = auto()
    """The key may not change on a resume: a checkpoint depends on it, or it acts only at a run's start."""
    CODE = auto()
    """The key names the user's code. On a resume the file may have moved, but the class or function must not change."""
    LEARNED_OR_SCHEDULED = auto()
    """On a resume the key may change only from one schedule to another."""
    PATH = auto()
    """The key names a file or folder that the run starts from."""
    SUBJECT = auto()
    """The key names a rule or a policy to compare with. The run keeps its file, and a resume may change it."""
    BUDGET = auto()
    """The key limits the run's length."""
    INCIDENTAL = auto()
    """The key changes a run's name, speed or bookkeeping. `ppo compare` groups runs that differ only in such keys."""
    SAME_IN_SEARCH = auto()
    """The key must have the same value in every trial of `ppo search`."""
    CHECKED_BY_LEARNER = auto()
    """Only TensorFlow can tell whether the key's value is good."""
    TASK = auto()
    """The key says in which environment a policy is evaluated. A policy's file records it, and `ppo evaluate` can set
    it."""


class If(StrEnum):
    """Cases in which a key has another default, or has an effect at all. Where two give a default, the later wins.

    Each value is the case in words, as messages and the manual give it. `ppo.config.defaults.holds` tests a case.
    """

    NO_BOX = "no action is a Box"
    LAGGING_NO_BOX = "no action is a Box, MAX_POLICY_LAG is above 0 and LOSS is clipped"
    IMPALA = "LOSS is impala"
    CLIPPED = "LOSS is clipped"
    BOX = "some action is a Box"
    FIXED_RECIPE = (
        "there are images, RECURRENT, PRETRAIN_FROM or a network of your own, or MAX_POLICY_LAG or LOSS is changed"
    )
    ADAPTING = "ADAPT is on"
    ADAPTING_BOX = "ADAPT is on and some action is a Box"
    LEARNED_NOISE = "there is also an entropy bonus"
    RECURRENT = "RECURRENT is set"
    HIDDEN = "ACTOR_HU or CRITIC_HU has a layer"
    NORMALISED = "NORMALIZE_OBSERVATIONS is on"
    LAGGING = "MAX_POLICY_LAG is above 0"
    OFF_POLICY = "MAX_POLICY_LAG or REUSE_ROLLOUTS is above 0"


AS_DEFAULT = object()
"""The `earlier` value of a key that has none of its own. `None` cannot say so, since it is a value."""


@dataclass(frozen=True, eq=False)
class Key:
    """The facts about one params key that pydantic has no place for. It goes in the field's `Annotated` type."""

    traits: Is = Is.ORDINARY
    recorded: str = ""
    """The key's name in run_config.json, where that is not its own name in lower case, with spaces."""
    defaults: dict[If, Any] = field(default_factory=dict)
    """The defaults that replace the field's own in some cases."""
    earlier: Any = AS_DEFAULT
    """The value of a stored run that lacks the key, because it is older: the one that trains as ppo did then."""
    rule: str = ""
    """In words, a default that `ppo.config.arithmetic` works out."""
    only: If | None = None
    """The case in which the key has an effect. In others, a value that was given gets a warning."""
    heading: str = ""
    """The section of the manual that starts at this key, and runs to the next key that has a heading."""
    value_type: Any = None
    """The field's `Annotated` type. `keys_of` fills it in."""

    def read(self, value: Any) -> Any:
        """A value for this key, cleaned and checked. Raises `ValueError` with a clause to follow the key's name."""
        return limits.read(self.value_type, value)


def keys_of(model: type[BaseModel]) -> dict[str, Key]:
    """The `Key` of each of a model's fields, by field. A field whose type has none gets an ordinary one."""
    keys = {}
    for name, value_type in inspect.get_annotations(model).items():
        metadata = model.model_fields[name].metadata
        key = next((entry for entry in metadata if isinstance(entry, Key)), Key())
        keys[name] = replace(key, value_type=value_type)
    return keys

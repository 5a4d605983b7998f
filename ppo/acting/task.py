"""What a runner is told: once about the run, and then for each rollout.

A runner collects rollouts from some of a run's environments.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ppo.acting.exploring import Exploration
from ppo.acting.staggering import Cuts
from ppo.envs import Batching, EnvSource
from ppo.policy import Policy, StateLayout
from ppo.spaces import Spaces


@dataclass(frozen=True, kw_only=True)
class Task:
    """What every runner of a run has in common. It can be sent to a worker."""

    source: EnvSource
    """The recipe for the environments."""
    batching: Batching
    """How they are stepped together."""
    spaces: Spaces
    states: StateLayout
    """The layout of all that the networks read at one step."""
    seed: int
    exploration: Exploration
    repeats: bool = True
    """False if the environment is known not to repeat, so that no episode can be replayed."""
    log_info: bool | tuple[str, ...] = True
    """Whether the numbers in `info` are added up, or the names of those that are."""
    workers: int = 0
    """How many workers share the machine's cores."""


class Request(NamedTuple):
    """The arguments of `Runner.collect`."""

    policy: Policy
    steps: int
    """How many steps each row is to take."""
    number: int
    """The rollout's number, which fixes its noise."""
    at_reset: Mapping[str, Any] | None = None
    """Attributes for each environment to take when it is next reset."""
    cuts: Cuts | None = None
    """When to cut each row's episode short, so that the rows leave their lockstep."""

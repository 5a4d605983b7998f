"""What the defaults know of a task: its sizes and how it is made, but never its id.

A task's body is its size as a control problem: small, medium or large, by its continuous actions and observations.
"""

from dataclasses import dataclass
from typing import NamedTuple

from ppo.config.key import If


class BodyThreshold(NamedTuple):
    """The least that a task must have to count as one size of body."""

    box_actions: int
    observations: int


BODIES = {
    If.LARGE: BodyThreshold(box_actions=8, observations=64),
    If.MEDIUM: BodyThreshold(box_actions=6, observations=16),
}
"""The sizes of body that have defaults of their own. A task has the first whose threshold it reaches."""


@dataclass(frozen=True, kw_only=True)
class TaskFacts:
    """The facts about a task that defaults and the number of workers follow from."""

    has_box: bool
    """Whether some part of an action is continuous."""
    box_actions: int = 0
    """How many continuous numbers an action has."""
    observations: int = 0
    """How many numbers an observation has, leaving out images."""
    image_sides: tuple[int, ...] = ()
    """The shorter side of each image."""
    vector_size: int = 0
    """The rows of a `VectorEnv`, or 0."""
    agents: int = 0
    """The agents of a PettingZoo environment, or 0."""
    is_object: bool = False
    """The caller passed one environment, so no copies can be made."""
    is_function: bool = False
    """The caller passed a class or function that makes the environment."""
    is_light: bool = False
    """A batch of copies steps as fast as one does, so workers would add nothing."""
    lacks_its_vector: bool = False
    """The task's own params are meant for a vector of its own, which this run cannot use."""

    @property
    def size_class(self) -> If | None:
        """The size of the task's body, `If.LARGE` or `If.MEDIUM`, or None if it is small."""
        for size, threshold in BODIES.items():
            if size is If.MEDIUM and self.image_sides:
                continue  # A medium body reuses rollouts, and those of images would take too much memory.
            if self.box_actions >= threshold.box_actions and self.observations >= threshold.observations:
                return size
        return None

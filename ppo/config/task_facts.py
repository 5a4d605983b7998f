"""What the defaults know of a task: its sizes and how it is made, but never its id."""

from dataclasses import dataclass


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
    has_evaluation_env: bool = False
    """Whether the caller gave another environment for the evaluations."""
    is_object: bool = False
    """The caller passed one environment, so no copies can be made."""
    is_function: bool = False
    """The caller passed a class or function that makes the environment."""
    is_light: bool = False
    """A batch of copies steps as fast as one does, so workers would add nothing."""
    lacks_its_vector: bool = False
    """The task's own params are meant for a vector of its own, which this run cannot use."""

"""What the defaults know of a task. Its id is not among that."""

from dataclasses import dataclass

from ppo.config.key import If

BODIES = {If.LARGE: (8, 64), If.MEDIUM: (6, 16)}
"""The fewest continuous actions, and numbers in an observation, of each size of body. The first that fits counts."""


@dataclass(frozen=True, kw_only=True)
class TaskFacts:
    has_box: bool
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
    """The caller passed a class or function that makes it."""
    is_light: bool = False
    """A batch of copies steps as fast as one does, so workers would add nothing."""
    lacks_its_vector: bool = False
    """The task's own params are meant for a vector of its own, which this run cannot use."""

    @property
    def body(self) -> If | None:
        """Its size, unless that is small. Reusing rollouts of images takes too much memory, so none is medium."""
        for size, (least_actions, least_observations) in BODIES.items():
            is_big_enough = self.box_actions >= least_actions and self.observations >= least_observations
            if is_big_enough and (size is If.LARGE or not self.image_sides):
                return size
        return None

"""The world in which a robot's controller is rehearsed, and the ways in which the robot may differ from its file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypedDict

import mujoco
import numpy as np

from ppo.base import Array


class Course(TypedDict):
    """A walker on ground that it is to cross along x."""

    model: mujoco.MjModel
    feet: Sequence[int]
    length: float | None
    """The x at which it is across, or None if it has only to stay up."""


@dataclass(frozen=True)
class Stage:
    """What a task's `ppo_stage` hook returns. A walker's floating base comes first in `qpos`."""

    model: mujoco.MjModel
    """The robot and the ground. Each powered joint has a position servo of the same name.

    A servo's `actuator_damping` is its back EMF: the torque that it loses for each rad/s.
    """
    qpos: Array
    """The robot at rest in its pose."""
    noise: Mapping[str, float]
    """The largest error of a real sensor, either way, by the name of the observation that it feeds."""
    carrier: str
    """The body that a load is put on."""

    feet: Sequence[int] = ()
    """A walker's shapes that may touch the ground."""
    is_biped: bool = False
    fallen_height: float = -np.inf
    """A walker whose base is below this has fallen."""

    courses: Mapping[str, Course] = field(default_factory=dict)
    """Its other grounds, by name."""

    starts: Array | None = None
    """What takes the place of `qpos` in each episode, [episodes, qpos]: a robot after a fall, or an object's places."""
    standing_height: float = 0.0
    """A robot that is to get up does not yet stand while its base is below this."""
    seconds_to_stand: float = 0.0
    """The time in which it must get up."""

    hand: str | None = None
    """The site that an arm is to bring to its targets."""
    lifted: str | None = None
    """Or the body that it is to bring there, with the fingers that hang from the `carrier`. Its joint comes last."""
    tracker_delay: float = 0.0
    """The seconds by which that body is seen late."""
    targets: Array = field(default_factory=lambda: np.zeros((0, 3)))
    """Places that the hand can reach without touching anything, [targets, 3]."""
    tolerance: float = 0.0
    """The metres within which a target counts as reached."""

    @property
    def is_arm(self) -> bool:
        """Whether the robot is fixed to a table."""
        return bool(self.hand or self.lifted)

    def on(self, course: str) -> "Stage":
        """The same robot at the start of one of its courses."""
        return replace(self, model=self.courses[course]["model"], feet=self.courses[course]["feet"])


class Conditions(NamedTuple):
    """How a simulated robot differs from its file."""

    is_noisy: bool = True
    delay: float = 0.0
    """The seconds between a controller's targets and the motors' acting on them."""
    gains: float = 1.0
    """The factor on every motor's stiffness and damping."""
    load: float = 0.0
    """The mass that is added to the carrier, as a share of all that moves."""
    push: float = 0.0
    """The m/s by which each push changes the base's velocity."""

"""The two environments of `Walk-v0`: one robot for `gymnasium.make`, and a batch for `gymnasium.make_vec`.

A command is the wanted speed forwards and to the left, and the wanted turning rate. The `ppo_*` members are hooks that
ppo looks for on an environment. `docs/environments.md` describes them.
"""

from typing import Any

import numpy as np

from ppo.base import Array
from ppo.robots.scenes.view import View
from ppo.robots.task.base import Info, Observations
from ppo.robots.task.description import Lines, PoseCheck
from ppo.robots.task.recipe import Params
from ppo.robots.task.single import OneRobot, metadata_for
from ppo.robots.walk.controller import walk_controller
from ppo.robots.walk.description import check_standing, describe_gait
from ppo.robots.walk.recipe import walk_params
from ppo.robots.walk.stage import walk_stage
from ppo.robots.walk.task import Walk
from ppo.robots.walk.view import anatomy_view, walk_view

PRESSES_TO_TOP_SPEED = 4
"""The presses of a key that take a command from 0 to its largest."""


class Walkers(Walk):
    """The batch that trains, with all that this task tells the trainer."""

    def recipe(self) -> Params:
        """The training params."""
        return walk_params(self)

    def ppo_controller(self) -> dict[str, object]:
        """What a controller on the real robot needs."""
        return walk_controller(self)

    def ppo_stage(self) -> dict[str, object]:
        """The world in which the controller is rehearsed."""
        return walk_stage(self)


class OneWalker(OneRobot[Walk]):
    """One legged robot, which the keys can steer."""

    registered_id = "Walk-v0"
    task_class = Walk
    resting_options = {"command": [0, 0, 0]}  # noqa: RUF012
    metadata = metadata_for(Walk.dt)
    ppo_params = staticmethod(Walkers.ppo_params)
    _steered_command: Array | None = None
    """The command that the keys have given, once one has been pressed."""

    @property
    def roughness(self) -> float:
        """The metres from the lowest point of the ground to the highest. A curriculum sets it."""
        return self.task.roughness

    @roughness.setter
    def roughness(self, metres: float) -> None:
        self.task.roughness = metres

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observations, Info]:
        """Begin an episode with the option "command", or else with that of the keys, or else with random ones."""
        return super().reset(seed=seed, options={"command": self._steered_command} | (options or {}))

    def ppo_controller(self) -> dict[str, object]:
        """What a controller on the real robot needs."""
        return walk_controller(self.task)

    def ppo_stage(self) -> dict[str, object]:
        """The world in which the controller is rehearsed."""
        return walk_stage(self.task)

    def own_summary(self) -> Lines:
        """The feet and the gait."""
        return describe_gait(self.task)

    def check_pose(self) -> PoseCheck:
        """Whether the robot stands."""
        return check_standing(self.task)

    def view(self) -> View:
        """The robot from its side, with its command."""
        return walk_view(self.task)

    def check_view(self) -> View:
        """The robot in its pose, with the way that it faces and the feet that step together."""
        return anatomy_view(self.task)

    def steer(self, nudge: Array) -> None:
        """Change the command, or stop. The first key takes over from the random commands, in later episodes too."""
        command = np.zeros(3)  # The space bar's nudge is all zeros, and means to stop.
        if nudge.any():
            largest = self.task.commands
            before = np.zeros(3) if self._steered_command is None else self._steered_command
            command = (before + nudge * largest / PRESSES_TO_TOP_SPEED).clip(-largest, largest)
        self._steered_command = command
        self.task.command[0] = command
        self.task.is_steered[0] = True

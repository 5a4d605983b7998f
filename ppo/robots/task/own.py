"""Make a Gymnasium task of a user's own class. `docs/own-robot-task.md` is the manual."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from ppo.base import Array, InputError
from ppo.robots.scenes.view import View
from ppo.robots.task.description import Lines, PoseCheck
from ppo.robots.task.hooks import TaskWithHooks
from ppo.robots.task.recipe import Params, settings_among
from ppo.robots.task.single import OneRobot, metadata_for
from ppo.robots.task.trying import try_out


class OwnRobot(OneRobot[TaskWithHooks]):
    """One robot of a user's task, for videos and checks. A subclass sets `task_class`."""

    task_class: type[Any]

    @classmethod
    def ppo_params(cls, kwargs: Mapping[str, Any]) -> Params:
        """The task's training params. They are asked for before anything is written, so it is tried here too."""
        try_out(cls.task_class, settings_among(kwargs))
        return cls.task_class.ppo_params(kwargs)

    def ppo_controller(self) -> dict[str, object]:
        """What a policy records of its robot."""
        return self.task.ppo_controller()

    def view(self) -> View:
        """The task's view."""
        return self.task.view()

    def own_summary(self) -> Lines:
        """Nothing beyond what is said of any robot."""
        return {}

    def check_pose(self) -> PoseCheck:
        """Nothing, since the task may not mean its robot to keep the pose."""
        return PoseCheck({}, findings=[])

    def steer(self, nudge: Array) -> None:
        """The keys do nothing."""


def register_task(env_id: str, one_robot: type[OwnRobot]) -> None:
    """Register a task under a Gymnasium id, for both `gymnasium.make` and `gymnasium.make_vec`."""
    if not issubclass(one_robot, OwnRobot) or not hasattr(one_robot, "task_class"):
        raise InputError("register_task takes a subclass of OwnRobot, whose task_class is your task's class.")
    task_class: Any = one_robot.task_class
    if not hasattr(task_class, "usual_terms"):
        raise InputError(f"the task {task_class.__name__} has no usual_terms. List its observations and rewards there.")
    one_robot.registered_id = env_id
    one_robot.metadata = metadata_for(task_class.dt)
    gymnasium.register(
        env_id, entry_point=one_robot, vector_entry_point=task_class, max_episode_steps=task_class.episode_steps
    )

"""A batch of robots with the hooks that the trainer looks for. `docs/environments.md` describes those."""

from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from ppo.robots.controller import Entries, TaskPart
from ppo.robots.scenes.view import View
from ppo.robots.task.base import Task
from ppo.robots.task.controller import shared_entries, trained_ranges
from ppo.robots.task.keeping import settings_to_keep
from ppo.robots.task.recipe import Params, discount_at_rate, settings_among, shared_params, with_full_paths

SIZE_IN_SPANS = 2.0
"""The usual view is this many times the robot's longest span across."""


class TaskWithHooks(Task):
    """A task that brings its own params, picture and controller's document.

    A subclass takes `num_envs`, `max_episode_steps`, `is_drawn` and its `ENV_KWARGS`, and all have defaults.
    """

    ppo_kwargs = staticmethod(with_full_paths)
    ppo_keep = staticmethod(settings_to_keep)

    @classmethod
    def ppo_params(cls, kwargs: Mapping[str, Any]) -> Params:
        """The training params for a task with these arguments. The user's own go over them."""
        make: Callable[..., TaskWithHooks] = cls
        with closing(make(**settings_among(kwargs))) as task:
            return task.recipe()

    def recipe(self) -> Params:
        """The training params that suit this task and robot. These are a start for any, and look 50 steps ahead."""
        return shared_params(self) | {
            "TOTAL_STEPS": 2_000_000,
            "GAMMA": discount_at_rate(0.98, self),
            "LOG_STD": [-0.7, -2.0],
        }

    def view(self) -> View:
        """What a picture of the first robot shows. This one follows its base."""
        base = self.model.body(self.scene.robot.base).id
        return View(size=SIZE_IN_SPANS * self.robot.longest_span, centre=self.engine.links[0, base])

    def ppo_controller(self) -> dict[str, object]:
        """The robot's joints, motors and observations, which a policy records and an export writes out."""
        return self.document_of("own", {})

    def driving(self) -> TaskPart:
        """What a controller needs to know of how this kind of robot is driven and sensed."""
        return TaskPart(entries={}, arguments={}, guessed=[])

    def document_of(self, task: str, own_entries: Entries) -> dict[str, object]:
        """The controller's document of a task with this name. Its `own_entries` go over those of `driving`."""
        driving = self.driving()
        return self.document_with(driving._replace(entries={"task": task, **driving.entries, **own_entries}))

    def document_with(self, own_part: TaskPart) -> dict[str, object]:
        """The controller's document, with the entries that every task has after those of its own part."""
        entries = {**own_part.entries, **shared_entries(self)}
        entries.setdefault("trained ranges", trained_ranges(self))
        return self.controller(own_part._replace(entries=entries))

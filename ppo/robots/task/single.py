"""A task as an ordinary Gymnasium environment with one robot, and what that tells the trainer about itself."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import gymnasium
import mujoco
import numpy as np
from gymnasium.envs.registration import load_env_creator

from ppo.base import Array
from ppo.base.old_defaults import GivenArguments
from ppo.robots.scenes.view import View
from ppo.robots.task.base import Info, Observations, Task
from ppo.robots.task.description import Finding, Lines, PoseCheck, doubts_about_motors, summary
from ppo.robots.task.keeping import settings_to_keep
from ppo.robots.task.recipe import with_full_paths

if TYPE_CHECKING:
    from ppo.robots.scenes.viewer import Viewer

TaskT = TypeVar("TaskT", bound=Task)


def metadata_for(dt: float) -> dict[str, object]:
    """Gymnasium's `metadata`, for a task whose step takes `dt` seconds."""
    return {"render_modes": ["human", "rgb_array"], "render_fps": round(1 / dt)}


class OneRobot(gymnasium.Env[Observations, Array], Generic[TaskT]):
    """A batch of one robot, `task`, with the rows taken off its arrays.

    Each task's own class sets the attributes below, `metadata` and `ppo_params`. It overrides `ppo_controller`, and
    the methods from `own_summary` to `steer`.
    """

    registered_id: ClassVar[str]
    task_class: Callable[..., TaskT]
    resting_options: ClassVar[dict[str, object] | None] = None
    """The options of `reset` that ask the robot to stay as it is, or None if it needs none."""

    def __init__(self, render_mode: str | None = None, **kwargs: Any) -> None:
        self._viewer: Viewer | None = None
        # The first three arguments are `num_envs`, `max_episode_steps` and `is_drawn`.
        self.task = self.task_class(1, None, render_mode is not None, **kwargs)
        self.render_mode = render_mode
        self.observation_space = self.task.single_observation_space
        self.action_space = self.task.single_action_space
        self.dt = self.task.dt
        self.metadata = self.metadata | metadata_for(self.dt)

        # Made without `gymnasium.make`, it is still the registered task, unless it is of a user's subclass.
        registered = gymnasium.spec(self.registered_id)
        creator: object = registered.entry_point
        if isinstance(creator, str):
            creator = load_env_creator(creator)
        if creator is type(self):
            self.spec = replace(registered, kwargs=kwargs, max_episode_steps=None)

    # What a task overrides

    def own_summary(self) -> Lines:
        """The lines that this kind of task adds to the summary."""
        raise NotImplementedError

    def check_pose(self) -> PoseCheck:
        """Whether the motors alone keep the pose. This steps the robot, which has just been reset to rest."""
        raise NotImplementedError

    def view(self) -> View:
        """Where the camera looks now, and what is drawn beside the robot."""
        raise NotImplementedError

    def check_view(self) -> View:
        """The view for `ppo check`, which also shows what was worked out."""
        return self.view()

    def doubts(self) -> list[Finding]:
        """Warnings about values that the task does not have as the file does."""
        return doubts_about_motors(self.task)

    def steer(self, nudge: Array) -> None:
        """Follow a key that was pressed in the window. The [3] nudge is all zeros for the space bar."""
        raise NotImplementedError

    # Gymnasium's interface

    @property
    def model(self) -> mujoco.MjModel:
        """The model that is simulated, with this episode's randomisation."""
        return self.task.engine.model

    @property
    def data(self) -> mujoco.MjData:
        """The simulation, which may be read and written."""
        return self.task.engine.data

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observations, Info]:
        """Begin an episode."""
        super().reset(seed=seed)
        self.task.np_random = self.np_random
        observations, _ = self.task.reset(options=options)
        return _first_row(observations), {}

    def step(self, action: Array) -> tuple[Observations, float, bool, bool, Info]:
        """Take one step. The time limit is left to Gymnasium's wrapper."""
        self.task.cancel_resets()  # A batch resets itself, but a single environment waits for `reset`.
        observations, rewards, terminated, _, infos = self.task.step(np.asarray(action)[None])
        # "reward" holds a dict of the terms, and "_is_success" is a mask that only a batch needs.
        info = {name: values.item() for name, values in infos.items() if name not in ("reward", "_is_success")}
        info["reward"] = {name: values.item() for name, values in infos["reward"].items()}
        if self.render_mode == "human":
            self.render()
        return _first_row(observations), rewards.item(), terminated.item(), False, info

    def render(self) -> Any:
        """Return a picture, or show it in a window and follow the keys, as `render_mode` says."""
        if self.render_mode is None:
            return None
        return self._draw(self.view())

    def _draw(self, view: View) -> Array | None:
        from ppo.robots.scenes.viewer import Viewer  # Imported late, because it loads pygame.

        if self._viewer is None:
            self._viewer = Viewer(self.model, view.size)
        picture = self._viewer.draw(self.data.qpos, view)
        if self.render_mode == "rgb_array":
            return picture
        for nudge in self._viewer.show(picture):
            self.steer(nudge)
        return None

    def close(self) -> None:
        """Close the window and the engine."""
        viewer = self._viewer
        self._viewer = None
        if viewer is not None:
            viewer.close()
        self.task.close()

    # The trainer's hooks, which `docs/environments.md` describes

    ppo_kwargs = staticmethod(with_full_paths)
    ppo_keep = staticmethod(settings_to_keep)

    def ppo_given(self) -> GivenArguments:
        """The settings that were given, without the defaults."""
        return self.task.ppo_given()

    def ppo_summary(self) -> Lines:
        """What was worked out about the robot, and whether it keeps its pose."""
        with closing(self._copy_at_rest(render_mode=None)) as resting:
            return summary(self.task, self.own_summary()) | resting.check_pose().lines

    def ppo_check(self) -> dict[str, object]:
        """A picture of the robot in its pose, and findings if it cannot keep that."""
        with closing(self._copy_at_rest(self.render_mode)) as resting:
            picture = resting._draw(resting.check_view()) if self.render_mode else None
            return {"picture": picture, "findings": resting.check_pose().findings + self.doubts()}

    def _copy_at_rest(self, render_mode: str | None) -> Self:
        """Another environment of the same robot, not randomised, and reset to stay as it is."""
        settings = dict(self.task.settings) | {"randomise": False}
        resting = type(self)(render_mode, **settings)
        resting.reset(seed=0, options=self.resting_options)
        return resting


def _first_row(observations: Observations) -> Observations:
    return {key: values[0] for key, values in observations.items()}

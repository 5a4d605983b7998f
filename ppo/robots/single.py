"""Each task as an ordinary Gymnasium environment with one robot, and what it tells the trainer about itself."""

from contextlib import closing
from dataclasses import replace
from typing import Any, ClassVar

import gymnasium
import numpy as np

from ppo.base import Array
from ppo.robots import describing, scenes
from ppo.robots.reach import Reach
from ppo.robots.recipes import reach_params, walk_params, with_full_paths
from ppo.robots.task import Task
from ppo.robots.walk import Walk


class OneRobot(gymnasium.Env[Any, Any]):
    kind: ClassVar[Any]
    scene_of: ClassVar[Any]
    task: Any
    _viewer: Any = None

    def __init__(self, render_mode: str | None = None, **kwargs: Any) -> None:
        self.task, self.render_mode = self.kind(1, None, render_mode is not None, **kwargs), render_mode
        self.observation_space, self.action_space = self.task.single_observation_space, self.task.single_action_space
        self.dt = self.task.dt
        registered = gymnasium.spec(f"{self.kind.__name__}-v0")
        if type(self).__module__ == __name__:  # Made without `gymnasium.make`, it is still the same task.
            self.spec = replace(registered, kwargs=kwargs, max_episode_steps=None)

    @property
    def model(self) -> Any:
        return self.task.engine.model

    @property
    def data(self) -> Any:
        return self.task.engine.data

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self.task.np_random = self.np_random
        observations, _ = self.task.reset(options=options)
        return {part: values[0] for part, values in observations.items()}, {}

    def step(self, action: Any) -> Any:
        self.task.go_on()
        observations, rewards, terminated, _, infos = self.task.step(np.asarray(action)[None])
        info = {name: values.item() for name, values in infos.items() if name not in ("reward", "_is_success")}
        info["reward"] = {name: values.item() for name, values in infos["reward"].items()}
        if self.render_mode == "human":
            self.render()
        return (
            {part: values[0] for part, values in observations.items()},
            rewards.item(),
            terminated.item(),
            False,
            info,
        )

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        picture = self._picture()
        if self.render_mode == "rgb_array":
            return picture
        for step in self._viewer.show(picture):
            self._steer(step)
        return None

    def close(self) -> None:
        viewer, self._viewer = self._viewer, None
        if viewer:
            viewer.close()
        self.task.close()

    ppo_kwargs = staticmethod(with_full_paths)

    def ppo_summary(self) -> dict[str, str]:
        with closing(self._at_rest(None)) as still:
            return describing.summary(self.task) | describing.holding_still(still.task)[0]

    def ppo_check(self) -> dict[str, Any]:
        with closing(self._at_rest(self.render_mode)) as still:
            return {"picture": still.render(), "findings": describing.holding_still(still.task)[1]}

    def ppo_controller(self) -> dict[str, Any]:
        return describing.controller(self.task)

    def _at_rest(self, render_mode: str | None) -> "OneRobot":
        still = type(self)(render_mode, **dict(self.task.robot.settings) | {"randomise": False})
        still.reset(seed=0, options={"command": [0, 0, 0]} if isinstance(still.task, Walk) else None)
        return still

    def _picture(self) -> Array:
        from ppo.robots.viewer import Viewer  # Imported late, because it loads pygame.

        scene = self.scene_of(self.task)
        self._viewer = self._viewer or Viewer(self.model, scene.size)
        return self._viewer.draw(self.data.qpos, scene)

    def _steer(self, step: Array) -> None:
        raise NotImplementedError


def _metadata(task: type[Task]) -> dict[str, Any]:
    return {"render_modes": ["human", "rgb_array"], "render_fps": round(1 / task.dt)}


class OneWalker(OneRobot):
    kind, metadata, ppo_params = Walk, _metadata(Walk), staticmethod(walk_params)
    scene_of = staticmethod(scenes.walking)
    _steered: Array | None = None

    @property
    def roughness(self) -> float:
        return self.task.roughness

    @roughness.setter
    def roughness(self, metres: float) -> None:
        self.task.roughness = metres

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        return super().reset(seed=seed, options={"command": self._steered} | (options or {}))

    def _steer(self, step: Array) -> None:
        """The first key takes over from the random commands, for this episode and the next."""
        most, before = self.task.commands, np.zeros(3) if self._steered is None else self._steered
        self._steered = (before + step * most / 4).clip(-most, most) if step.any() else np.zeros(3)
        self.task.command[0], self.task.is_steered[0] = self._steered, True


class OneArm(OneRobot):
    kind, metadata, ppo_params = Reach, _metadata(Reach), staticmethod(reach_params)
    scene_of = staticmethod(scenes.reaching)

    def _steer(self, step: Array) -> None:
        self.task.target[0] += step * self.task.reach / 20

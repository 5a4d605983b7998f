"""Five tasks that ship only inside the pybullet wheel, written for the old Gym, as Gymnasium environments.

An original is one of those tasks' own classes, which runs unchanged on stand-ins for the modules that it imports.
"""

import random
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import gymnasium
import numpy as np

from ppo.base import silenced
from ppo.envs.bullet.client import Client, pybullet
from ppo.envs.bullet.old_modules import run_module, stand_ins_for
from ppo.spaces import space_from_snapshot, space_snapshot


class _Camera(NamedTuple):
    """Where a task is seen from, in metres and degrees."""

    distance: float
    yaw: float
    pitch: float


class _Original(NamedTuple):
    """Where one task's own class is, and how it is shown."""

    module: str
    """Its module within `pybullet_envs.bullet`."""
    class_name: str
    steps_per_second: float
    camera: _Camera
    window_argument: str = "renders"
    """The argument that tells the class that it has a window."""


_CARTPOLE_CAMERA = _Camera(distance=2, yaw=0, pitch=-10)
_ORIGINALS = {
    "cartpole": _Original("cartpole_bullet", "CartPoleBulletEnv", steps_per_second=50, camera=_CARTPOLE_CAMERA),
    "cartpole-continuous": _Original(
        "cartpole_bullet", "CartPoleContinuousBulletEnv", steps_per_second=50, camera=_CARTPOLE_CAMERA
    ),
    "minitaur": _Original(
        "minitaur_gym_env",
        "MinitaurBulletEnv",
        steps_per_second=100,
        camera=_Camera(distance=1, yaw=0, pitch=-30),
        window_argument="render",
    ),
    "racecar": _Original(
        "racecarGymEnv", "RacecarGymEnv", steps_per_second=2, camera=_Camera(distance=5, yaw=30, pitch=-45)
    ),
    "kuka": _Original(
        "kukaGymEnv", "KukaGymEnv", steps_per_second=240, camera=_Camera(distance=1.6, yaw=160, pitch=-35)
    ),
}
_PICTURE_WIDTH = 320
_PICTURE_HEIGHT = 240
_Z_AXIS = 2
_KUKAS_TRAY = (0.4, 0, 0.2)
_ABOVE_THE_CART = (0, 0, 0.4)
_GRASPED_HEIGHT = 0.2
"""The height, in metres, above which Kuka's reward counts its block as grasped."""


class Legacy(gymnasium.Env[Any, Any]):
    """One of the five tasks. Its own class runs within, with a simulation and random generators that are its alone."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["human", "rgb_array"]}  # type: ignore[misc]

    def __init__(self, task: str, render_mode: str | None = None, **kwargs: Any) -> None:
        """`task` is a key of `_ORIGINALS`. The `kwargs` go to that task's own class."""
        self._task = task
        self._original = _ORIGINALS[task]
        self.render_mode = render_mode
        self.metadata = self.metadata | {"render_fps": self._original.steps_per_second}  # type: ignore[misc]
        has_window = render_mode == "human"
        self._client = Client(pybullet.GUI if has_window else None)
        self._random = random.Random(0)
        self._numpy_random = np.random.RandomState(0)

        # Racecar draws 50 frames in a step and paces them itself. The others are paced from outside.
        stand_ins = stand_ins_for(self._client, self._random, self._numpy_random, may_sleep=task == "racecar")
        module = run_module(self._original.module, stand_ins)
        original_class = getattr(module, self._original.class_name)
        kwargs[self._original.window_argument] = has_window
        with silenced():
            self._env = original_class(**kwargs)
        self.observation_space = space_from_snapshot(space_snapshot(self._env.observation_space))
        self.action_space = space_from_snapshot(space_snapshot(self._env.action_space))
        self._client.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0)  # Hides the window's side panels.

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Seed every generator that the original may draw from, and start an episode."""
        super().reset(seed=seed)
        episode_seed = int(self.np_random.integers(2**31))
        self._env.seed(episode_seed)
        self._random.seed(episode_seed)
        self._numpy_random.seed(episode_seed)
        with silenced():  # Loading a model prints warnings about its links.
            observation = self._env.reset()
        self._aim_window(self._original.camera)
        return observation.astype(np.float32), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take one step. The original's `done` becomes `truncated` where it stands for a time limit of its own."""
        try:
            observation, reward, done, info = self._env.step(action)
            if self.render_mode == "human":  # Follow the robot, from wherever the user has turned the camera.
                yaw, pitch, distance = self._client.getDebugVisualizerCamera()[8:11]
                self._aim_window(_Camera(distance, yaw, pitch))
        except pybullet.error:
            if self.render_mode == "human":
                raise KeyboardInterrupt from None  # The user closed the window.
            raise
        # Racecar ends only by time. Kuka sets `terminated` once it has tried to grasp, and otherwise ends by time.
        done_means_timeout = self._task == "racecar"
        if self._task == "kuka":
            done_means_timeout = not self._env.terminated
            (_, _, block_height), _ = self._client.getBasePositionAndOrientation(self._env.blockUid)
            info = {"is_success": block_height > _GRASPED_HEIGHT}
        terminated = bool(done) and not done_means_timeout
        truncated = bool(done) and done_means_timeout
        return observation.astype(np.float32), float(reward), terminated, truncated, info

    def render(self) -> Any:
        """A [240, 320, 3] picture, if the render mode is "rgb_array"."""
        if self.render_mode != "rgb_array":
            return None
        distance, yaw, pitch = self._original.camera
        view = self._client.computeViewMatrixFromYawPitchRoll(
            self._focus(), distance, yaw, pitch, roll=0, upAxisIndex=_Z_AXIS
        )
        aspect = _PICTURE_WIDTH / _PICTURE_HEIGHT
        projection = self._client.computeProjectionMatrixFOV(fov=60, aspect=aspect, nearVal=0.1, farVal=100)
        _, _, pixels, _, _ = self._client.getCameraImage(_PICTURE_WIDTH, _PICTURE_HEIGHT, view, projection)
        with_alpha = np.asarray(pixels, np.uint8).reshape(_PICTURE_HEIGHT, _PICTURE_WIDTH, 4)
        return with_alpha[..., :3]

    def close(self) -> None:
        self._client.close()

    def _aim_window(self, camera: _Camera) -> None:
        """Point the window's camera at the robot."""
        self._client.resetDebugVisualizerCamera(camera.distance, camera.yaw, camera.pitch, self._focus())

    def _focus(self) -> Sequence[float]:
        """The point in the world that the camera looks at."""
        if self._task == "minitaur":
            return self._env.minitaur.GetBasePosition()
        if self._task == "racecar":
            position, _ = self._client.getBasePositionAndOrientation(self._env._racecar.racecarUniqueId)
            return position
        return _KUKAS_TRAY if self._task == "kuka" else _ABOVE_THE_CART

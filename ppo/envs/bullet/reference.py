"""The tasks of pybullet-envs-gymnasium, "the reference", with their quirks smoothed over."""

import sys
import time
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import gymnasium

from ppo.base import silenced
from ppo.envs.bullet.client import Client, pybullet

_CAMERAS = {
    "ReacherBulletEnv": (0.7, -70),
    "PusherBulletEnv": (1.8, -45),
    "ThrowerBulletEnv": (2.0, -35),
    "HopperBulletEnv": (2.0, -20),
    "Walker2DBulletEnv": (2.0, -20),
    "HalfCheetahBulletEnv": (2.0, -20),
}
"""The camera's distance in metres and pitch in degrees, for robots that the reference's own 3 m would leave a speck."""
_SLOW_FRAME_SECONDS = 1 / 40
"""A window that takes longer than this to draw a frame would hold the robot back."""
_SLOW_FRAMES_PER_MOVE = 3
"""In such a window the camera moves once in this many frames' time, so that the robot gets the rest."""


class Reference(gymnasium.Wrapper[Any, Any, Any, Any]):
    """The same task, connected quietly, repeatable from its first episode, and followed by the camera."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self._is_connected = False
        self._camera_due = 0.0
        """The time at which the camera may next be moved."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if not self._is_connected:
            self.connect()
        return self.env.reset(seed=seed, options=options)

    def connect(self) -> None:
        """Build the world with a reset that is thrown away.

        The reference takes a robot's position to be the mean position of a list of parts. After the first reset it
        adds the floor to that list. So the first episode would differ from later ones with the same seed.
        """
        env_bases: Any = sys.modules["pybullet_envs_gymnasium.env_bases"]
        original = env_bases.bullet_client
        env_bases.bullet_client = SimpleNamespace(BulletClient=Client)  # So that it connects with our quiet client.
        try:
            with silenced():
                self.env.reset(seed=0)
        finally:
            env_bases.bullet_client = original
        self._is_connected = True
        task: Any = self.unwrapped
        class_name = type(task).__name__
        if class_name in _CAMERAS:
            task._cam_dist, task._cam_pitch = _CAMERAS[class_name]
        origin = (0, 0, 0)
        # `_p` is the reference's PyBullet client.
        task._p.resetDebugVisualizerCamera(task._cam_dist, task._cam_yaw, task._cam_pitch, origin)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Take one step. In a window the camera follows the robot, and closing the window acts as Ctrl-C does."""
        if self.render_mode != "human":
            return self.env.step(action)
        try:
            self._follow_with_camera()
            return self.env.step(action)
        except pybullet.error:
            raise KeyboardInterrupt from None  # The user closed the window.

    def close(self) -> None:
        with silenced(), suppress(pybullet.error):
            self.env.close()

    def _follow_with_camera(self) -> None:
        """Move the window's camera after the robot. That waits for a frame, so it is done seldom if frames are slow."""
        began = time.monotonic()
        if began < self._camera_due:
            return
        task: Any = self.unwrapped
        task.camera_adjust()
        seconds = time.monotonic() - began
        if seconds > _SLOW_FRAME_SECONDS:
            self._camera_due = began + _SLOW_FRAMES_PER_MOVE * seconds

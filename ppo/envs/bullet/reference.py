"""The tasks of pybullet-envs-gymnasium, with their quirks smoothed over."""

import sys
import time
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import gymnasium

from ppo.base import silenced
from ppo.envs.bullet.client import Client, pybullet

# The camera's distance and pitch, where the reference's own 3 m leave the robot a speck.
_CAMERAS = {
    "ReacherBulletEnv": (0.7, -70),
    "PusherBulletEnv": (1.8, -45),
    "ThrowerBulletEnv": (2.0, -35),
    "HopperBulletEnv": (2.0, -20),
    "Walker2DBulletEnv": (2.0, -20),
    "HalfCheetahBulletEnv": (2.0, -20),
}


class Reference(gymnasium.Wrapper[Any, Any, Any, Any]):
    """The same task, connected quietly, repeatable from its first episode, and followed by the camera."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self._connected, self._camera_due = False, 0.0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if not self._connected:
            self.connect()
        return self.env.reset(seed=seed, options=options)

    def connect(self) -> None:
        """Build the world with a reset that is thrown away.

        The reference takes a robot's position to be the mean position of a list of parts. After the first reset it
        adds the floor to that list. So the first episode would differ from later ones with the same seed.
        """
        env_bases: Any = sys.modules["pybullet_envs_gymnasium.env_bases"]
        original, env_bases.bullet_client = env_bases.bullet_client, SimpleNamespace(BulletClient=Client)
        try:
            with silenced():
                self.env.reset(seed=0)
        finally:
            env_bases.bullet_client = original
        self._connected = True
        task: Any = self.unwrapped
        task._cam_dist, task._cam_pitch = _CAMERAS.get(type(task).__name__, (task._cam_dist, task._cam_pitch))
        task._p.resetDebugVisualizerCamera(task._cam_dist, task._cam_yaw, task._cam_pitch, (0, 0, 0))

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if self.render_mode != "human":
            return self.env.step(action)
        task: Any = self.unwrapped
        try:
            # Moving the camera waits for a frame. Where frames are slow, that must not hold the robot back.
            if (began := time.monotonic()) >= self._camera_due:
                task.camera_adjust()
                cost = time.monotonic() - began
                self._camera_due = began + (3 * cost if cost > 1 / 40 else 0)
            return self.env.step(action)
        except pybullet.error:
            raise KeyboardInterrupt from None  # The user closed the window.

    def close(self) -> None:
        with silenced(), suppress(pybullet.error):
            self.env.close()

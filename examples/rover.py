"""A robot of your own: a rover from a URDF file, which must drive to a red post."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pybullet
import pybullet_data
from gymnasium import spaces
from pybullet_utils.bullet_client import BulletClient

WHEELS = [0, 1]
PHYSICS_RATE, STEP_RATE = 60, 10


class Rover(gymnasium.Env[Any, Any]):
    """It is told where the post is or, with `camera`, has to see it. An action is the wheels' speeds, in rad/s."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": STEP_RATE}  # noqa: RUF012

    def __init__(self, camera: bool = False, render_mode: str | None = None) -> None:
        self.camera, self.render_mode = camera, render_mode
        self.action_space = spaces.Box(-12, 12, (2,))
        self.observation_space = spaces.Box(0, 255, (16, 32, 3), np.uint8) if camera else spaces.Box(-9, 9, (2,))

        # A client of its own, so that many copies can share a process.
        self.sim = sim = BulletClient(pybullet.GUI if render_mode == "human" else pybullet.DIRECT)
        sim.setGravity(0, 0, -9.81)
        sim.setTimeStep(1 / PHYSICS_RATE)
        sim.loadURDF(f"{pybullet_data.getDataPath()}/plane.urdf")
        self.rover = sim.loadURDF(str(Path(__file__).with_suffix(".urdf")), [0, 0, 0.08])
        look = sim.createVisualShape(pybullet.GEOM_BOX, halfExtents=[0.15, 0.15, 0.5], rgbaColor=[1, 0, 0, 1])
        self.post = sim.createMultiBody(baseVisualShapeIndex=look)
        self.start = sim.saveState()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.sim.restoreState(self.start)
        bearing, self.distance = self.np_random.uniform([-0.9, 1.5], [0.9, 2.5])
        self.goal = self.distance * np.array([np.cos(bearing), np.sin(bearing), 0])
        self.sim.resetBasePositionAndOrientation(self.post, self.goal, [0, 0, 0, 1])
        return self.observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.sim.setJointMotorControlArray(
            self.rover, WHEELS, pybullet.VELOCITY_CONTROL, targetVelocities=action, forces=[0.5, 0.5]
        )
        for _ in range(PHYSICS_RATE // STEP_RATE):
            self.sim.stepSimulation()
        before, self.distance = self.distance, float(np.linalg.norm(self.goal - self.pose()[0]))
        has_arrived = self.distance < 0.35
        return self.observe(), before - self.distance + has_arrived, has_arrived, False, {"is_success": has_arrived}

    def pose(self) -> tuple[Any, Any]:
        position, orientation = self.sim.getBasePositionAndOrientation(self.rover)
        return np.array(position), np.reshape(self.sim.getMatrixFromQuaternion(orientation), (3, 3))

    def observe(self) -> Any:
        position, rotation = self.pose()
        if self.camera:
            eye = position + rotation @ [0.16, 0, 0.1]
            return self.photograph(eye, eye + rotation[:, 0], 16, 32, field_of_view=75)
        return ((self.goal - position) @ rotation)[:2].astype(np.float32)  # Ahead, and to the left.

    def render(self) -> Any:
        return self.photograph([-1.3, -0.5, 1.6], [0.9, 0, 0], 240, 320, field_of_view=60)

    def photograph(self, eye: Any, target: Any, height: int, width: int, field_of_view: float) -> Any:
        view = self.sim.computeViewMatrix(eye, target, [0, 0, 1])
        lens = self.sim.computeProjectionMatrixFOV(field_of_view, width / height, 0.05, 20)
        pixels = self.sim.getCameraImage(width, height, view, lens, renderer=pybullet.ER_TINY_RENDERER)[2]
        return np.reshape(pixels, (height, width, 4))[..., :3].astype(np.uint8)

    def close(self) -> None:
        if self.sim.isConnected():
            self.sim.disconnect()

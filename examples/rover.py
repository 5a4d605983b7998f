"""A robot of your own: a rover from a URDF file, which must drive to a red post.

Lengths are in metres. The rover starts at the origin, facing +x, with +y to its left and +z up.
"""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pybullet
import pybullet_data
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray
from pybullet_utils.bullet_client import BulletClient

Array = NDArray[Any]
Info = dict[str, Any]

PHYSICS_RATE = 60  # The simulation's steps a second.
STEP_RATE = 10  # The policy's steps a second.

WHEEL_JOINTS = [0, 1]  # Their numbers in rover.urdf.
MAX_WHEEL_SPEED = 12  # In rad/s.
MAX_WHEEL_TORQUE = 0.5  # In newton metres.
START_HEIGHT = 0.08  # With its wheels on the ground.

MAX_BEARING = 0.9  # How far to either side the post may stand, in radians. The camera can still see it there.
MIN_DISTANCE = 1.5
MAX_DISTANCE = 2.5
ARRIVAL_DISTANCE = 0.35
ARRIVAL_REWARD = 1.0

CAMERA_POSITION = [0.16, 0, 0.1]  # On the rover's nose, measured from its centre.
CAMERA_HEIGHT = 16  # In pixels. A small image is quick to draw and to learn from.
CAMERA_WIDTH = 32


class Rover(gymnasium.Env[Array, Array]):
    """The rover is told where the post is or, with `camera`, has to see it. An action is its two wheels' speeds."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": STEP_RATE}  # noqa: RUF012

    def __init__(self, camera: bool = False, render_mode: str | None = None) -> None:
        self.camera = camera
        self.render_mode = render_mode
        self.action_space = Box(low=-MAX_WHEEL_SPEED, high=MAX_WHEEL_SPEED, shape=(2,))
        if camera:
            self.observation_space = Box(low=0, high=255, shape=(CAMERA_HEIGHT, CAMERA_WIDTH, 3), dtype=np.uint8)
        else:
            self.observation_space = Box(low=-9, high=9, shape=(2,))  # The post is never that far in an episode.

        # A client of its own, so that many copies can share a process.
        self.sim = BulletClient(pybullet.GUI if render_mode == "human" else pybullet.DIRECT)
        self.sim.setGravity(0, 0, -9.81)
        self.sim.setTimeStep(1 / PHYSICS_RATE)
        self.sim.loadURDF(f"{pybullet_data.getDataPath()}/plane.urdf")

        rover_file = Path(__file__).with_name("rover.urdf")
        self.rover = self.sim.loadURDF(str(rover_file), basePosition=[0, 0, START_HEIGHT])

        # The post can be seen, but not bumped into.
        red_box = self.sim.createVisualShape(pybullet.GEOM_BOX, halfExtents=[0.15, 0.15, 0.5], rgbaColor=[1, 0, 0, 1])
        self.post = self.sim.createMultiBody(baseVisualShapeIndex=red_box)

        self.start_state = self.sim.saveState()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """Put the rover back at the origin, and the post somewhere ahead of it."""
        super().reset(seed=seed)
        self.sim.restoreState(self.start_state)

        bearing = self.np_random.uniform(-MAX_BEARING, MAX_BEARING)
        self.distance = self.np_random.uniform(MIN_DISTANCE, MAX_DISTANCE)
        self.goal = self.distance * np.array([np.cos(bearing), np.sin(bearing), 0])
        upright = [0, 0, 0, 1]  # A quaternion.
        self.sim.resetBasePositionAndOrientation(self.post, self.goal, upright)
        return self.observe(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Info]:
        """Drive for one step. The reward is how much nearer the post has come, and a bonus on arrival."""
        self.sim.setJointMotorControlArray(
            self.rover,
            WHEEL_JOINTS,
            pybullet.VELOCITY_CONTROL,
            targetVelocities=action,
            forces=[MAX_WHEEL_TORQUE, MAX_WHEEL_TORQUE],
        )
        for _ in range(PHYSICS_RATE // STEP_RATE):
            self.sim.stepSimulation()

        position, _ = self.pose()
        distance_before = self.distance
        self.distance = float(np.linalg.norm(self.goal - position))
        has_arrived = self.distance < ARRIVAL_DISTANCE

        reward = distance_before - self.distance
        if has_arrived:
            reward += ARRIVAL_REWARD
        is_out_of_time = False  # MAX_EPISODE_STEPS in rover.yaml sees to that.
        return self.observe(), reward, has_arrived, is_out_of_time, {"is_success": has_arrived}

    def pose(self) -> tuple[Array, Array]:
        """The rover's position [3], and its rotation [3, 3], whose columns point ahead, to its left and up."""
        position, quaternion = self.sim.getBasePositionAndOrientation(self.rover)
        rotation = self.sim.getMatrixFromQuaternion(quaternion)
        return np.array(position), np.reshape(rotation, (3, 3))

    def observe(self) -> Array:
        """The camera's image or, without a camera, how far ahead and how far to the left the post is."""
        position, rotation = self.pose()
        if self.camera:
            eye = position + rotation @ CAMERA_POSITION
            ahead = rotation[:, 0]
            return self.photograph(eye, target=eye + ahead, height=CAMERA_HEIGHT, width=CAMERA_WIDTH, field_of_view=75)
        post_from_rover = (self.goal - position) @ rotation
        return post_from_rover[:2].astype(np.float32)

    def render(self) -> Any:
        """Photograph the scene from behind and above, for a video."""
        return self.photograph(eye=[-1.3, -0.5, 1.6], target=[0.9, 0, 0], height=240, width=320, field_of_view=60)

    def photograph(self, eye: ArrayLike, target: ArrayLike, height: int, width: int, field_of_view: float) -> Array:
        """Look from `eye` at `target`, and return RGB pixels [height, width, 3]. `field_of_view` is in degrees."""
        view = self.sim.computeViewMatrix(eye, target, cameraUpVector=[0, 0, 1])
        lens = self.sim.computeProjectionMatrixFOV(field_of_view, aspect=width / height, nearVal=0.05, farVal=20)
        _, _, pixels, _, _ = self.sim.getCameraImage(width, height, view, lens, renderer=pybullet.ER_TINY_RENDERER)
        rgba = np.reshape(pixels, (height, width, 4))
        return rgba[:, :, :3].astype(np.uint8)

    def close(self) -> None:
        """End the simulation."""
        if self.sim.isConnected():
            self.sim.disconnect()

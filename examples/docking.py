"""Steer a boat into a dock, across a current that it cannot sense and with a poor fix on its position.

Points and velocities in the plane are complex numbers, x + yj, so `abs` gives a length. The dock is at 0.
"""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict
from numpy.typing import NDArray

Action = NDArray[np.float32]
Observation = dict[str, Any]
Info = dict[str, Any]

MAX_STEPS = 60
STEP_SECONDS = 0.1
DOCK_RADIUS = 0.25
TOP_SPEED = 2  # In still water, at full thrust. It is enough to beat the current.

DOCKING_REWARD = 10.0
BUMP_COST = 2  # For each unit of speed on arrival. Even a hard landing is better than none.
FUEL_COST = 0.01  # For a step at full thrust. It is small, so that the boat dares to explore.

PICTURE_PIXELS = 240
PICTURE_RADIUS = 5  # How far from the dock the picture reaches.
BOAT_RADIUS = 0.12
BLUE = (40, 90, 140)
GREEN = (90, 200, 90)
WHITE = (255, 255, 255)


class Docking(gymnasium.Env[Observation, Action]):
    """One boat. An action is its thrust along x and y."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, current: float = 1.2, fog: float = 0.3, render_mode: str | None = None) -> None:
        """`current` is the water's greatest speed, and `fog` the standard deviation of the error in the boat's fix."""
        self.current = current
        self.fog = fog
        self.render_mode = render_mode
        self.distance = 4.0  # How far from the dock the boat starts. The curriculum sets this.
        self.action_space = Box(low=-1, high=1, shape=(2,))
        self.observation_space = Dict(
            sensors=Box(low=-np.inf, high=np.inf, shape=(4,)),
            truth=Box(low=-np.inf, high=np.inf, shape=(5,)),
        )

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """Put the boat at rest on a random side of the dock, in a random current."""
        super().reset(seed=seed)
        bearing = self.np_random.uniform(0, 2 * math.pi)
        flow_angle = self.np_random.uniform(0, 2 * math.pi)
        flow_speed = self.np_random.uniform(0, self.current)

        self._position = self.distance * direction(bearing)
        self._velocity = 0j
        self._flow = flow_speed * direction(flow_angle)
        self._steps = 0
        return self._observation(), {}

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, Info]:
        """Move the boat. The episode ends when it docks, and is cut short after `MAX_STEPS`."""
        thrust = complex(action[0], action[1])
        steady_velocity = TOP_SPEED * thrust + self._flow  # What the boat would reach if this thrust were held.
        self._velocity += STEP_SECONDS * (steady_velocity - self._velocity)
        self._position += STEP_SECONDS * self._velocity
        self._steps += 1

        distance_left = abs(self._position)
        is_docked = distance_left < DOCK_RADIUS
        is_out_of_time = self._steps == MAX_STEPS

        reward_terms = {
            "docking": DOCKING_REWARD if is_docked else 0.0,
            "bump": -BUMP_COST * abs(self._velocity) if is_docked else 0.0,
            "fuel": -FUEL_COST * abs(thrust) ** 2,
        }
        reward = sum(reward_terms.values())

        # ppo logs and plots the numbers in `info`, and takes the success rate from "is_success".
        info: Info = {"reward": reward_terms, "distance": distance_left}
        if is_docked or is_out_of_time:
            info["is_success"] = is_docked
        return self._observation(), reward, is_docked, is_out_of_time, info

    def render(self) -> Any:
        """Draw the water, the dock and the boat from above, as RGB pixels [height, width, 3]."""
        x = np.linspace(-PICTURE_RADIUS, PICTURE_RADIUS, PICTURE_PIXELS)
        y = np.linspace(PICTURE_RADIUS, -PICTURE_RADIUS, PICTURE_PIXELS)
        points = x[np.newaxis, :] + 1j * y[:, np.newaxis]  # The point that each pixel shows.

        picture = np.full((PICTURE_PIXELS, PICTURE_PIXELS, 3), BLUE, np.uint8)
        picture[abs(points) < DOCK_RADIUS] = GREEN
        picture[abs(points - self._position) < BOAT_RADIUS] = WHITE
        return picture

    def _observation(self) -> Observation:
        """What the boat senses, and the truth, which docking.yaml shows to the critic alone."""
        error_x, error_y = self.np_random.normal(0, self.fog, size=2)
        fix = self._position + complex(error_x, error_y)
        time_used = self._steps / MAX_STEPS

        sensors = [fix.real, fix.imag, self._velocity.real, self._velocity.imag]
        truth = [self._position.real, self._position.imag, self._flow.real, self._flow.imag, time_used]
        return {"sensors": np.array(sensors, np.float32), "truth": np.array(truth, np.float32)}


def direction(angle: float) -> complex:
    """The point at distance 1 from the dock, at this angle in radians."""
    return complex(math.cos(angle), math.sin(angle))

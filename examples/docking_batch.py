"""The boats of docking.py, a thousand at a time. `docs/batches.md` goes through the changes.

Each variable is an array with a row for each boat. Points and velocities are complex numbers, and the dock is at 0.
"""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

Array = NDArray[Any]
Observations = dict[str, Array]
Info = dict[str, Any]

# docking.py explains these.
MAX_STEPS = 60
STEP_SECONDS = 0.1
DOCK_RADIUS = 0.25
TOP_SPEED = 2
DOCKING_REWARD = 10.0
BUMP_COST = 2
FUEL_COST = 0.01


class Harbour(VectorEnv[Observations, Array, Array]):
    """Many boats, each with a dock and a current of its own."""

    # A boat whose episode ends starts its next within the same call of `step`.
    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(self, num_envs: int = 1024, current: float = 1.2, fog: float = 0.3) -> None:
        """`current` is the water's greatest speed, and `fog` the standard deviation of the error in a boat's fix."""
        self.num_envs = num_envs
        self.current = current
        self.fog = fog
        self.distance = 4.0  # How far from its dock a boat starts. The curriculum sets this.

        self.single_action_space = Box(low=-1, high=1, shape=(2,))
        self.single_observation_space = Dict(
            sensors=Box(low=-np.inf, high=np.inf, shape=(4,)),
            truth=Box(low=-np.inf, high=np.inf, shape=(5,)),
        )
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

        self._position = np.zeros(num_envs, complex)
        self._velocity = np.zeros(num_envs, complex)
        self._flow = np.zeros(num_envs, complex)
        self._steps = np.zeros(num_envs, int)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observations, Info]:
        """Start an episode for every boat."""
        super().reset(seed=seed)
        all_boats = np.ones(self.num_envs, bool)
        self._restart(all_boats)
        return self._observations(), {}

    def step(self, actions: Array) -> tuple[Observations, Array, Array, Array, Info]:
        """Move all boats by their thrusts [boats, 2], and restart those that dock or run out of time."""
        thrust = actions[:, 0] + 1j * actions[:, 1]
        steady_velocity = TOP_SPEED * thrust + self._flow  # What a boat would reach if this thrust were held.
        self._velocity += STEP_SECONDS * (steady_velocity - self._velocity)
        self._position += STEP_SECONDS * self._velocity
        self._steps += 1

        distance_left = abs(self._position)
        is_docked = distance_left < DOCK_RADIUS
        is_out_of_time = self._steps == MAX_STEPS
        is_over = is_docked | is_out_of_time

        docking = np.where(is_docked, DOCKING_REWARD, 0.0)
        bump = np.where(is_docked, -BUMP_COST * abs(self._velocity), 0.0)
        fuel = -FUEL_COST * abs(thrust) ** 2
        rewards = docking + bump + fuel

        info = {
            "reward": {"docking": docking, "bump": bump, "fuel": fuel},
            "distance": distance_left,
            "is_success": is_docked,
            "_is_success": is_over,  # The rows in which "is_success" counts.
            "final_obs": self._observations(),  # From before the restart.
        }
        self._restart(is_over)
        return self._observations(), rewards, is_docked, is_out_of_time, info

    def state_dict(self) -> dict[str, Any]:
        """Return all that the next steps depend on. ppo copies it into each checkpoint."""
        return {
            "_position": self._position,
            "_velocity": self._velocity,
            "_flow": self._flow,
            "_steps": self._steps,
            "np_random": self.np_random,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go back to what `state_dict` returned. ppo calls this when a run is resumed."""
        self._position = state["_position"]
        self._velocity = state["_velocity"]
        self._flow = state["_flow"]
        self._steps = state["_steps"]
        self.np_random = state["np_random"]

    def _restart(self, rows: Array) -> None:
        """Put each boat in the mask `rows` at rest on a random side of its dock, in a random current."""
        highest = (2 * np.pi, 2 * np.pi, self.current)
        draws = self.np_random.uniform(0, highest, size=(rows.sum(), 3))
        bearing = draws[:, 0]
        flow_angle = draws[:, 1]
        flow_speed = draws[:, 2]

        self._position[rows] = self.distance * np.exp(1j * bearing)
        self._velocity[rows] = 0
        self._flow[rows] = flow_speed * np.exp(1j * flow_angle)
        self._steps[rows] = 0

    def _observations(self) -> Observations:
        """What the boats sense [boats, 4], and the truth [boats, 5], which is for the critic alone."""
        errors = self.np_random.normal(0, self.fog, size=(self.num_envs, 2))
        fix = self._position + (errors[:, 0] + 1j * errors[:, 1])
        time_used = self._steps / MAX_STEPS

        sensors = [fix.real, fix.imag, self._velocity.real, self._velocity.imag]
        truth = [self._position.real, self._position.imag, self._flow.real, self._flow.imag, time_used]
        return {
            "sensors": np.stack(sensors, axis=1, dtype=np.float32),
            "truth": np.stack(truth, axis=1, dtype=np.float32),
        }

"""The boats of docking.py, a thousand at a time. `docs/batches.md` goes through the changes."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

STEPS, SECONDS_A_STEP, DOCK_RADIUS = 60, 0.1, 0.25


class Harbour(VectorEnv[Any, Any, Any]):
    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012
    single_action_space = Box(-1, 1, (2,))
    single_observation_space = Dict({"sensors": Box(-np.inf, np.inf, (4,)), "truth": Box(-np.inf, np.inf, (5,))})

    def __init__(self, num_envs: int = 1024, current: float = 1.2, fog: float = 0.3) -> None:
        self.num_envs, self.current, self.fog, self.distance = num_envs, current, fog, 4.0
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._position, self._velocity, self._flow = np.zeros((3, num_envs), complex)
        self._steps = np.zeros(num_envs, int)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self._restart(np.ones(self.num_envs, bool))
        return self._observations(), {}

    def step(self, actions: Any) -> Any:
        thrust = actions[:, 0] + 1j * actions[:, 1]
        self._velocity += SECONDS_A_STEP * (2 * thrust + self._flow - self._velocity)
        self._position += SECONDS_A_STEP * self._velocity
        self._steps += 1
        is_docked, is_late = abs(self._position) < DOCK_RADIUS, self._steps == STEPS
        terms = {"docking": 10.0 * is_docked, "bump": -2 * abs(self._velocity) * is_docked}
        terms["fuel"] = -0.01 * abs(thrust) ** 2
        is_over = is_docked | is_late
        info = {"reward": terms, "distance": abs(self._position), "is_success": is_docked, "_is_success": is_over}
        info["final_obs"] = self._observations()
        self._restart(is_over)
        return self._observations(), sum(terms.values()), is_docked, is_late, info

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("_position", "_velocity", "_flow", "_steps", "np_random")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)

    def _restart(self, rows: Any) -> None:
        bearing, drift, strength = self.np_random.uniform(0, (2 * np.pi, 2 * np.pi, self.current), (rows.sum(), 3)).T
        self._position[rows], self._flow[rows] = self.distance * np.exp(1j * bearing), strength * np.exp(1j * drift)
        self._velocity[rows] = self._steps[rows] = 0

    def _observations(self) -> dict[str, Any]:
        position, velocity, flow = self._position, self._velocity, self._flow
        fix = position + self.np_random.normal(0, self.fog, (self.num_envs, 2)) @ (1, 1j)
        return {
            "sensors": np.stack([fix.real, fix.imag, velocity.real, velocity.imag], axis=1, dtype="f"),
            "truth": np.stack([position.real, position.imag, flow.real, flow.imag, self._steps / STEPS], 1, dtype="f"),
        }

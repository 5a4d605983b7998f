"""Steer a boat into a dock, across a current that it cannot sense and with a poor fix on its position."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

STEPS, SECONDS_A_STEP, DOCK_RADIUS = 60, 0.1, 0.25


class Docking(gymnasium.Env[dict[str, Any], Any]):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    action_space = Box(-1, 1, (2,))

    def __init__(self, current: float = 1.2, fog: float = 0.3, render_mode: str | None = None) -> None:
        self.current, self.fog, self.render_mode = current, fog, render_mode
        self.distance = 4.0  # The curriculum sets this.
        self.observation_space = Dict({"sensors": Box(-np.inf, np.inf, (4,)), "truth": Box(-np.inf, np.inf, (5,))})

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        bearing, drift, strength = self.np_random.uniform(0, (2 * math.pi, 2 * math.pi, self.current))
        # Points in the plane are complex numbers. The dock is at 0.
        self._position, self._velocity = self.distance * complex(math.cos(bearing), math.sin(bearing)), 0j
        self._flow, self._steps = strength * complex(math.cos(drift), math.sin(drift)), 0
        return self._observation(), {}

    def step(self, action: Any) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        thrust = complex(*action)
        self._velocity += SECONDS_A_STEP * (2 * thrust + self._flow - self._velocity)
        self._position += SECONDS_A_STEP * self._velocity
        self._steps += 1
        is_docked = abs(self._position) < DOCK_RADIUS
        terms = {"docking": 10.0 * is_docked, "bump": -2 * abs(self._velocity) * is_docked}
        terms["fuel"] = -0.01 * abs(thrust) ** 2
        info: dict[str, Any] = {"reward": terms, "distance": abs(self._position)}
        if is_docked or self._steps == STEPS:
            info["is_success"] = is_docked
        return self._observation(), sum(terms.values()), is_docked, self._steps == STEPS, info

    def render(self) -> Any:
        water = np.linspace(-5, 5, 240) + 1j * np.linspace(5, -5, 240)[:, None]
        picture = np.full((240, 240, 3), (40, 90, 140), np.uint8)
        picture[abs(water) < DOCK_RADIUS] = (90, 200, 90)
        picture[abs(water - self._position) < 0.12] = 255
        return picture

    def _observation(self) -> dict[str, Any]:
        position, velocity, flow = self._position, self._velocity, self._flow
        fix = position + complex(*self.np_random.normal(0, self.fog, 2))
        return {
            "sensors": np.array([fix.real, fix.imag, velocity.real, velocity.imag], np.float32),
            "truth": np.array([position.real, position.imag, flow.real, flow.imag, self._steps / STEPS], np.float32),
        }

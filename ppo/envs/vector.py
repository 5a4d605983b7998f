"""A user's own `VectorEnv`, in any of Gymnasium's autoreset modes."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import iterate

from ppo.errors import InputError

Vector = VectorEnv[Any, Any, Any]


def autoreset_mode(vector: Vector) -> AutoresetMode:
    mode = getattr(vector.unwrapped, "autoreset_mode", vector.metadata.get("autoreset_mode"))
    if mode is None:
        raise InputError('the VectorEnv does not say when it resets. Set its metadata["autoreset_mode"].')
    return AutoresetMode(mode)


def rows_of(vector: Vector, observations: Any) -> list[Any]:
    return list(iterate(vector.observation_space, observations))


def step_apart(vector: Vector, actions: Any) -> tuple[list[tuple[Any, Any, bool, bool, dict[str, Any]]], list[Any]]:
    """Each row's result as a single environment would give it, and what each row shows now.

    The two differ where the vector has already reset a row, in the same step.
    """
    observations, rewards, terminated, truncated, infos = vector.step(np.asarray(actions))
    shown, results = rows_of(vector, observations), []
    for row, observation in enumerate(shown):
        info: dict[str, Any] = {}
        if terminated[row] or truncated[row]:
            info = _row_of(infos, row)
            if autoreset_mode(vector) is AutoresetMode.SAME_STEP:
                if "final_obs" not in info:
                    raise InputError('a VectorEnv that resets in the same step must give info["final_obs"].')
                observation, info = info["final_obs"], info.get("final_info", info)
        results.append((observation, rewards[row], bool(terminated[row]), bool(truncated[row]), info))
    return results, shown


def _row_of(infos: Mapping[str, Any], row: int) -> dict[str, Any]:
    """Gymnasium keeps an array for each key, and under "_key" the rows that have it."""
    return {
        key: _row_of(value, row) if isinstance(value, Mapping) else value[row]
        for key, value in infos.items()
        if not key.startswith("_") and isinstance(value, Mapping | np.ndarray | list | tuple)
        if f"_{key}" not in infos or infos[f"_{key}"][row]
    }


class FirstRow(gymnasium.Env[Any, Any]):
    """The first of a vector's environments, for evaluation. The others are given the same actions."""

    def __init__(self, vector: Vector) -> None:
        autoreset_mode(vector)
        self.vector = vector
        self.observation_space, self.action_space = (vector.single_observation_space, vector.single_action_space)
        self.render_mode = vector.render_mode
        self.metadata = {"render_fps": vector.metadata.get("render_fps")}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return rows_of(self.vector, self.vector.reset(seed=seed)[0])[0], {}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        results, _ = step_apart(self.vector, [action] * self.vector.num_envs)
        ended = np.array([result[2] or result[3] for result in results])
        if ended.any() and autoreset_mode(self.vector) is AutoresetMode.DISABLED:
            self.vector.reset(options={"reset_mask": ended})
        return results[0]

    def render(self) -> Any:
        frames = self.vector.render()
        return None if frames is None else frames[0]

    def close(self) -> None:
        self.vector.close()

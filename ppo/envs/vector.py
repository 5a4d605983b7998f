"""A user's own `VectorEnv`, in any of Gymnasium's autoreset modes."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from ppo.base import InputError
from ppo.spaces import KEY

Vector = VectorEnv[Any, Any, Any]


def autoreset_mode(vector: Vector) -> AutoresetMode:
    mode = getattr(vector.unwrapped, "autoreset_mode", vector.metadata.get("autoreset_mode"))
    if mode is None:
        raise InputError('the VectorEnv does not say when it resets. Set its metadata["autoreset_mode"].')
    return AutoresetMode(mode)


class Shown(NamedTuple):
    """What each row of a vector shows now."""

    observations: list[Any]
    masks: list[Any]


class Rows:
    """A vector's results, as each row would give them if it were a single environment."""

    def __init__(self, vector: Vector) -> None:
        self._vector, self.mode = vector, autoreset_mode(vector)
        core: Any = vector.unwrapped
        self._ask_for_masks = getattr(vector, "action_masks", getattr(core, "action_masks", None))
        if isinstance(core, SyncVectorEnv | AsyncVectorEnv) and all(core.call("has_wrapper_attr", "action_masks")):
            self._ask_for_masks = self._ask_for_masks or partial(core.call, "action_masks")

    def reset(self, **arguments: Any) -> Shown:
        return self._shown(*self._vector.reset(**arguments))

    def step(self, actions: Any) -> tuple[list[tuple[Any, Any, bool, bool, dict[str, Any]]], Shown]:
        """The two differ where the vector has already reset a row, in the same step."""
        vector, space = self._vector, self._vector.single_action_space
        if not isinstance(actions, np.ndarray):
            batch: Any = create_empty_array(space, len(actions))
            actions = concatenate(space, actions, batch)
        observations, rewards, terminated, truncated, infos = vector.step(actions)
        shown, results = self._shown(observations, infos), []
        for row, observation in enumerate(shown.observations):
            info: dict[str, Any] = {KEY: shown.masks[row]}
            if terminated[row] or truncated[row]:
                info = _row_of(infos, row)
                if self.mode is AutoresetMode.SAME_STEP:
                    if "final_obs" not in info:
                        raise InputError('a VectorEnv that resets in the same step must give info["final_obs"].')
                    observation, info = info["final_obs"], info.get("final_info", info)
            results.append((observation, rewards[row], bool(terminated[row]), bool(truncated[row]), info))
        return results, shown

    def _shown(self, observations: Any, infos: Mapping[str, Any]) -> Shown:
        rows = range(self._vector.num_envs)
        if self._ask_for_masks:
            masks = list(self._ask_for_masks())
        else:
            masks = [_row_of(infos, row).get(KEY) if KEY in infos else None for row in rows]
        return Shown(list(iterate(self._vector.observation_space, observations)), masks)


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
        self.vector, self._rows = vector, Rows(vector)
        self.observation_space, self.action_space = (vector.single_observation_space, vector.single_action_space)
        self.render_mode = vector.render_mode
        self.metadata = {"render_fps": vector.metadata.get("render_fps")}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        shown = self._rows.reset(seed=seed)
        return shown.observations[0], {KEY: shown.masks[0]}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        results, _ = self._rows.step([action] * self.vector.num_envs)
        ended = np.array([result[2] or result[3] for result in results])
        if ended.any() and self._rows.mode is AutoresetMode.DISABLED:
            self.vector.reset(options={"reset_mask": ended})
        return results[0]

    def render(self) -> Any:
        frames = self.vector.render()
        return None if frames is None else frames[0]

    def close(self) -> None:
        self.vector.close()

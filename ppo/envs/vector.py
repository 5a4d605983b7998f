"""The user's own `VectorEnv` as a `Group`, in any of Gymnasium's autoreset modes."""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from ppo.base import Array, InputError, ReturnError
from ppo.envs.adapter import metadata_of
from ppo.envs.attributes import Change
from ppo.envs.group import Advance, Group, Starts
from ppo.envs.returns import checked_info, checked_step, fields_of
from ppo.spaces import KEY

# The rows of each vector that will spend their next step on a reset. It is kept for as long as the vector, because
# an AsyncVectorEnv without shared memory does that even if it has been reset in between.
_RESETTING: WeakKeyDictionary[Any, set[int]] = WeakKeyDictionary()


class Vector(Group):
    def __init__(self, vector: Any, owned: bool) -> None:
        self.env, self.group_size, self.is_team, self._owned = vector, vector.num_envs, False, owned
        self.observation_space, self.action_space = vector.single_observation_space, vector.single_action_space
        self.render_mode, self.metadata = vector.render_mode, metadata_of(vector)
        core = vector.unwrapped
        if (mode := getattr(core, "autoreset_mode", vector.metadata.get("autoreset_mode"))) is None:
            raise InputError('the VectorEnv does not say when it resets. Set its metadata["autoreset_mode"].')
        self._mode, self._resetting = AutoresetMode(mode), _RESETTING.setdefault(core, set())
        self._forgets_resets = isinstance(core, AsyncVectorEnv) and not core.shared_memory
        is_stock = type(vector) in (SyncVectorEnv, AsyncVectorEnv)
        if self._mode is AutoresetMode.NEXT_STEP and is_stock and not self._forgets_resets:
            self._mode = AutoresetMode.DISABLED  # These two reset single rows on request, which wastes no step.
        self._ask_for_masks = getattr(vector, "action_masks", getattr(core, "action_masks", None))
        if isinstance(core, SyncVectorEnv | AsyncVectorEnv) and all(core.call("has_wrapper_attr", "action_masks")):
            self._ask_for_masks = self._ask_for_masks or partial(core.call, "action_masks")
        self._spare = copy.deepcopy(self.action_space).sample()
        self._at_reset: dict[str, Any] = {}

    def reach(self, change: Change) -> list[Any]:
        """Gymnasium's two vectors hold an environment for each row. Any other has its attributes itself."""
        core, name = self.env.unwrapped, change.name
        if not isinstance(core, SyncVectorEnv | AsyncVectorEnv) or not all(core.call("has_wrapper_attr", name)):
            return super().reach(change)
        if change.kind == "get":
            return list(core.call(name))
        if change.kind == "call":
            return list(core.call(name, *change.value[0], **change.value[1]))
        if change.kind == "set at reset" and self._mode is AutoresetMode.DISABLED:
            self._at_reset[name] = change.value
        else:
            values = change.value if change.kind == "set each" else [change.value] * self.group_size
            core.set_attr(name, list(map(copy.deepcopy, values)))
        return [None] * self.group_size

    def reset(self, *, seed: int | None = None, options: Any = None) -> Starts:  # type: ignore[override]
        self._set_for_reset(np.ones(self.group_size, bool))
        if not self._forgets_resets:
            self._resetting.clear()
        return {row: start for row, start in enumerate(self._reset(seed=seed)) if row not in self._resetting}

    def step(self, actions: dict[int, Any]) -> Advance:  # type: ignore[override]
        size, space = self.group_size, self.action_space
        given = [actions.get(row, self._spare) for row in range(size)]  # A row that is resetting ignores its action.
        batch = concatenate(space, given, cast(Any, create_empty_array(space, size)))
        names = "observations, rewards, terminations, truncations, infos"
        observations, *columns, infos = fields_of(self.env.step(batch), 5, "step", names)
        for name, column in zip(("reward", "terminated", "truncated"), columns, strict=True):
            if np.shape(column)[:1] != (size,):
                raise ReturnError(f"{name} has shape {np.shape(column)}. Return one value for each of the {size} rows")
        shown, results = self._shown(observations, infos), {}
        starts = {row: shown[row] for row in self._resetting}
        self._resetting.clear()
        ended = np.zeros(size, bool)
        for row in actions:
            info: Any = {**_row_of(infos, row), **shown[row][1]}
            result = results[row] = checked_step((shown[row][0], *(column[row] for column in columns), info))
            if result[2] or result[3]:
                observation, info, ended[row] = result[0], _row_of(infos, row), True
                if self._mode is AutoresetMode.SAME_STEP:
                    if "final_obs" not in info:
                        raise ReturnError(
                            'info["final_obs"] is missing. A vector that resets in the same step gives it'
                        )
                    observation, info, starts[row] = info["final_obs"], info.get("final_info", info), shown[row]
                results[row] = (observation, *result[1:4], info)
        if self._mode is AutoresetMode.NEXT_STEP:
            self._resetting.update(np.flatnonzero(ended).tolist())
        elif self._mode is AutoresetMode.DISABLED and ended.any():
            self._set_for_reset(ended)
            shown = self._reset(options={"reset_mask": ended.copy()})
            starts = {row: shown[row] for row in np.flatnonzero(ended).tolist()}
        return results, starts

    def render(self) -> Any:
        frames = self.env.render()
        return None if frames is None else frames[0]

    def close(self) -> None:
        if self._owned:
            self.env.close()

    def _set_for_reset(self, is_resetting: Array) -> None:
        for name, value in self._at_reset.items():
            before = zip(is_resetting, self.reach(Change("get", name)), strict=True)
            self.reach(Change("set each", name, [value if resets else old for resets, old in before]))

    def _reset(self, **arguments: Any) -> list[tuple[Any, Any]]:
        return self._shown(*fields_of(self.env.reset(**arguments), 2, "reset", "observations, infos"))

    def _shown(self, observations: Any, infos: Any) -> list[tuple[Any, Any]]:
        """Each row's observation, and an info that holds its mask. They are copies, since vectors reuse arrays."""
        rows = list(iterate(self.env.observation_space, _copied(observations)))
        if len(rows) != self.group_size:
            raise ReturnError(f"there are {len(rows)} observations for {self.group_size} rows")
        if self._ask_for_masks:
            masks = list(self._ask_for_masks())
        else:
            has_masks = isinstance(infos, list | tuple) or KEY in checked_info(infos)
            masks = [_row_of(infos, row).get(KEY) if has_masks else None for row in range(len(rows))]
        return [(observation, {KEY: mask}) for observation, mask in zip(rows, masks, strict=True)]


def _copied(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _copied(part) for key, part in value.items()}
    return tuple(map(_copied, value)) if isinstance(value, tuple) else np.array(value)


def _row_of(infos: Any, row: int) -> Mapping[Any, Any]:
    """Gymnasium keeps an array for each key, and under "_key" the rows that have it. `DictInfoToList` gives a list."""
    if isinstance(infos, list | tuple):
        return checked_info(infos[row]) if infos else {}
    infos = checked_info(infos)
    return {
        key: _row_of(value, row) if isinstance(value, Mapping) else value[row]
        for key, value in infos.items()
        if not str(key).startswith("_") and (f"_{key}" not in infos or infos[f"_{key}"][row])
        if isinstance(value, Mapping) or (_is_column(value) and len(value) > row)
    }


def _is_column(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)

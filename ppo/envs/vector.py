"""The user's own `VectorEnv`, in any of Gymnasium's autoreset modes.

`start` and `move` work on whole arrays, for training and evaluation. `reset` and `step` give the same row by row, as a
`Group`, for the checks and for collecting.
"""

import copy
import numbers
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array

from ppo.base import Array, InputError, ReturnError
from ppo.base.storable import rebuilt, storable
from ppo.envs.adapter import layers_of, metadata_of, time_limit_of
from ppo.envs.attributes import Change
from ppo.envs.columns import Columns, column_of, copied, masks_in, row_of, rows_of, with_rows
from ppo.envs.group import Advance, Group, Starts
from ppo.envs.returns import checked_info, fields_of
from ppo.spaces import KEY, Spaces

# The rows of each vector that will spend their next step on a reset. It is kept for as long as the vector, because
# an AsyncVectorEnv without shared memory does that even if it has been reset in between.
_RESETTING: WeakKeyDictionary[Any, Array] = WeakKeyDictionary()
_NO_LIMIT = 2**31 - 1
"""What EnvPool gives as the limit of a task that has none."""


class Shown(NamedTuple):
    """What some rows show. These are copies, since vectors reuse their arrays."""

    observations: Any
    masks: Any
    """One for each row, or None."""

    def of(self, rows: Array) -> "Shown":
        return Shown(rows_of(self.observations, rows), self.masks if self.masks is None else self.masks[rows])

    def frames(self, count: int, spaces: Spaces) -> Array:
        frames = spaces.frames_of_batch(self.observations, count)
        return frames if self.masks is None or not spaces.actions.has_choices else spaces.with_masks(frames, self.masks)


class Moves(NamedTuple):
    """What came of one step of every row."""

    reached: Shown
    """Before any reset."""
    rewards: Array
    terminated: Array
    truncated: Array
    infos: Any
    """`Columns`, or a dict for each row."""
    is_skipped: Array
    """These rows spent the step on a reset, and show an episode's first observation."""
    starts: Shown | None
    """Of the rows that ended, if they have been reset already."""

    def next_frames(self, spaces: Spaces) -> Array:
        """What each row is to act on."""
        frames, is_ended = self.reached.frames(len(self.rewards), spaces), self.terminated | self.truncated
        if self.starts:
            frames[is_ended] = self.starts.frames(int(is_ended.sum()), spaces)
        return frames


class Vector(Group):
    def __init__(self, vector: Any, owned: bool) -> None:
        self.env, self.group_size, self.is_team, self._owned = vector, vector.num_envs, False, owned
        self.observation_space, self.action_space = vector.single_observation_space, vector.single_action_space
        self.render_mode, self.metadata = vector.render_mode, metadata_of(vector)
        core = vector.unwrapped
        if (mode := getattr(core, "autoreset_mode", vector.metadata.get("autoreset_mode"))) is None:
            raise InputError('the VectorEnv does not say when it resets. Set its metadata["autoreset_mode"].')
        self._mode = AutoresetMode(mode)
        self._resetting = _RESETTING.setdefault(core, np.zeros(self.group_size, bool))
        self._forgets_resets = isinstance(core, AsyncVectorEnv) and not core.shared_memory
        is_stock = type(vector) in (SyncVectorEnv, AsyncVectorEnv)
        if self._mode is AutoresetMode.NEXT_STEP and is_stock and not self._forgets_resets:
            self._mode = AutoresetMode.DISABLED  # These two reset single rows on request, which wastes no step.
        self._ask_for_masks = getattr(vector, "action_masks", getattr(core, "action_masks", None))
        if isinstance(core, SyncVectorEnv | AsyncVectorEnv) and all(core.call("has_wrapper_attr", "action_masks")):
            self._ask_for_masks = self._ask_for_masks or partial(core.call, "action_masks")
        savers = (one for one in layers_of(vector) if hasattr(one, "state_dict") and hasattr(one, "load_state_dict"))
        self._saver: Any = next(savers, None)
        self._spare = copy.deepcopy(self.action_space).sample()
        self._at_reset: dict[str, Any] = {}
        self._max_episode_steps = _stated_limit(vector)

    def start(self, seed: int | None) -> tuple[Shown, Array]:
        """Reset every row. Also returns which of them will spend their first step on a reset all the same."""
        self._set_for_reset(np.ones(self.group_size, bool))
        self._resetting &= self._forgets_resets
        return self._reset(seed=seed), self._resetting.copy()

    def move(self, actions: Any) -> Moves:
        """`actions` are a batch, as the vector takes them."""
        names, size = "observations, rewards, terminations, truncations, infos", self.group_size
        observations, rewards, terminated, truncated, infos = fields_of(self.env.step(actions), 5, "step", names)
        is_skipped, reached, starts = self._resetting.copy(), self._shown(observations, infos), None
        rewards = np.where(is_skipped, 0.0, column_of(rewards, "reward", size))
        terminated = (column_of(terminated, "terminated", size) != 0) & ~is_skipped
        truncated = (column_of(truncated, "truncated", size) != 0) & ~is_skipped
        is_ended, is_listed = terminated | truncated, isinstance(infos, list | tuple)
        rows = np.flatnonzero(is_ended)
        told: Any = self._by_row(infos, is_skipped) if is_listed else Columns([(checked_info(infos), ~is_skipped)])
        if self._mode is AutoresetMode.NEXT_STEP:
            self._resetting[:] = is_ended
        elif len(rows) and self._mode is AutoresetMode.SAME_STEP:
            starts, (finals, told) = reached.of(rows), self._finals(infos, told, is_ended)
            reached = reached._replace(observations=with_rows(reached.observations, rows, finals))
        elif len(rows):
            told = copy.deepcopy(told)  # The reset may write into the same arrays.
            self._set_for_reset(is_ended)
            starts = self._reset(options={"reset_mask": is_ended.copy()}).of(rows)
        if reached.masks is not None:  # No action follows an episode's end, so a mask there may allow none.
            reached.masks[rows] = None if reached.masks.dtype == object else 1
        return Moves(reached, rewards, terminated, truncated, told, is_skipped, starts)

    def saved(self) -> Any:
        """Its state as a checkpoint takes it, or None if it has no `state_dict` and `load_state_dict`."""
        if self._saver is None:
            return None
        try:
            state = storable(self._saver.state_dict())
        except InputError as error:
            raise InputError(f"in the VectorEnv's state_dict(), {error}") from None
        return {"state": state, "resetting": self._resetting.copy()}

    def load(self, saved: Any) -> bool:
        """Whether it could."""
        if fits := self._saver is not None and len(saved["resetting"]) == self.group_size:
            self._saver.load_state_dict(rebuilt(saved["state"]))
            self._resetting[:] = saved["resetting"]
        return fits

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
        shown, is_resetting = self.start(seed)
        return {row: _start(shown, row) for row in np.flatnonzero(~is_resetting).tolist()}

    def step(self, actions: dict[int, Any]) -> Advance:  # type: ignore[override]
        size, space = self.group_size, self.action_space
        given = [actions.get(row, self._spare) for row in range(size)]  # A row that is resetting ignores its action.
        moves, results = self.move(concatenate(space, given, cast(Any, create_empty_array(space, size)))), {}
        for row in actions:
            observation, mask = _start(moves.reached, row)
            flags = bool(moves.terminated[row]), bool(moves.truncated[row])
            info = moves.infos.row(row) if isinstance(moves.infos, Columns) else moves.infos[row]
            results[row] = (observation, float(moves.rewards[row]), *flags, {**info, **({} if any(flags) else mask)})
        starts = {row: _start(moves.reached, row) for row in np.flatnonzero(moves.is_skipped).tolist()}
        if moves.starts:
            ended = np.flatnonzero(moves.terminated | moves.truncated).tolist()
            starts |= {row: _start(moves.starts, at) for at, row in enumerate(ended)}
        return results, starts

    def render(self) -> Any:
        frames = self.env.render()
        return None if frames is None else frames[0]

    def close(self) -> None:
        if self._owned:
            self.env.close()

    def _by_row(self, infos: Any, is_skipped: Array) -> list[Mapping[Any, Any]]:
        return [{} if skips else row_of(infos, row) for row, skips in enumerate(is_skipped.tolist())]

    def _finals(self, infos: Any, told: Any, is_ended: Array) -> tuple[Any, Any]:
        """In the same-step mode: each row's final observation, and the infos with the final ones in their places."""
        missing = ReturnError('info["final_obs"] is missing. A vector that resets in the same step gives it')
        if isinstance(told, Columns) and isinstance(final := infos.get("final_info", {}), Mapping):
            if "final_obs" not in infos or not np.all(infos.get("_final_obs", True) | ~is_ended):
                raise missing
            has = is_ended & infos.get("_final_info", "final_info" in infos)
            return infos["final_obs"], Columns([(infos, ~has), (final, has)])
        told, finals = self._by_row(infos, self._resetting), np.empty(self.group_size, object)
        for row in np.flatnonzero(is_ended).tolist():
            if "final_obs" not in told[row]:
                raise missing
            finals[row], told[row] = told[row]["final_obs"], checked_info(told[row].get("final_info", told[row]))
        return finals, told

    def _set_for_reset(self, is_resetting: Array) -> None:
        for name, value in self._at_reset.items():
            before = zip(is_resetting, self.reach(Change("get", name)), strict=True)
            self.reach(Change("set each", name, [value if resets else old for resets, old in before]))

    def _reset(self, **arguments: Any) -> Shown:
        return self._shown(*fields_of(self.env.reset(**arguments), 2, "reset", "observations, infos"))

    def _shown(self, observations: Any, infos: Any) -> Shown:
        masks = masks_in({KEY: self._ask_for_masks()} if self._ask_for_masks else infos, self.group_size)
        return Shown(copied(self.observation_space, observations, self.group_size), masks)


def _stated_limit(vector: Any) -> int | None:
    """The longest that an episode of any row may be, if the vector or its rows say so."""
    core = vector.unwrapped
    limits: list[Any]
    if isinstance(core, SyncVectorEnv):
        limits = [time_limit_of(env) for env in core.envs]
    elif isinstance(core, AsyncVectorEnv):
        has_limits = all(core.call("has_wrapper_attr", "_max_episode_steps"))
        limits = list(core.call("_max_episode_steps")) if has_limits else [None]
    else:
        stated = [getattr(holder, "max_episode_steps", None) for holder in (core, core.spec)]
        config = getattr(core, "config", None)  # EnvPool's.
        stated.append(config.get("max_episode_steps") if isinstance(config, Mapping) else None)
        limits = [next(filter(None, stated), None)]
    is_stated = all(isinstance(limit, numbers.Integral) and int(limit) < _NO_LIMIT for limit in limits)
    return int(max(limits)) if is_stated else None


def _start(shown: Shown, row: int) -> tuple[Any, Any]:
    """A row's observation, and an info that holds its mask."""
    return rows_of(shown.observations, row), {KEY: None if shown.masks is None else shown.masks[row]}

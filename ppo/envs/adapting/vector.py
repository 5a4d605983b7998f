"""The user's own `VectorEnv`, in any of Gymnasium's autoreset modes. All its work is on whole arrays.

A row is one of the vector's environments, and the core is the vector without its wrappers. The mode says when a row
that has ended is reset: in its next step, whose action is then ignored (NEXT_STEP), in the step that ended it
(SAME_STEP), or only on request (DISABLED).
"""

import copy
import numbers
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from ppo.base import Array, InputError, ReturnError, Snapshot
from ppo.base.storable import rebuilt, storable
from ppo.envs.adapting.attributes import Change, apply
from ppo.envs.adapting.columns import Columns, Infos, masks_in, row_of
from ppo.envs.adapting.env_pool import bare_pool
from ppo.envs.adapting.group import Group, Kind, Shape
from ppo.envs.adapting.layers import layers_of, metadata_of, time_limit_of
from ppo.envs.adapting.returns import checked_column, checked_info, fields_of
from ppo.envs.adapting.vector_observations import copied, rows_of, with_finals
from ppo.spaces import MASK_KEY

_RESETTING: WeakKeyDictionary[Any, Array] = WeakKeyDictionary()
"""The rows of each vector that will spend their next step on a reset. It is kept for as long as the vector, because an
`AsyncVectorEnv` without shared memory does that even if it has been reset in between."""
_NO_LIMIT = 2**31 - 1
"""What EnvPool gives as the limit of a task that has none."""
_STEP_FIELDS = "observations, rewards, terminations, truncations, infos"
_MISSING_FINAL = 'info["final_obs"] is missing. A vector that resets in the same step gives it'


class Shown(NamedTuple):
    """What some rows of a vector show. These are copies, since vectors reuse their arrays."""

    observations: Any
    """A batch, as Gymnasium's vectors give it."""
    masks: Array | None
    """An action mask for each row, or None if there are none."""

    def of_rows(self, rows: Array) -> "Shown":
        """What these rows alone show."""
        masks = None if self.masks is None else self.masks[rows]
        return Shown(rows_of(self.observations, rows), masks)


class VectorStep(NamedTuple):
    """What came of one step of every row, in one form for all autoreset modes."""

    reached: Shown
    """Where the actions led, before any reset."""
    rewards: Array
    terminated: Array
    truncated: Array
    infos: Infos
    is_skipped: Array
    """These rows spent the step on a reset, and show an episode's first observation."""
    starts: Shown | None
    """The next episodes of the rows that ended, if those have been reset already."""


class Vector(Group):
    """A `VectorEnv` whose returns are checked. `start` and `move` take the place of its `reset` and `step`."""

    def __init__(self, vector: Any, owned: bool) -> None:
        """A vector that is not `owned` stays open, for whoever lent it to close."""
        self.env = vector
        self.shape = Shape(Kind.VECTOR, rows=vector.num_envs)
        self.observation_space = vector.single_observation_space
        self.action_space = vector.single_action_space
        self.render_mode = vector.render_mode
        self.metadata = metadata_of(vector)
        self._size: int = vector.num_envs
        self._owned = owned
        core = vector.unwrapped
        self._forgets_resets = isinstance(core, AsyncVectorEnv) and not core.shared_memory
        """Whether a row that was due for an autoreset still spends a step on it after `reset` has been called."""
        self._mode = _autoreset_mode(vector, self._forgets_resets)
        self._resetting = _RESETTING.setdefault(core, np.zeros(self._size, bool))
        """[size] flags, shared with `_RESETTING` and so changed only in place: the row's next step is a reset."""
        self._ask_for_masks = _masks_method(vector)
        self._saver = _layer_with_state(vector)
        self._at_reset: dict[str, Any] = {}
        """Attributes to set on each row before it is reset."""
        self._max_episode_steps = _stated_limit(vector)

    def start(self, seed: int | None) -> tuple[Shown, Array]:
        """Reset every row. Also returns which of them will spend their first step on a reset all the same."""
        self._set_for_reset(np.ones(self._size, bool))
        self._resetting &= self._forgets_resets  # A reset clears these flags, unless the vector forgets it.
        return self._reset(seed=seed), self._resetting.copy()

    def move(self, actions: Any) -> VectorStep:
        """Step every row. `actions` are a batch, as the vector takes them."""
        returned = fields_of(self.env.step(actions), 5, "step", _STEP_FIELDS)
        observations, rewards, terminated, truncated, raw_infos = returned
        is_skipped = self._resetting.copy()
        reached = self._shown(observations, raw_infos)
        rewards = np.where(is_skipped, 0.0, checked_column(rewards, "reward", self._size))
        terminated = (checked_column(terminated, "terminated", self._size) != 0) & ~is_skipped
        truncated = (checked_column(truncated, "truncated", self._size) != 0) & ~is_skipped
        is_ended = terminated | truncated
        ended = np.flatnonzero(is_ended)
        infos: Infos
        if isinstance(raw_infos, list | tuple):
            infos = _by_row(raw_infos, is_skipped)
        else:
            infos = Columns([(checked_info(raw_infos), ~is_skipped)])

        starts = None
        if self._mode is AutoresetMode.NEXT_STEP:
            self._resetting[:] = is_ended
        elif len(ended) and self._mode is AutoresetMode.SAME_STEP:
            # These rows show their next episodes already. Where their actions led is in the infos.
            starts = reached.of_rows(ended)
            finals, infos = self._finals(raw_infos, is_ended)
            reached = reached._replace(observations=with_finals(reached.observations, ended, finals))
        elif len(ended):  # The mode is DISABLED, so the resets are ours to ask for.
            infos = copy.deepcopy(infos)  # The reset may write into the same arrays.
            self._set_for_reset(is_ended)
            starts = self._reset(options={"reset_mask": is_ended.copy()}).of_rows(ended)

        if reached.masks is not None:  # A mask at an episode's end may allow no action, so it is lifted.
            reached.masks[ended] = None if reached.masks.dtype == object else 1
        return VectorStep(reached, rewards, terminated, truncated, infos, is_skipped, starts)

    def can_cut(self) -> bool:
        """Whether `cut` works, which it does for EnvPool's vectors without wrappers."""
        return bare_pool(self.env) is not None

    def cut(self, rows: Array) -> Shown:
        """Reset these rows in the middle of their episodes, and return what they alone then show."""
        observations, infos = bare_pool(self.env).reset(rows.astype(np.int32))
        return Shown(copied(self.observation_space, observations, len(rows)), masks_in(infos, len(rows)))

    def saved(self) -> Snapshot | None:
        """The vector's state as a checkpoint takes it, or None if it has no `state_dict` and `load_state_dict`."""
        if self._saver is None:
            return None
        try:
            state = storable(self._saver.state_dict())
        except InputError as error:
            raise InputError(f"in the VectorEnv's state_dict(), {error}") from None
        return {"state": state, "resetting": self._resetting.copy()}

    def load(self, saved: Snapshot) -> bool:
        """Take up a state from `saved`. Returns False if the vector cannot, or has another size by now."""
        if self._saver is None or len(saved["resetting"]) != self._size:
            return False
        self._saver.load_state_dict(rebuilt(saved["state"]))
        self._resetting[:] = saved["resetting"]
        return True

    def reach(self, change: Change) -> list[Any]:
        """Read, set or call an attribute: of each row's environment in Gymnasium's two vectors, else of the vector.

        Returns a result for each row. "set at reset" can wait only where ppo does the resets, and elsewhere sets at
        once.
        """
        core = self.env.unwrapped
        if not _all_rows_have(core, change.name):
            if change.kind == "set each":
                change = Change("set", change.name, np.array(change.value))
            return [apply(self.env, change)] * self._size
        if change.kind == "get":
            return list(core.call(change.name))
        if change.kind == "call":
            arguments, keywords = change.value
            return list(core.call(change.name, *arguments, **keywords))
        if change.kind == "set at reset" and self._mode is AutoresetMode.DISABLED:
            self._at_reset[change.name] = change.value
        else:
            values = change.value if change.kind == "set each" else [change.value] * self._size
            core.set_attr(change.name, [copy.deepcopy(value) for value in values])
        return [None] * self._size

    def render(self) -> Any:
        """A picture of the first row."""
        pictures = self.env.render()
        return None if pictures is None else pictures[0]

    def close(self) -> None:
        if self._owned:
            self.env.close()

    def _finals(self, raw_infos: Any, is_ended: Array) -> tuple[Any, Infos]:
        """In the same-step mode: each row's final observation, and the infos with the final ones in their places.

        Only the observations of rows that `is_ended` flags mean anything. Under "_final_obs" and "_final_info",
        Gymnasium flags the rows that have those keys.
        """
        are_columns = isinstance(raw_infos, Mapping) and isinstance(raw_infos.get("final_info", {}), Mapping)
        if are_columns:
            if "final_obs" not in raw_infos or not np.all(raw_infos.get("_final_obs", True) | ~is_ended):
                raise ReturnError(_MISSING_FINAL)
            has_final_info = is_ended & raw_infos.get("_final_info", "final_info" in raw_infos)
            parts = [(raw_infos, ~has_final_info), (raw_infos.get("final_info", {}), has_final_info)]
            return raw_infos["final_obs"], Columns(parts)

        infos = _by_row(raw_infos, self._resetting)  # In this mode, no row skips a step.
        finals = np.empty(self._size, object)
        for row in np.flatnonzero(is_ended).tolist():
            info = infos[row]
            if "final_obs" not in info:
                raise ReturnError(_MISSING_FINAL)
            finals[row] = info["final_obs"]
            infos[row] = checked_info(info.get("final_info", info))
        return finals, infos

    def _set_for_reset(self, is_resetting: Array) -> None:
        """Give the rows that are about to be reset the attributes that have waited for that."""
        for name, value in self._at_reset.items():
            old_values = self.reach(Change("get", name))
            values = [value if resets else old for resets, old in zip(is_resetting, old_values, strict=True)]
            self.reach(Change("set each", name, values))

    def _reset(self, **arguments: Any) -> Shown:
        """Call the vector's `reset` with these arguments, and return what all its rows then show."""
        observations, infos = fields_of(self.env.reset(**arguments), 2, "reset", "observations, infos")
        return self._shown(observations, infos)

    def _shown(self, observations: Any, infos: Any) -> Shown:
        """Copies of these observations and of their masks, which come from `action_masks()` or else the `infos`."""
        if self._ask_for_masks:
            infos = {MASK_KEY: self._ask_for_masks()}
        masks = masks_in(infos, self._size)
        return Shown(copied(self.observation_space, observations, self._size), masks)


def _by_row(infos: Any, is_skipped: Array) -> list[Mapping[Any, Any]]:
    """A vector's infos as a dict for each row, which is empty where the row skipped the step."""
    return [{} if skips else row_of(infos, row) for row, skips in enumerate(is_skipped.tolist())]


def _autoreset_mode(vector: Any, forgets_resets: bool) -> AutoresetMode:
    """The mode in which ppo runs this vector: the one that it states, unless ppo can save it the resetting steps.

    A vector that `forgets_resets` spends a step on an autoreset even after a reset on request, so it gains nothing.
    """
    stated = getattr(vector.unwrapped, "autoreset_mode", vector.metadata.get("autoreset_mode"))
    if stated is None:
        raise InputError('the VectorEnv does not say when it resets. Set its metadata["autoreset_mode"].')
    mode = AutoresetMode(stated)
    is_stock = type(vector) in (SyncVectorEnv, AsyncVectorEnv)
    if mode is AutoresetMode.NEXT_STEP and is_stock and not forgets_resets:
        return AutoresetMode.DISABLED  # These two reset single rows on request, which wastes no step.
    return mode


def _masks_method(vector: Any) -> Callable[[], Any] | None:
    """What to call for all rows' action masks, if the vector or its rows have a method `action_masks`."""
    core = vector.unwrapped
    method = getattr(vector, "action_masks", getattr(core, "action_masks", None))
    if not method and _all_rows_have(core, "action_masks"):
        return partial(core.call, "action_masks")
    return method


def _layer_with_state(vector: Any) -> Any:
    """The outermost wrapper, or the vector itself, that can save and load its state. None if none can."""
    for layer in layers_of(vector):
        if hasattr(layer, "state_dict") and hasattr(layer, "load_state_dict"):
            return layer
    return None


def _all_rows_have(core: Any, attribute: str) -> bool:
    """Whether this is one of Gymnasium's two vectors, and the environment of each row has the attribute."""
    return isinstance(core, SyncVectorEnv | AsyncVectorEnv) and all(core.call("has_wrapper_attr", attribute))


def _stated_limit(vector: Any) -> int | None:
    """The longest that an episode of any row may be, if the vector or its rows say so."""
    core = vector.unwrapped
    limits: list[Any]
    if isinstance(core, SyncVectorEnv):
        limits = [time_limit_of(env) for env in core.envs]
    elif isinstance(core, AsyncVectorEnv):
        has_limits = _all_rows_have(core, "_max_episode_steps")
        limits = list(core.call("_max_episode_steps")) if has_limits else [None]
    else:
        stated = [getattr(holder, "max_episode_steps", None) for holder in (core, core.spec)]
        config = getattr(core, "config", None)  # EnvPool's.
        stated.append(config.get("max_episode_steps") if isinstance(config, Mapping) else None)
        limits = [next(filter(None, stated), None)]
    is_stated = all(isinstance(limit, numbers.Integral) and int(limit) < _NO_LIMIT for limit in limits)
    return int(max(limits)) if is_stated else None

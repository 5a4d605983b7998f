"""One rollout, in preallocated [T, B] arrays. Its public name is `Memory`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ppo.base import PIECE_BYTES, Array


class Rollout:
    """T steps of B environments. Row t holds an observation, the action taken and what came of it.

    | Field        | Shape        | Holds |
    |--------------|--------------|-------|
    | `states`     | [T, B, size] | observations, flat and not normalised; or the records of `ppo.policy.states` |
    | `actions`    | [T, B, width]| the policy's samples, before clipping and scaling |
    | `log_probs`  | [T, B]       | of those samples, under the policy that acted |
    | `rewards`    | [T, B]       | as the environment gave them |
    | `dones`      | [T, B]       | the episode ended here, for any reason |
    | `terminated` | [T, B]       | it ended by the task's own rule, not at a time limit |
    | `successes`  | [T, B]       | from 0 to 1 where an ending episode reported it, else NaN |
    | `is_real`    | [T, B]       | false where a vector spent the step on a reset, an agent was absent, or it blew up |
    | `values`, `next_values` | [T, B] | the critic's, filled by `estimate_values` |
    """

    def __init__(self, steps: int, num_envs: int, state: np.dtype[Any], action_width: int) -> None:
        shape = (steps, num_envs)
        self.states = np.zeros(shape, state)
        self.actions = np.zeros((*shape, action_width), np.float32)
        self.log_probs = np.zeros(shape, np.float32)
        self.rewards = np.zeros(shape)
        self.dones = np.zeros(shape, bool)
        self.terminated = np.zeros(shape, bool)
        self.successes = np.full(shape, np.nan)
        self.is_real = np.ones(shape, bool)
        self.values = np.zeros(shape, np.float32)
        self.next_values = np.zeros(shape, np.float32)

        self.env_ids = np.arange(num_envs)
        self.episode_numbers = np.zeros(num_envs, np.int64)
        """Which of its episodes each environment was playing at row 0."""
        self.lags = np.zeros(num_envs, np.int64)
        """How many updates behind the learner the policy that acted is."""
        self.is_dropped = np.zeros(num_envs, bool)
        """Too far behind to learn from. Such steps still count, and so do their scores."""
        self.queue_depth = self.dropped = 0
        """With a policy lag: how many workers' shares were waiting for the learner, and how many were too old."""
        self.last_states = np.zeros(num_envs, state)
        """What each environment shows after row T - 1."""
        self.cuts: list[tuple[int, Array, Array]] = []
        """The episodes that a time limit cut: a step t, the columns b, and their final observations."""
        self.can_replay = True
        """Whether the actions can lead a fresh environment back to where it is."""
        self.saved: dict[int, Any] = {}
        """The state after row T - 1 of each vector that can save one, under its first environment's id."""
        self.info: dict[str, Array] = {}
        """For each number in the environments' `info`: [2, B] of its sum, and of how many steps gave it."""

    def __len__(self) -> int:
        return int(np.count_nonzero(self.is_real))

    @classmethod
    def joined(cls, parts: Sequence["Rollout"]) -> "Rollout":
        """The rollouts of several groups of environments, side by side."""
        whole = cls(0, 0, parts[0].states.dtype, 0)
        for name, field in vars(whole).items():
            if isinstance(field, np.ndarray):
                axis = 0 if field.ndim == 1 or name == "last_states" else 1
                setattr(whole, name, np.concatenate([getattr(part, name) for part in parts], axis))
        first = 0
        for part in parts:
            whole.cuts += [(t, first + columns, states) for t, columns, states in part.cuts]
            whole.saved, whole.can_replay = whole.saved | part.saved, part.can_replay
            for name, totals in part.info.items():
                columns = whole.info.setdefault(name, np.zeros((2, len(whole.env_ids))))
                columns[:, first : first + len(part.env_ids)] = totals
            first += len(part.env_ids)
        return whole

    @property
    def is_kept(self) -> Array:
        """[T, B]: the steps to learn from."""
        return self.is_real & ~self.is_dropped

    def flat(self, field: Array) -> Array:
        """A [T, B, ...] array as [T * B, ...]."""
        return field.reshape(self.is_real.size, *field.shape[2:])

    def samples(self, field: Array) -> Array:
        """The steps to learn from in a [T, B, ...] array, as [N, ...]."""
        return self.flat(field) if self.is_kept.all() else field[self.is_kept]

    def sequences(self, length: int) -> Array:
        """The rows of `samples`, as [S, length] runs of one environment's steps. -1 fills the gaps."""
        is_kept = self.is_kept
        rows = np.where(is_kept, np.cumsum(is_kept).reshape(is_kept.shape) - 1, -1)[:, ~self.is_dropped]
        rows = np.pad(rows, [(0, -len(rows) % length), (0, 0)], constant_values=-1)
        return rows[rows >= 0][:, None] if length == 1 else rows.T.reshape(-1, length)

    def estimate_values(self, critic: Callable[[Array], Array]) -> None:
        """Fill `values` and `next_values` by a function from N states to [N]."""
        cuts = sorted(self.cuts, key=lambda cut: cut[0])
        parts = [self.flat(self.states), self.last_states, *(states for _, _, states in cuts)]
        if self.states.nbytes <= PIECE_BYTES:
            values = critic(np.concatenate(parts))
        else:  # Too large to copy.
            values = np.concatenate([critic(parts[0]), critic(np.concatenate(parts[1:]))])
        in_order = values[: (at := self.is_real.size + len(self.env_ids))].reshape(-1, len(self.env_ids))
        self.values[:], self.next_values[:] = in_order[:-1], in_order[1:]
        for t, columns, _ in cuts:
            self.next_values[t, columns] = values[at : (at := at + len(columns))]


Memory = Rollout

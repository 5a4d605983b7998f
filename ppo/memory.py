"""One rollout, in preallocated [T, B] arrays. Its public name is `Memory`.

A state is all that the networks read at one step. Each column is one environment, or one agent of an environment that
has several. A vector is a vector environment, and a share is one worker's part of a rollout.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ppo.base import PIECE_BYTES, Array

Cut = tuple[int, Array, Array]
"""The episodes that a time limit cut at one step: that step's row t, their columns, and their final states."""


class Rollout:
    """T steps of B environments. Row t holds an observation, the action taken and what came of it.

    | Field        | Shape        | Holds |
    |--------------|--------------|-------|
    | `states`     | [T, B, size] | observations, flat and not normalised; or the records of `ppo.policy.states` |
    | `actions`    | [T, B, width]| the policy's samples, before clipping and scaling |
    | `log_probs`  | [T, B]       | the log-probabilities of those samples, under the policy that acted |
    | `rewards`    | [T, B]       | the rewards, as the environment gave them |
    | `dones`      | [T, B]       | the episode ended here, for any reason |
    | `terminated` | [T, B]       | it ended by the task's own rule, not at a time limit |
    | `is_partial` | [T, B]       | ppo cut it here, to stagger the copies. It is no whole episode, and has no score |
    | `successes`  | [T, B]       | from 0 to 1 where an ending episode reported it, else NaN |
    | `is_real`    | [T, B]       | false where a vector spent the step on a reset, an agent was absent, or it blew up |
    | `values`, `next_values` | [T, B] | the critic's values before and after the step, filled by `estimate_values` |
    """

    def __init__(self, steps: int, num_envs: int, state: np.dtype[Any], action_width: int) -> None:
        """`state` is the dtype of one state, and `action_width` how many numbers one sample of the policy has."""
        shape = (steps, num_envs)
        self.states = np.zeros(shape, state)
        self.actions = np.zeros((*shape, action_width), np.float32)
        self.log_probs = np.zeros(shape, np.float32)
        self.rewards = np.zeros(shape)
        self.dones = np.zeros(shape, bool)
        self.terminated = np.zeros(shape, bool)
        self.is_partial = np.zeros(shape, bool)
        self.successes = np.full(shape, np.nan)
        self.is_real = np.ones(shape, bool)
        self.values = np.zeros(shape, np.float32)
        self.next_values = np.zeros(shape, np.float32)

        self.env_ids = np.arange(num_envs)
        """[B]: which environment each column belongs to."""
        self.episode_numbers = np.zeros(num_envs, np.int64)
        """[B]: which of its episodes each environment was playing at row 0."""
        self.lags = np.zeros(num_envs, np.int64)
        """[B]: how many updates behind the learner the policy that acted is."""
        self.is_dropped = np.zeros(num_envs, bool)
        """[B]: whether the column lags too far to learn from. Its steps still count, and so do its scores."""
        self.hold = 1
        """For how many steps each action was kept. Only the first of those is a draw from the policy."""
        self.queue_depth = 0
        """With a policy lag: how many workers' shares were waiting for the learner."""
        self.dropped = 0
        """With a policy lag: how many workers' shares were too old to learn from."""
        self.last_states = np.zeros(num_envs, state)
        """[B]: the state that each environment is in after row T - 1."""
        self.cuts: list[Cut] = []
        """The episodes that a time limit cut, with the final states that their returns are bootstrapped from."""
        self.can_replay = True
        """Whether the actions can lead a fresh environment back to where it is."""
        self.saved: dict[int, Any] = {}
        """The state after row T - 1 of each vector that can save one, under its first environment's id."""
        self.info: dict[str, Array] = {}
        """For each number in the environments' `info`: [2, B] of its sum, and of how many steps gave it."""

    def __len__(self) -> int:
        """The number of real steps."""
        return int(np.count_nonzero(self.is_real))

    @classmethod
    def joined(cls, parts: Sequence["Rollout"]) -> "Rollout":
        """The rollouts of several groups of environments, side by side."""
        whole = cls(steps=0, num_envs=0, state=parts[0].states.dtype, action_width=0)
        for name in _FIELDS_BY_STEP:
            setattr(whole, name, np.concatenate([getattr(part, name) for part in parts], axis=1))
        for name in _FIELDS_BY_ENV:
            setattr(whole, name, np.concatenate([getattr(part, name) for part in parts]))
        whole.can_replay = parts[-1].can_replay  # It is the same in all parts of a run.
        whole.hold = parts[0].hold

        first_column = 0
        for part in parts:
            end_column = first_column + len(part.env_ids)
            for t, columns, final_states in part.cuts:
                whole.cuts.append((t, first_column + columns, final_states))
            whole.saved.update(part.saved)
            for name, totals in part.info.items():
                whole_totals = whole.info.setdefault(name, np.zeros((2, len(whole.env_ids))))
                whole_totals[:, first_column:end_column] = totals
            first_column = end_column
        return whole

    @property
    def is_kept(self) -> Array:
        """[T, B]: whether each step is one to learn from."""
        return self.is_real & ~self.is_dropped

    def flat(self, field: Array) -> Array:
        """A [T, B, ...] array as [T * B, ...]."""
        return field.reshape(self.is_real.size, *field.shape[2:])

    def samples(self, field: Array) -> Array:
        """The steps to learn from in a [T, B, ...] array, as [N, ...]."""
        is_kept = self.is_kept
        if is_kept.all():
            return self.flat(field)  # This makes no copy.
        return field[is_kept]

    def sequences(self, length: int) -> Array:
        """Cut each environment's steps into sequences of `length` consecutive ones, for shuffling into minibatches.

        A recurrent network must read steps in order, so a sequence stays whole. Returns [S, length], where S is the
        number of sequences, and each entry is a step's index in what `samples` returns.

        -1 stands for a step that is not learned from, and pads each environment's last sequence. With a `length` of 1,
        such steps are simply left out.
        """
        is_kept = self.is_kept
        if length == 1:
            return np.arange(np.count_nonzero(is_kept))[:, None]
        row_numbers = np.cumsum(is_kept).reshape(is_kept.shape) - 1
        row_numbers[~is_kept] = -1
        row_numbers = row_numbers[:, ~self.is_dropped]
        missing_steps = -len(row_numbers) % length
        filled = np.pad(row_numbers, [(0, missing_steps), (0, 0)], constant_values=-1)
        return filled.T.reshape(-1, length)

    def estimate_values(self, critic: Callable[[Array], Array]) -> None:
        """Fill `values` and `next_values`, by a function from N states to their [N] values."""
        cuts = sorted(self.cuts, key=lambda cut: cut[0])
        acted_in = self.flat(self.states)
        # States that were reached and not acted in need values too: the last ones, and the final ones of the cuts.
        only_reached = [self.last_states] + [final_states for _, _, final_states in cuts]
        if self.states.nbytes <= PIECE_BYTES:
            values = critic(np.concatenate([acted_in, *only_reached]))
        else:  # Too large to copy.
            values = np.concatenate([critic(acted_in), critic(np.concatenate(only_reached))])

        num_envs = len(self.env_ids)
        first_cut = len(acted_in) + num_envs
        by_step = values[:first_cut].reshape(-1, num_envs)  # [T + 1, B]
        self.values[:] = by_step[:-1]
        self.next_values[:] = by_step[1:]

        # After a cut, the next row belongs to a new episode. The step itself led to the old one's final state.
        start = first_cut
        for t, columns, _ in cuts:
            self.next_values[t, columns] = values[start : start + len(columns)]
            start += len(columns)


_FIELDS_BY_STEP = (
    "states",
    "actions",
    "log_probs",
    "rewards",
    "dones",
    "terminated",
    "is_partial",
    "successes",
    "is_real",
    "values",
    "next_values",
)
"""The arrays of a `Rollout` that are [T, B, ...]."""
_FIELDS_BY_ENV = ("env_ids", "episode_numbers", "lags", "is_dropped", "last_states")
"""The arrays of a `Rollout` that are [B, ...]."""

Memory = Rollout

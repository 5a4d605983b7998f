"""A rollout whose actions were held for several steps, as the update sees it: with one step for each choice."""

from copy import copy

import numpy as np

from ppo.memory import Rollout


def as_decisions(rollout: Rollout) -> Rollout:
    """The [T, B] rollout as one of [T / hold, B], where each step stands for a block of `rollout.hold` steps.

    A block has its first step's state and action, and the sum of its rewards. If an episode ends within it, so does
    the block. Its later steps belong to the next episode, and are not learned from.
    """
    hold = rollout.hold
    if hold == 1:
        return rollout
    blocks = (len(rollout.dones) // hold, hold, len(rollout.env_ids))
    dones = rollout.dones.reshape(blocks)
    endings_before = np.cumsum(dones, axis=1) - dones
    is_in_block = endings_before == 0

    decisions = copy(rollout)
    decisions.states = rollout.states[::hold].copy()
    decisions.actions = rollout.actions[::hold].copy()
    decisions.log_probs = rollout.log_probs[::hold].copy()
    decisions.rewards = np.sum(rollout.rewards.reshape(blocks) * is_in_block, axis=1)
    decisions.dones = np.asarray(dones.any(axis=1))
    decisions.terminated = np.any(rollout.terminated.reshape(blocks) & is_in_block, axis=1)
    decisions.is_real = np.all(rollout.is_real.reshape(blocks) | ~is_in_block, axis=1)
    decisions.successes = np.full(decisions.dones.shape, np.nan)
    decisions.is_partial = np.zeros_like(decisions.dones)
    decisions.values = np.zeros_like(decisions.log_probs)
    decisions.next_values = np.zeros_like(decisions.log_probs)

    decisions.cuts = []
    for t, columns, final_states in rollout.cuts:
        block, place = divmod(t, hold)
        ends_block = is_in_block[block, place, columns]
        if ends_block.any():
            decisions.cuts.append((block, columns[ends_block], final_states[ends_block]))
    return decisions

"""The sizes that arrays are padded to. XLA compiles a function again for each new shape, so these never change.

A sample is one step as the update sees it, and a state is all that the networks read at one step.
"""

import math
from dataclasses import dataclass

import numpy as np

from ppo.base import PIECE_BYTES, Array
from ppo.config import Config
from ppo.policy import StateLayout

NO_SAMPLE = -1
"""The index that fills the rest of a short minibatch, as it fills the gaps in `Rollout.sequences`."""
MOST_SAMPLES_IN_A_CALL = 1_000_000
"""Above this many samples in all epochs together, each epoch gets an XLA call of its own. Ctrl-C waits for a call."""
MOST_STATES_IN_A_CALL = 16_384
"""The most states that the critic values at once."""
MOST_IMAGE_BYTES_IN_A_CALL = 2**22
"""The most bytes of states with images that the critic values at once. Their convolutions take much more room."""
EXTRA_STATES_PER_ENV = 4
"""The room beside each environment's steps in a rollout: for its last state, and those of episodes that were cut."""


@dataclass(frozen=True)
class Shapes:
    """The fixed sizes of one run's compiled functions."""

    samples: int
    """The most samples that an update learns from, those of reused rollouts included."""
    sequence_length: int
    """How many consecutive steps stay together in a minibatch. It is 1 unless the networks are recurrent."""
    minibatch_size: int
    """The samples in a minibatch: a whole number of sequences."""
    epochs_at_once: int
    """How many epochs one XLA call runs: all of an update's, or 1."""
    minibatches_at_once: int
    """The most minibatches that those epochs can have."""
    states_at_once: int
    """How many states one call of the critic values."""

    @classmethod
    def of(cls, config: Config, states: StateLayout) -> "Shapes":
        """The sizes for a run with these params and this kind of state."""
        sequence_length = config.steps_in_a_row
        rollout_size = _rounded_up(config.rollout_length, sequence_length) * config.num_envs
        minibatch_size = min(_rounded_up(config.minibatch_size, sequence_length), rollout_size)
        # The epochs share out the newest rollout and the reused ones, but each takes at least one rollout's worth.
        rollouts_per_epoch = math.ceil((1 + config.reuse_rollouts) / config.num_train_epochs)
        minibatches_per_epoch = math.ceil(rollouts_per_epoch * rollout_size / minibatch_size)
        epochs_at_once = _epochs_at_once(config)
        return cls(
            samples=config.pooled_steps,
            sequence_length=sequence_length,
            minibatch_size=minibatch_size,
            epochs_at_once=epochs_at_once,
            minibatches_at_once=epochs_at_once * minibatches_per_epoch,
            states_at_once=_states_at_once(config, states),
        )

    def cut_into_minibatches(self, order: Array) -> Array:
        """[N] indices of samples, as [minibatches, minibatch_size]. `NO_SAMPLE` fills the last row."""
        missing = -len(order) % self.minibatch_size
        filled = np.concatenate([order, np.full(missing, NO_SAMPLE)])
        return filled.reshape(-1, self.minibatch_size)


def _rounded_up(number: int, multiple: int) -> int:
    return math.ceil(number / multiple) * multiple


def _epochs_at_once(config: Config) -> int:
    """All epochs where that is possible, because each call into XLA has a fixed cost. Otherwise 1."""
    has_work_between_epochs = config.recompute_advantages or config.target_kl
    is_long = config.num_train_epochs * config.iteration_steps > MOST_SAMPLES_IN_A_CALL
    if has_work_between_epochs or is_long:
        return 1
    return config.num_train_epochs


def _states_at_once(config: Config, states: StateLayout) -> int:
    """The size that shares an update's states equally among as few calls of the critic as the limits allow."""
    extra_states = EXTRA_STATES_PER_ENV * config.pooled_steps // config.rollout_length
    all_states = config.pooled_steps + extra_states
    most_bytes = MOST_IMAGE_BYTES_IN_A_CALL if states.images else PIECE_BYTES
    states_that_fit = max(most_bytes // states.dtype.itemsize, 1)
    calls = math.ceil(all_states / min(states_that_fit, MOST_STATES_IN_A_CALL))
    return math.ceil(all_states / calls)

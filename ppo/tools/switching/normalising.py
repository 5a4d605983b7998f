"""Read a `VecNormalize`'s running statistics as ours.

That is Stable-Baselines3's wrapper. Its `obs_rms` holds the observations' running mean and variance, or a dict of those
by key for a Dict observation. A leaf is one space within a Dict, and its columns are its place in the flat input.
"""

from typing import Any, NamedTuple, TypedDict

import numpy as np
from gymnasium.spaces import Box

from ppo.base import Array, InputError
from ppo.policy.layers import OBSERVATION_LIMIT
from ppo.spaces import Keys, Spaces
from ppo.tools.switching.supported import unsupported

MAX_CLIP = 1000
"""The largest `clip_obs` that is carried over."""

FROZEN_COUNT = 10**15
"""A count of samples so large that further training does not move the statistics."""

OUR_EPSILON = 1e-8
"""What ppo adds to an observation's variance before it takes the root."""


class Moments(TypedDict):
    """Running statistics, as a checkpoint stores them."""

    count: int
    mean: Array
    variance: Array


class InputScaling(NamedTuple):
    """What makes our networks' first layer see what theirs saw."""

    moments: Moments | None
    """The observations' statistics, each [inputs]. None if the model does not normalise observations."""
    gain: Array
    """[inputs] factors for the first layer's weights."""


def input_scaling(normaliser: Any, spaces: Spaces, frames: int) -> InputScaling:
    """Carry over how a `VecNormalize`, or None, normalises and clips a stack of this many observations.

    It clips at `clip_obs` deviations, and ppo always at 10. So we make the deviation `clip_obs / 10` times as wide,
    which puts the clip in the same place, and multiply the first layer's weights by that ratio to undo the rest.
    """
    inputs = frames * spaces.observations.size
    gain = np.ones(inputs)
    if not (normaliser and normaliser.norm_obs):
        return InputScaling(moments=None, gain=gain)
    if not 0 < normaliser.clip_obs <= MAX_CLIP:
        raise unsupported(f"clip_obs={normaliser.clip_obs:g}, above {MAX_CLIP:,}")
    ratio = normaliser.clip_obs / OBSERVATION_LIMIT

    ours = Moments(count=1, mean=np.zeros(inputs), variance=np.ones(inputs))
    for keys, leaf, leaf_columns in spaces.observations.leaves:
        if not isinstance(leaf, Box):  # They normalise only Boxes.
            continue
        theirs = _moments_of_part(normaliser, keys)
        # Only a single flat Box can be stacked, and its statistics then cover the whole stack.
        columns = slice(None) if frames > 1 else leaf_columns
        if theirs["mean"].size != ours["mean"][columns].size:
            raise InputError("vec_normalize is for observations of another size. Pass the model's own.")
        ours["mean"][columns] = theirs["mean"].ravel()
        ours["variance"][columns] = theirs["variance"].ravel() * ratio**2 - OUR_EPSILON
        # More training would bring a widened deviation back to the true one, so that kind is frozen.
        ours["count"] = theirs["count"] if ratio == 1 else FROZEN_COUNT
        gain[columns] = ratio
    return InputScaling(moments=ours, gain=gain)


def read_moments(running: Any, epsilon: float) -> Moments:
    """The contents of a `RunningMeanStd`, with the `epsilon` that its `VecNormalize` adds to the variance."""
    return Moments(
        count=max(round(running.count), 1),
        mean=np.array(running.mean, float),
        variance=np.array(running.var + epsilon, float),
    )


def _moments_of_part(normaliser: Any, keys: Keys) -> Moments:
    """A `VecNormalize`'s statistics for the Box that the `keys` lead to. With no keys, that is the observation."""
    is_by_key = isinstance(normaliser.obs_rms, dict)
    if not keys:
        if is_by_key:
            raise unsupported("that VecNormalize")
        return read_moments(normaliser.obs_rms, normaliser.epsilon)
    if not is_by_key or keys[0] not in normaliser.obs_rms:
        raise unsupported(f"norm_obs_keys that leave out the Box {keys[0]}")
    return read_moments(normaliser.obs_rms[keys[0]], normaliser.epsilon)

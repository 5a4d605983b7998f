"""Keep each action for several steps, so that exploring has an effect on a task whose steps are short."""

import numpy as np

from ppo.base import Array
from ppo.memory import Rollout


def held_samples(fresh_samples: Array, rollout: Rollout, t: int) -> Array:
    """The [B, width] samples for step `t`: the fresh ones at the start of a block of `rollout.hold` steps.

    Later in a block, each row repeats its last sample. A row that has just begun an episode takes a fresh one.
    """
    if t % rollout.hold == 0:
        return fresh_samples
    goes_on = rollout.is_real[t - 1] & ~rollout.dones[t - 1]
    return np.where(goes_on[:, None], rollout.actions[t - 1], fresh_samples)

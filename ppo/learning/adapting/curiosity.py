"""Where there is no reward to follow, prefer actions that lead to unusual observations.

An observation is unusual if it is far from the running mean. For a mechanism that mostly means more energy, so a
pendulum learns to swing higher before it has ever been paid. Only the actor's advantages change. The rewards, the
scores and the critic's values stay the task's own.
"""

import numpy as np

from ppo.advantages import vtrace
from ppo.base import Array
from ppo.memory import Rollout
from ppo.policy.layers import OBSERVATION_LIMIT
from ppo.spaces import numbers_of

TRACE = 0.9
"""How much a gain in novelty counts for the choice before, compared with its own."""
LAST_PROGRESS = 0.7
"""The share of the run by which curiosity has faded out."""
NEGLIGIBLE_WEIGHT = 0.01
"""Below this weight, curiosity is not worth computing."""


def curiosity_weight(rarity: float, progress: float) -> float:
    """The size of curiosity's advantages beside the task's, where `rarity` is the share of steps without a reward."""
    weight = rarity * (1 - progress / LAST_PROGRESS)
    return weight if weight > NEGLIGIBLE_WEIGHT else 0.0


def novelty(numbers: Array, mean: Array, inverse_stds: Array) -> Array:
    """log(1 + the mean square of the standardised numbers), from [..., size] to [...]."""
    standardised = np.clip((numbers - mean) * inverse_stds, -OBSERVATION_LIMIT, OBSERVATION_LIMIT)
    counted = max(np.count_nonzero(inverse_stds), 1)
    return np.log1p(np.sum(np.square(standardised), axis=-1) / counted)


def novelty_gains(rollout: Rollout, ratios: Array, mean: Array, inverse_stds: Array) -> Array:
    """[T, B]: how much the novelty rises from each step on, within its episode. `ratios` are V-trace's."""
    before = novelty(numbers_of(rollout.states), mean, inverse_stds)
    last = novelty(numbers_of(rollout.last_states), mean, inverse_stds)
    after = np.where(rollout.dones, before, np.concatenate([before[1:], last[None]]))
    estimates = vtrace(
        rewards=np.zeros_like(before),
        values=before,
        next_values=after,
        terminated=np.zeros_like(rollout.dones),
        dones=rollout.dones,
        gamma=1.0,
        lambda_=TRACE,
        ratios=ratios,
    )
    return estimates.advantages

"""The exploration noise shrinks for as long as it costs more than a small share of what is at stake in a step.

With advantages A of deviation 1 and unit noise e, the mean of A (e² - 1) is the policy gradient of a Gaussian's log
standard deviation. It does not depend on the unit of the reward or of the action, so the noise can fall to a thousandth
of the action's range where the task is that fine, and stays wide where noise does no harm.
"""

import numpy as np

from ppo.base import Array

RATE = 0.5
"""How far the log standard deviation moves in an update, for each unit of its gradient."""
STEEPEST_GRADIENT = 0.3
"""A limit for the gradient, since one rare reward can make it huge."""
TOLERATED_COST = 0.12
"""The cost at which the noise stops shrinking, shared among an action's numbers. It falls to 0 by the run's end."""
TOLERATED_WHILE_SEARCHING = 0.1
"""What is added to the tolerated cost while no reward is found."""
MOST_CLARITY = 5.0
"""The most that the tolerated cost is multiplied by, where rewards vary more than advantages do."""
LOWERING_WHEN_QUICK = 0.65
"""How much lower the ceiling is for each octave of quickness. On such a task one step's noise has a large effect."""
LOWERING_AT_END = 1.1
"""How much lower the ceiling is by the end of a run that has rewards to follow. A policy that has only met wide noise
may rely on it, and the saved one plays without."""
FINEST_LOG_STD = -9.0
"""About 1e-4 of half the action's range. Much below that, float32 would round the noise."""


def lowering(quickness: float, progress: float, rewarded_share: float) -> float:
    """How far the noise's ceiling lies under `LOG_STD`, where this share of the steps has a reward to follow."""
    return max(LOWERING_WHEN_QUICK * quickness, LOWERING_AT_END * progress * rewarded_share)


def tolerated_cost(progress: float, rarity: float, clarity: float, size: int) -> float:
    """What the noise of each of an action's `size` numbers may cost, in deviations of the advantages.

    `progress` is the share of the run that is done, and `rarity` the share of steps without a reward to follow.
    `clarity` is the spread of the rewards over that of the advantages. Where it is above 1, the advantages are little
    but the noise's own effect, and the cost is measured against the rewards instead.
    """
    cost = (TOLERATED_COST / size + TOLERATED_WHILE_SEARCHING * rarity) * (1 - progress)
    return cost * float(np.clip(clarity, 1, MOST_CLARITY))


def log_std_change(advantages: Array, unit_noise: Array, tolerated: float) -> Array:
    """[size] to add to the log standard deviations, from [N] standardised advantages and their [N, size] noise."""
    gradient = np.mean(advantages[:, None] * (np.square(unit_noise) - 1), axis=0)
    return RATE * np.clip(gradient + tolerated, -STEEPEST_GRADIENT, STEEPEST_GRADIENT)

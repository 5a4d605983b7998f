"""The critic learns in units of the returns' spread. These change its last layer by hand, between gradient steps."""

import numpy as np

from ppo.base.backend import read, write
from ppo.memory import Rollout
from ppo.networks import Critic

LONGEST_HORIZON = 1000
"""In steps. With no discount and no endings, the value of a constant reward would be infinite."""


def is_untrained(critic: Critic) -> bool:
    return not read(critic.stack[-1].bias).any()


def rescale(critic: Critic, scale: float) -> None:
    """Change the unit and keep every value, as PopArt does: van Hasselt et al. 2016, arXiv 1602.07714."""
    factor, last = float(read(critic.scale)) / scale, critic.stack[-1]
    for variable in (last.kernel, last.bias):
        write(variable, read(variable) * factor)
    write(critic.scale, scale)


def centre(critic: Critic, rollout: Rollout, gamma: float) -> None:
    """Add the constant to all values that makes the rollout's mean TD error 0.

    From values near 0, a reward that ends an episode would look better than any stream of small ones, and the actor
    could settle on it before the critic had caught up.
    """
    carry = gamma * ~rollout.terminated
    errors = rollout.rewards + np.where(rollout.terminated, 0, gamma * rollout.next_values) - rollout.values
    shift = errors[rollout.is_real].mean() / max(1 - carry[rollout.is_real].mean(), 1 / LONGEST_HORIZON)
    bias = critic.stack[-1].bias
    write(bias, read(bias) + shift / read(critic.scale))

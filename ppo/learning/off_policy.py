"""The correction for steps that another policy took than the one that is about to be updated.

That happens with reused rollouts, with workers that lag, and in the first rollout, which is played before there are
statistics of the observations. The correction has two halves. V-trace weighs the advantages and returns by the ratio of
the present policy to the one that acted. The clipped loss then measures its own ratio from the present policy.
"""

from typing import NamedTuple

import numpy as np

from ppo.advantages import LEAST_MEAN_WEIGHT
from ppo.base import Array
from ppo.memory import Rollout
from ppo.policy import Policy

LARGEST_LOG_RATIO = 50
"""The ceiling of a ratio's logarithm, so that the ratio is finite in float32. V-trace cuts it far lower."""


class WeightedSteps(NamedTuple):
    """The steps that an update learns from, and their importance ratios."""

    rollout: Rollout
    """Its `log_probs` are the present policy's, so the clipped loss starts from a ratio of 1."""
    ratios: Array
    """[T, B]: each action's probability under the present policy, over that under the policy that acted."""


def on_policy(rollout: Rollout) -> WeightedSteps:
    """The steps of a rollout that the present policy played itself: every ratio is 1."""
    return WeightedSteps(rollout, ratios=np.ones_like(rollout.log_probs))


def corrected(rollout: Rollout, present_policy: Policy) -> WeightedSteps:
    """The steps of a rollout that other policies played.

    The rollout is changed: its `log_probs`, and a recurrent actor's memory in its states, become `present_policy`'s.
    """
    behaviour_log_probs = rollout.log_probs
    outputs = present_policy.rollout_outputs(rollout.states)
    rollout.log_probs = present_policy.log_prob(outputs, rollout.actions)
    log_ratios = np.minimum(rollout.log_probs - behaviour_log_probs, LARGEST_LOG_RATIO)
    return WeightedSteps(rollout, ratios=np.exp(log_ratios))


def relevance(ratios: Array) -> Array:
    """[N] weights of mean 1, which turn a mean over these steps into one over the present policy's own actions."""
    weights = np.minimum(ratios, 1.0)
    return weights / max(weights.mean(), LEAST_MEAN_WEIGHT)

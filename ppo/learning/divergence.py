"""Noticing that an update has left a network with NaN or infinity, before that is saved or acted on."""

from collections.abc import Sequence

import numpy as np

from ppo.base import RunError
from ppo.base.backend import keras, read
from ppo.memory import Rollout
from ppo.policy import Policy


def check_actor(policy: Policy, rollout: Rollout) -> None:
    """Raise `RunError` unless the policy's noise, and its log-probabilities of the last actions, are finite."""
    outputs = policy.outputs(rollout.states[-1])
    log_probs = policy.log_prob(outputs, rollout.actions[-1])
    deviations = np.exp(policy.log_std)
    if not (np.isfinite(log_probs).all() and np.isfinite(deviations).all()):
        raise _diverged("actor", cause="ACTOR_LR is too high. Lower it, and set MAX_GRAD_NORM and TARGET_KL")


def check_critic(variables: Sequence[keras.Variable]) -> None:
    """Raise `RunError` unless all of the critic's trained `variables` are finite."""
    for variable in variables:
        if not np.isfinite(read(variable)).all():
            raise _diverged("critic", cause="CRITIC_LR is too high, or the rewards are huge and SCALE_REWARDS is off")


def _diverged(network: str, cause: str) -> RunError:
    return RunError(
        f"the update diverged, leaving the {network} with NaN or infinity, and was not applied. Most likely {cause}."
    )

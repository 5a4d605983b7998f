"""The training params that `Reach-v0` brings."""

from collections.abc import Mapping
from typing import Any

from ppo.robots.reach.settings import ReachSettings
from ppo.robots.reach.terms import TERMS
from ppo.robots.task.recipe import Params, shared_params


def reach_params(kwargs: Mapping[str, Any]) -> Params:
    """The params for an arm with these `ENV_KWARGS`. The user's own go over them."""
    settings = ReachSettings.read(kwargs)
    return shared_params(settings, TERMS) | {
        "TOTAL_STEPS": 1_500_000,
        "GAMMA": 0.95,  # It looks about 20 steps ahead, which is most of the way to a target.
        "LOG_STD": [-0.7, -2.0],
        "NUM_ENVS": 256,
        "NUM_TRAIN_EPOCHS": 4,
        "MINIBATCH_SIZE": 512,
        "ACTOR_LR": [5e-4, 0],
    }

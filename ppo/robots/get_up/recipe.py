"""The training params that `GetUp-v0` brings."""

from ppo.robots.get_up.task import GetUp
from ppo.robots.task.recipe import Params, discount_at_rate, shared_params

TRAINING_SECONDS = 4.0
"""Training's episodes are this short, since a robot that stands has nothing more to learn."""


def get_up_params(get_up: GetUp) -> Params:
    """The params for this robot. The user's own go over them."""
    return shared_params(get_up) | {
        "TOTAL_STEPS": 3_000_000,
        "TRAIN_TIME_LIMIT": round(TRAINING_SECONDS / get_up.dt),
        "GAMMA": discount_at_rate(0.99, get_up),  # It looks as far ahead as a roll from the back takes.
        "LOG_STD": [-0.8, -2.2],
        "NOISE_BETA": 0.5,  # White noise would hardly move the targets, which follow slowly.
        "MINIBATCH_SIZE": 768,
        "ACTOR_LR": [7e-4, 0],
    }

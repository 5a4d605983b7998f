"""The training params that `Lift-v0` brings."""

from ppo.robots.lift.task import Lift
from ppo.robots.task.recipe import Params, discount_at_rate, shared_params

TRAINING_SECONDS = 6.0
"""Training's episodes are this short, since an arm that holds its object at the target has nothing more to learn."""


def lift_params(lift: Lift) -> Params:
    """The params for this robot. The user's own go over them."""
    return shared_params(lift) | {
        "TOTAL_STEPS": 1_000_000,
        "TRAIN_TIME_LIMIT": round(TRAINING_SECONDS / lift.dt),
        "GAMMA": discount_at_rate(0.98, lift),  # It looks two seconds ahead, from over the object to the target.
        "LOG_STD": [-1.1, -2.3],  # Stronger noise would keep the guide from ever taking hold.
        "ACTOR_LR": [3e-4, 0],
    }

"""The training params that `Reach-v0` brings."""

from ppo.robots.reach.task import Reach
from ppo.robots.task.recipe import Params, discount_at_rate, shared_params


def reach_params(reach: Reach) -> Params:
    """The params for this robot. The user's own go over them."""
    return shared_params(reach) | {
        "TOTAL_STEPS": 1_500_000,
        "GAMMA": discount_at_rate(0.96, reach),  # It looks a second ahead, which is most of the way to a target.
        "LOG_STD": [-0.7, -2.0],
    }

"""The training params that `Walk-v0` brings."""

from ppo.robots.task.recipe import Params, discount_at_rate, shared_params
from ppo.robots.walk.task import Walk

EASIER_SHARES = (0.25, 0.5, 0.75)
"""The shares of the roughness that training goes through, before the whole of it."""
SUCCESS_TO_ADVANCE = 0.6
"""The share of episodes that must succeed before the ground gets rougher."""
TERRAIN_STEPS = 10_000_000
"""The further steps that terrain takes."""


def walk_params(walk: Walk) -> Params:
    """The params for this robot. The user's own go over them."""
    settings = walk.settings
    params = shared_params(walk) | {
        "TOTAL_STEPS": _total_steps(walk),
        "GAMMA": discount_at_rate(0.98, walk),  # It looks a second ahead, which is two or three strides.
        "LOG_STD": [-1.1, -2.4],
        "MINIBATCH_SIZE": 768,
    }
    if walk.stance.wheels:
        params |= {
            "GAMMA": discount_at_rate(0.985, walk),
            "LOG_STD": [-1.4, -2.6],
            "FRAME_STACK": 3 if walk.balancer else 1,
        }
    elif walk.is_all_terrain:
        params |= {
            "GAMMA": discount_at_rate(0.985, walk),
            "LOG_STD": [-1.3, -2.4],
            "ACTOR_HU": [256, 128],
            "ACTOR_LR": [3e-4, 0],
        }
    elif _is_sure_footed(walk):
        params |= {"LOG_STD": [-0.7, -2.2], "NUM_TRAIN_EPOCHS": 8}
    if settings.roughness:
        easier = [round(settings.roughness * share, 6) for share in EASIER_SHARES]
        params["CURRICULUM"] = {"roughness": {"levels": [*easier, settings.roughness], "success": SUCCESS_TO_ADVANCE}}
    return params


def _is_sure_footed(walk: Walk) -> bool:
    """Whether it has four legs and a level floor. It then bears more noise, and learns more from each step."""
    is_level = not (walk.is_all_terrain or walk.land or walk.settings.roughness)
    return is_level and len(walk.foot_names) == 4


def _total_steps(walk: Walk) -> int:
    """A run's steps. Two legs have to learn to balance, and six always have three on the ground."""
    legs = len(walk.foot_names)
    if walk.stance.wheels:
        on_a_floor = 2_500_000 if walk.balancer else 1_500_000
    elif _is_sure_footed(walk):
        on_a_floor = 1_800_000
    elif legs == 2:
        on_a_floor = 7_000_000
    else:
        on_a_floor = 2_000_000 if legs >= 6 else 3_000_000
    return on_a_floor + (TERRAIN_STEPS if walk.land else 0)

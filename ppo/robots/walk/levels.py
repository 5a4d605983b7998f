"""How each robot moves between a terrain's levels in training: up when it succeeds, and down when it does not."""

import numpy as np

from ppo.base import Array
from ppo.robots.scenes.landscapes import EASIER_LEVELS, LEVELS

GOOD_ERROR = 0.35
BAD_ERROR = 0.6
"""A robot goes up if it missed under that share of the way that it was asked to go, and down if over this one."""
LEAST_WAY = 3
"""An episode that asked for fewer hips' heights than this never left its landing, and shows nothing."""


def level_changes(*, has_fallen: Array, asked: Array, missed: Array) -> Array:
    """1, 0 or -1 for each episode, from the ways that it was `asked` to go and `missed`, in hips' heights."""
    has_tried = asked > LEAST_WAY
    goes_down = has_fallen | (has_tried & (missed > BAD_ERROR * asked))
    goes_up = has_tried & (missed < GOOD_ERROR * asked)
    return np.where(goes_down, -1, goes_up.astype(int))


def next_levels(levels: Array, rng: np.random.Generator) -> Array:
    """These levels, made playable. A robot that has passed the last goes to any, so that none is forgotten."""
    return np.where(levels < LEVELS, np.maximum(levels, 0), rng.integers(LEVELS, size=len(levels)))


def hardest_levels(count: int, rng: np.random.Generator) -> Array:
    """Levels whose steps have the whole height. Outside training, every episode is on one."""
    return rng.integers(EASIER_LEVELS, LEVELS, size=count)

"""Commands, and the random ones of training. A command is a speed forwards and to the left, and a turning rate."""

import numpy as np

from ppo.base import Array

TURN = 2
"""The place of the turning rate in a command."""
STILL = 0.05
"""A command with no part above this means to stand."""

CHANCE_TO_STAND = 0.1
CHANCE_OF_A_ZERO = 0.15
"""The chances that a command is all 0, and that one part of it is, as when a person steers."""
CHANCE_TO_GO_STRAIGHT = 0.5
"""On terrain so many commands are to go straight ahead. A robot that circled would seldom climb."""
SLOWEST_STRAIGHT = 0.3
"""The least share of the top speed in one of those."""


def random_commands(top: Array, count: int, rng: np.random.Generator, *, is_on_terrain: bool) -> Array:
    """New commands up to the [3] `top` either way, [count, 3]. Some are to stand, and some leave a part out."""
    commands = top * rng.uniform(-1, 1, (count, 3))
    commands *= rng.random((count, 3)) > CHANCE_OF_A_ZERO
    commands *= rng.random((count, 1)) > CHANCE_TO_STAND
    if is_on_terrain:
        straight = top * (1, 0, 0) * rng.uniform(SLOWEST_STRAIGHT, 1, (count, 1))
        commands = np.where(rng.random((count, 1)) < CHANCE_TO_GO_STRAIGHT, straight, commands)
    return commands

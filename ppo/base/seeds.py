"""Every random draw of a run, as a function of its seed and of counters.

No generator outlives its use, so the counters are all the random state that a checkpoint needs,
and a draw does not depend on which process makes it.
"""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """What random numbers are drawn for. Each purpose has a sequence of its own, so no purpose disturbs another.

    A seed's results depend on these numbers, so they never change.
    """

    WEIGHTS = 0
    EPISODES = 1
    MINIBATCHES = 3
    EVALUATION = 4
    GLOBALS = 5
    PRETRAINING = 6
    NOISE = 7


def generator(seed: int, stream: Stream, *counters: int) -> np.random.Generator:
    """A new generator for one purpose and one occasion, such as an iteration. Equal arguments give equal draws."""
    sequence = np.random.SeedSequence(seed, spawn_key=(stream, *counters))
    return np.random.default_rng(sequence)


def derive(seed: int, stream: Stream, *counters: int) -> int:
    """A seed for another library, for one purpose and one occasion. It has 31 bits, which old simulators accept."""
    sequence = np.random.SeedSequence(seed, spawn_key=(stream, *counters))
    [seed_of_32_bits] = sequence.generate_state(1)
    return int(seed_of_32_bits) >> 1

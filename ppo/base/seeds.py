"""Every random draw of a run, as a function of its seed and of counters.

No generator outlives its use, so the counters are all the random state that a checkpoint needs,
and a draw does not depend on which process makes it.
"""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    WEIGHTS = 0
    EPISODES = 1
    MINIBATCHES = 3
    EVALUATION = 4
    GLOBALS = 5
    PRETRAINING = 6
    NOISE = 7


def generator(seed: int, stream: Stream, *counters: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *counters)))


def derive(seed: int, stream: Stream, *counters: int) -> int:
    """A seed for another library. It has 31 bits, which even old simulators accept."""
    sequence = np.random.SeedSequence(seed, spawn_key=(stream, *counters))
    return int(sequence.generate_state(1)[0]) >> 1

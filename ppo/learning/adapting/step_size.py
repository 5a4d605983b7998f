"""Slow the actor's learning where it would move the policy too far.

The same change of the weights is ten times as large a move for a policy whose noise is a tenth as wide.
"""

import numpy as np

LARGEST_KL = 0.03
"""The `approx_kl` that updates are kept under at the start of a run. It falls to 0 by the end."""
GENTLENESS = 0.25
"""The power of the divergence's excess by which the rate is corrected. At 0.5 one update would correct all of it."""
FASTEST_FALL = 0.5
FASTEST_RISE = 1.2
"""The least and the most that one update multiplies the factor by."""
LEAST_FACTOR = 1e-4
FIRST_FACTOR_WHEN_TRAINED = 0.02
"""The factor that weights from another run start with. Their noise may be very fine already."""
INPUT_POWER = 0.4
"""The power of the factor that slows the first kernel."""


def next_factor(factor: float, approx_kl: float, progress: float) -> float:
    """The share of `ACTOR_LR` for the next update, after one with this `factor` and `approx_kl`. It is at most 1."""
    allowed_kl = LARGEST_KL * (1 - progress)
    correction = (allowed_kl / approx_kl) ** GENTLENESS if approx_kl > 0 else FASTEST_RISE
    corrected = factor * np.clip(correction, FASTEST_FALL, FASTEST_RISE)
    return float(np.clip(corrected, LEAST_FACTOR, 1))


def input_boost(factor: float) -> float:
    """How many times faster than its other weights the first kernel learns, in an actor that is slowed by `factor`.

    Its inputs have mean 0, so its steps change how the action depends on the observation. Those of the other weights
    mostly shift all actions alike, and would use up the allowed divergence on that.
    """
    return factor ** (INPUT_POWER - 1)

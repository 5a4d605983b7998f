"""The filter that a task may take its targets or its commands through."""

import numpy as np


def share_in_a_step(dt: float, time_constant: float) -> float:
    """How far a first-order filter follows its input in `dt` seconds."""
    return float(1 - np.exp(-dt / time_constant)) if time_constant else 1.0

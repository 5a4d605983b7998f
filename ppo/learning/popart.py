"""PopArt, as pure functions: van Hasselt et al. 2016, arXiv 1602.07714.

The critic's value is `scale * (features @ kernel + bias)`. The scale follows the spread of the returns, so the layer's
targets stay near unit size. When the scale moves, the layer moves the other way, so that no value changes.
"""

import math
from typing import NamedTuple

import numpy as np

from ppo.base import Array

SHARE_OF_MEAN = 0.1
"""The least scale of the returns, as a share of their mean. If they hardly vary, the targets would else be huge."""
SMALLEST_SCALE = 1e-30
"""The floor of the scale. The loss divides by it in float32, where a number below 1e-38 is 0."""
LARGEST_SCALE = 1e30
"""The ceiling of the scale. It leaves the same room in float32, where a number above 3e38 is infinite."""
LARGEST_WEIGHT = 100.0
"""The most that a change of scale may make of a weight in the last layer. They start below 1, and Adam moves them by
about 0.001 a step, so the critic could never undo more."""


class LastLayer(NamedTuple):
    """The weights of the critic's last layer."""

    kernel: Array
    """[features, 1]"""
    bias: Array
    """[1]"""


def scale_of(mean: float, variance: float) -> float:
    """The scale for returns with these moments: their standard deviation, within bounds. It is 1 if all are 0."""
    spread = max(math.sqrt(variance), SHARE_OF_MEAN * abs(mean))
    if spread == 0:
        return 1.0
    return float(np.clip(spread, SMALLEST_SCALE, LARGEST_SCALE))


def can_rescale(layer: LastLayer, old_scale: float, new_scale: float) -> bool:
    """Whether `rescaled` would leave weights that the critic can go on learning from."""
    growth = old_scale / new_scale
    largest_weight = growth * float(np.abs(layer.kernel).max())
    return growth <= 1 or largest_weight <= LARGEST_WEIGHT


def rescaled(layer: LastLayer, old_scale: float, new_scale: float) -> LastLayer:
    """The layer that gives the same values under `new_scale` as this one does under `old_scale`."""
    growth = old_scale / new_scale
    return LastLayer(kernel=layer.kernel * growth, bias=layer.bias * growth)


def shifted(layer: LastLayer, shift: float, scale: float) -> LastLayer:
    """The layer under which every value is greater by `shift`, in the reward's own unit."""
    return LastLayer(kernel=layer.kernel, bias=layer.bias.astype(np.float64) + shift / scale)


def zeroed(layer: LastLayer) -> LastLayer:
    """A layer of the same shape, under which every value is 0."""
    return LastLayer(kernel=np.zeros_like(layer.kernel), bias=np.zeros_like(layer.bias))

"""The scan: the ground's height at some points around a robot, which move and turn with it but do not tilt."""

import numpy as np

from ppo.base import Array
from ppo.robots.anatomy.stance import Stance
from ppo.robots.geometry.vectors import X, Y

ROWS = 20
# How far the scan reaches beyond the feet, in hips' heights.
AHEAD = 0.9
BEHIND = 0.5
UNDERFOOT = 0.3
"""The lie of the land that a robot is on is measured out to so many hips' heights around its feet."""
PLANE_ROWS = 8


def usual_scan_points(stance: Stance) -> Array:
    """Two lines from back to front, through the feet on each side. [points, 2], from the base."""
    low = stance.soles.min(axis=0)
    high = stance.soles.max(axis=0)
    hips = stance.hip_height
    xs = np.linspace(low[X] - BEHIND * hips, high[X] + AHEAD * hips, ROWS)
    ys = (low[Y], high[Y])
    return np.array([(x, y) for x in xs for y in ys]).round(4)


def plane_fitter(stance: Stance) -> tuple[Array, Array]:
    """Some [points, 2] under a robot, and the [points, 3] matrix from the ground's heights there to its plane.

    A plane is its slopes forwards and to the left, and its height under the base.
    """
    margin = UNDERFOOT * stance.hip_height
    low = stance.soles.min(axis=0) - margin
    high = stance.soles.max(axis=0) + margin
    points = np.array([(x, y) for x in np.linspace(low[X], high[X], PLANE_ROWS) for y in (low[Y], high[Y])])
    return points, np.linalg.pinv(np.column_stack([points, np.ones(len(points))])).T


def headings_of(quats: Array) -> Array:
    """The way that each robot faces along the ground, as a complex number of length 1: [robots] from [robots, 4]."""
    w, x, y, z = quats.T
    return np.exp(1j * np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)))


def in_world(points: Array, *, positions: Array, headings: Array) -> Array:
    """Where [points, 2] around each robot are in the world, [robots, points, 2]."""
    turned = headings[:, None] * (points[:, X] + 1j * points[:, Y])
    return np.stack([turned.real, turned.imag], axis=-1) + positions[:, None, :2]

"""The ground: a floor that is flat or rough, and any solids on it.

A floor's `roughness` is the metres from its lowest point to its highest.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.geometry.solids import Solid, place_solid

GROUND = "ground"
"""The name of the floor's geom."""
SOLID = "ppo ground"
"""How the names of the solids' geoms begin."""
HALF_WIDTH = 16.0
"""The metres from the middle of rough ground to its edge. A robot does not get so far in one episode."""
CELLS = 256
"""The cells along each side of rough ground."""
CELL = 2 * HALF_WIDTH / CELLS
"""A cell's side in metres."""
POINTS = CELLS + 1
"""The heights along each side, one at each corner of a cell."""
CELLS_IN_A_HUMMOCK = 4
"""A hummock is half a metre across, which is about a stride."""
HUMMOCK_TO_STONE = 3
"""How many times higher the hummocks are than the stones."""
THICKNESS = 0.5
"""The metres of solid ground under its lowest point, so that no foot falls through."""
GREY = (0.5, 0.5, 0.5, 1)
SOLID_COLOURS = ((0.75, 0.62, 0.45, 1), (0.62, 0.5, 0.36, 1))
"""They alternate, so that each step shows."""

_LEAST_ROUGHNESS = 1e-6
"""MuJoCo's height field must have some height."""
_LAST_PLACE = CELLS - 1e-6
"""The farthest place, in cells, that is still inside the last cell."""


class Ground(NamedTuple):
    """What a robot stands on, or is mounted on."""

    roughness: float = 0.0
    level: float = 0.0
    """The height of flat ground."""
    solids: Sequence[Solid] = ()


@cache
def bumps() -> Array:
    """The heights of rough ground from 0 to 1, [y, x]: smooth hummocks, and stones of one cell. They never vary."""
    rng = np.random.default_rng(0)
    fine = np.arange(POINTS)
    coarse = np.arange(0, POINTS, CELLS_IN_A_HUMMOCK)
    interpolation = np.array([np.interp(fine, coarse, unit) for unit in np.eye(len(coarse))])  # [coarse, fine]

    coarse_heights = rng.random((len(coarse), len(coarse)))
    hummocks = HUMMOCK_TO_STONE * interpolation.T @ coarse_heights @ interpolation
    stones = rng.random((POINTS, POINTS))
    heights = hummocks + stones
    return (heights - heights.min()) / np.ptp(heights)


def level_under(points: Array, roughness: float) -> Array | float:
    """The ground's height under each point: [...] from [..., 2 or 3], or a plain 0 if the ground is flat."""
    if not roughness:
        return 0.0
    in_cells = ((points[..., :2] + HALF_WIDTH) / CELL).clip(0, _LAST_PLACE)
    column, row = np.moveaxis(in_cells.astype(int), -1, 0)
    x_share, y_share = np.moveaxis(in_cells % 1, -1, 0)

    heights = bumps()
    near_edge = heights[row, column] * (1 - x_share) + heights[row, column + 1] * x_share
    far_edge = heights[row + 1, column] * (1 - x_share) + heights[row + 1, column + 1] * x_share
    return roughness * (near_edge * (1 - y_share) + far_edge * y_share)


def add_ground(spec: mujoco.MjSpec, ground: Ground) -> mujoco.MjsGeom:
    """Add the ground, and return its floor. It touches the shapes whose `contype` is 1, with their friction."""
    no_edge = np.array([0, 0, 1.0])
    plane = Solid(no_edge, position=np.array([0, 0, ground.level]), kind=mujoco.mjtGeom.mjGEOM_PLANE)
    floor = _add_solid(spec, GROUND, plane)
    floor.rgba = GREY
    if ground.roughness:
        size = (HALF_WIDTH, HALF_WIDTH, ground.roughness, THICKNESS)
        spec.add_hfield(name="ground", nrow=POINTS, ncol=POINTS, size=size, userdata=bumps().ravel())
        floor.type = mujoco.mjtGeom.mjGEOM_HFIELD
        floor.hfieldname = "ground"

    for number, solid in enumerate(ground.solids):
        geom = _add_solid(spec, f"{SOLID} {number}", solid)
        geom.rgba = SOLID_COLOURS[number % len(SOLID_COLOURS)]
    return floor


def is_ground(geom: mujoco.MjsGeom) -> bool:
    """Whether `add_ground` added this geom."""
    return geom.name == GROUND or geom.name.startswith(SOLID)


def _add_solid(spec: mujoco.MjSpec, name: str, solid: Solid) -> mujoco.MjsGeom:
    geom = spec.worldbody.add_geom(name=name, contype=0, conaffinity=1, priority=0, margin=0, group=0, material="")
    place_solid(spec, geom, solid)
    return geom


def roughness_of(model: mujoco.MjModel) -> float:
    """The roughness of a model's ground, which is 0 only if it was built flat."""
    # The ground is height field 0, and the third of its sizes is its height.
    return model.hfield_size[0, 2] if model.nhfield else 0.0


def set_roughness(model: mujoco.MjModel, metres: float) -> None:
    """Stretch a ground that was built rough to a new roughness."""
    model.hfield_size[0, 2] = max(metres, _LEAST_ROUGHNESS)

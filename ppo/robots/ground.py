"""The floor, flat or rough, with its light and sky."""

from functools import cache
from typing import Any

import mujoco
import numpy as np

from ppo.base import Array

CELLS, HALF_WIDTH = 256, 16.0
CELL = 2 * HALF_WIDTH / CELLS


@cache
def bumps() -> Array:
    """[y, x] heights from 0 to 1: hummocks half a metre across, and stones of one cell."""
    rng, fine, coarse = np.random.default_rng(0), np.arange(CELLS + 1), np.arange(0, CELLS + 1, 4)
    stretch = np.array([np.interp(fine, coarse, row) for row in np.eye(len(coarse))])
    heights = 3 * stretch.T @ rng.random((len(coarse),) * 2) @ stretch + rng.random((CELLS + 1,) * 2)
    return (heights - heights.min()) / np.ptp(heights)


def level_under(points: Array, roughness: float) -> Any:
    """Of the ground, at [..., 2 or 3] points."""
    if not roughness:
        return 0.0
    place = ((points[..., :2] + HALF_WIDTH) / CELL).clip(0, CELLS - 1e-6)
    (column, row), (x, y), heights = np.moveaxis(place.astype(int), -1, 0), np.moveaxis(place % 1, -1, 0), bumps()
    near, far = (heights[at, column] * (1 - x) + heights[at, column + 1] * x for at in (row, row + 1))
    return roughness * (near * (1 - y) + far * y)


def add_ground(spec: Any, roughness: float, is_drawn: bool) -> None:
    """It touches the shapes whose `contype` is 1, with their friction."""
    floor = spec.worldbody.add_geom(name="ground", contype=0, conaffinity=1, priority=0, margin=0, group=0)
    floor.type, floor.size, floor.pos, floor.rgba = (
        mujoco.mjtGeom.mjGEOM_PLANE,
        (0, 0, 1),
        (0, 0, 0),
        (0.5, 0.5, 0.5, 1),
    )
    floor.quat, floor.alt.type = (1, 0, 0, 0), mujoco.mjtOrientation.mjORIENTATION_QUAT  # Not the file's defaults.
    floor.fromto[0] = np.nan
    if roughness:
        size, heights = (HALF_WIDTH, HALF_WIDTH, roughness, 0.5), bumps().ravel()
        spec.add_hfield(name="ground", nrow=CELLS + 1, ncol=CELLS + 1, size=size, userdata=heights)
        floor.type, floor.hfieldname = mujoco.mjtGeom.mjGEOM_HFIELD, "ground"
    if is_drawn:
        kinds, patterns, pixels = mujoco.mjtTexture, mujoco.mjtBuiltin, {"width": 128, "height": 128}
        sky = {"type": kinds.mjTEXTURE_SKYBOX, "builtin": patterns.mjBUILTIN_GRADIENT}
        spec.add_texture(name="ppo sky", rgb1=(0.6, 0.75, 0.9), rgb2=(1, 1, 1), **sky, **pixels)
        tiles = {"type": kinds.mjTEXTURE_2D, "builtin": patterns.mjBUILTIN_CHECKER}
        spec.add_texture(name="ppo tiles", rgb1=(0.8, 0.8, 0.78), rgb2=(0.66, 0.68, 0.7), **tiles, **pixels)
        material = spec.add_material(name="ppo tiles", texuniform=True, texrepeat=(1, 1), reflectance=0)
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB], floor.material = "ppo tiles", material.name
        spec.visual.headlight.ambient = 0.35, 0.35, 0.35
        spec.stat.extent, spec.visual.map.znear, spec.visual.map.zfar = 1.0, 0.02, 60
        sun = spec.worldbody.add_light(dir=(0.4, 0.5, -1), diffuse=(0.4, 0.4, 0.4), castshadow=False)
        sun.type = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL

"""Points that outline a model's collision shapes."""

import itertools
from typing import Any

import mujoco
import numpy as np

from ppo.base import Array

_GEOM = mujoco.mjtGeom
_CUBE = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_RINGS = np.array([[np.cos(angle), np.sin(angle), end] for angle in _ANGLES for end in (-1, 1)])
_BALL = np.array([[*(np.cos(rise) * one[:2]), np.sin(rise)] for one in _RINGS[::2] for rise in _ANGLES])


def skeleton_of(model: Any, geom: int) -> tuple[Array, float]:
    """Points in its link's frame, and a radius. The shape is the hull of balls of that radius around them."""
    kind, size, radius = model.geom_type[geom], model.geom_size[geom], 0.0
    if kind == _GEOM.mjGEOM_SPHERE:
        points, radius = np.zeros((1, 3)), size[0]
    elif kind == _GEOM.mjGEOM_CAPSULE:
        points, radius = np.array([[0, 0, -size[1]], [0, 0, size[1]]]), size[0]
    elif kind == _GEOM.mjGEOM_CYLINDER:
        points = _RINGS * size[[0, 0, 1]]
    elif kind == _GEOM.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    else:
        points = (_BALL if kind == _GEOM.mjGEOM_ELLIPSOID else _CUBE) * size
    mujoco.mju_quat2Mat(turn := np.zeros(9), model.geom_quat[geom])
    return points @ turn.reshape(3, 3).T + model.geom_pos[geom], float(radius)


def corners_of(model: Any, geom: int) -> Array:
    """Of a box around it, in its link's frame."""
    points, radius = skeleton_of(model, geom)
    return np.where(_CUBE > 0, points.max(axis=0) + radius, points.min(axis=0) - radius)


def placed(model: Any, data: Any, geom: int) -> tuple[Array, float]:
    """Its skeleton in the world."""
    (points, radius), link = skeleton_of(model, geom), model.geom_bodyid[geom]
    return points @ data.xmat[link].reshape(3, 3).T + data.xpos[link], radius

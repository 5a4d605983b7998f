"""Points that outline a model's shapes.

A `geom` is a shape's number in the MuJoCo model, and its link is the body that it is fixed to.
"""

import itertools
from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.geometry.rotations import matrix_of

POINTS_ON_A_CIRCLE = 24
"""A polygon of this many corners is within 1% of its circle."""


class Outline(NamedTuple):
    """A shape as the convex hull of equal balls."""

    points: Array
    """The balls' centres, [points, 3]."""
    radius: float
    """The balls' radius, which is 0 unless the shape is a sphere or a capsule."""


def outline_in_link(model: mujoco.MjModel, geom: int) -> Outline:
    """A shape's outline in the frame of its link."""
    points, radius = _own_outline(model, geom)
    rotation = matrix_of(model.geom_quat[geom])
    return Outline(points @ rotation.T + model.geom_pos[geom], radius)


def outline_in_world(model: mujoco.MjModel, data: mujoco.MjData, geom: int) -> Outline:
    """A shape's outline where `data` has put its link."""
    points, radius = outline_in_link(model, geom)
    link = model.geom_bodyid[geom]
    rotation = data.xmat[link].reshape(3, 3)
    return Outline(points @ rotation.T + data.xpos[link], radius)


def box_corners(model: mujoco.MjModel, geom: int) -> Array:
    """The [8, 3] corners of the box around a shape, in the frame of its link."""
    points, radius = outline_in_link(model, geom)
    highest = points.max(axis=0) + radius
    lowest = points.min(axis=0) - radius
    return np.where(_UNIT_CUBE > 0, highest, lowest)


def _own_outline(model: mujoco.MjModel, geom: int) -> Outline:
    """A shape's outline in its own frame."""
    kind = model.geom_type[geom]
    size = model.geom_size[geom]
    if kind == mujoco.mjtGeom.mjGEOM_SPHERE:
        return Outline(np.zeros((1, 3)), radius=float(size[0]))
    if kind == mujoco.mjtGeom.mjGEOM_CAPSULE:
        half_length = size[1]
        ends = np.array([[0, 0, -half_length], [0, 0, half_length]])
        return Outline(ends, radius=float(size[0]))
    if kind == mujoco.mjtGeom.mjGEOM_CYLINDER:
        radius, half_length = size[:2]
        return Outline(_UNIT_CYLINDER * [radius, radius, half_length], radius=0.0)
    if kind == mujoco.mjtGeom.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        first = model.mesh_vertadr[mesh]
        return Outline(model.mesh_vert[first : first + model.mesh_vertnum[mesh]], radius=0.0)
    if kind == mujoco.mjtGeom.mjGEOM_ELLIPSOID:
        return Outline(_UNIT_SPHERE * size, radius=0.0)
    return Outline(_UNIT_CUBE * size, radius=0.0)  # A box, whose `size` is half of each side.


def _unit_cylinder() -> Array:
    """Points on the two rims of a cylinder of radius 1, from z = -1 to 1."""
    points = []
    for angle, z in itertools.product(_ANGLES, (-1, 1)):
        points.append([np.cos(angle), np.sin(angle), z])
    return np.array(points)


def _unit_sphere() -> Array:
    """Points on a sphere of radius 1."""
    points = []
    for longitude, latitude in itertools.product(_ANGLES, _ANGLES):
        from_axis = np.cos(latitude)
        points.append([from_axis * np.cos(longitude), from_axis * np.sin(longitude), np.sin(latitude)])
    return np.array(points)


_ANGLES = np.linspace(0, 2 * np.pi, POINTS_ON_A_CIRCLE, endpoint=False)
_UNIT_CUBE = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_UNIT_CYLINDER = _unit_cylinder()
_UNIT_SPHERE = _unit_sphere()

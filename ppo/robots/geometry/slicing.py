"""Cut shapes into slices. A shape is given by its edges, [edges, 2, 3], in a frame whose z runs across the slices."""

import itertools

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.geometry.shapes import outline_in_world
from ppo.robots.geometry.vectors import Z

_SIX_WAYS = np.vstack([np.eye(3), -np.eye(3)])


def edges_in_world(model: mujoco.MjModel, data: mujoco.MjData, geom: int) -> Array:
    """A mesh's own edges, dents and all, or the lines between all the corners of any other shape."""
    points, radius = outline_in_world(model, data, geom)
    if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
        mesh = model.mesh(int(model.geom_dataid[geom]))
        faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
        ends = np.vstack([faces[:, [0, 1]], faces[:, [1, 2]], faces[:, [2, 0]]])
        return points.take(ends[ends[:, 0] < ends[:, 1]], axis=0)  # A solid has each edge twice, once each way.
    if radius:
        ways = _SIX_WAYS @ data.geom_xmat[geom].reshape(3, 3).T
        points = (points[:, None] + radius * ways).reshape(-1, 3)
    return points[np.array(list(itertools.combinations(range(len(points)), 2)))]


def box_around_slice(edges: Array, low: float, high: float) -> Array | None:
    """The lowest and the highest corner of what lies between two heights, [2, 3], or None if nothing does."""
    ends = edges.reshape(-1, 3)
    inside = [ends[(ends[:, Z] >= low) & (ends[:, Z] <= high)]]
    for height in (low, high):
        crossing = edges[(edges[:, 0, Z] < height) != (edges[:, 1, Z] < height)]
        start, end = crossing[:, 0], crossing[:, 1]
        shares = (height - start[:, Z]) / (end[:, Z] - start[:, Z])
        inside.append(start + shares[:, None] * (end - start))
    points = np.vstack(inside)
    return np.array([points.min(axis=0), points.max(axis=0)]) if len(points) else None

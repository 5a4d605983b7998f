"""A shape apart from any model, as it is taken from one file and put into another's world."""

from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.geometry.rotations import NO_ROTATION


class Solid(NamedTuple):
    """One of MuJoCo's geoms, with its place."""

    size: Array
    """As MuJoCo has it: half of each side of a box, and a height field's four numbers."""
    position: Array
    orientation: Array = np.array(NO_ROTATION, float)
    kind: mujoco.mjtGeom = mujoco.mjtGeom.mjGEOM_BOX
    points: Array | None = None
    """A mesh's [corners, 3] in its own frame, or a height field's [rows, columns] from 0 to 1."""


def solid_of(model: mujoco.MjModel, data: mujoco.MjData, geom: int) -> Solid:
    """One of a model's geoms, where `data` has put it."""
    orientation = np.zeros(4)
    mujoco.mju_mat2Quat(orientation, data.geom_xmat[geom])
    kind = mujoco.mjtGeom(model.geom_type[geom])
    solid = Solid(model.geom_size[geom].copy(), data.geom_xpos[geom].copy(), orientation, kind)
    asset = int(model.geom_dataid[geom])
    if kind == mujoco.mjtGeom.mjGEOM_HFIELD:
        field = model.hfield(asset)
        return solid._replace(size=field.size.copy(), points=field.data.copy())
    if kind == mujoco.mjtGeom.mjGEOM_MESH:
        corners = model.mesh_vert[model.mesh_vertadr[asset] :][: model.mesh_vertnum[asset]]
        return solid._replace(points=corners.astype(float))
    return solid


def place_solid(spec: mujoco.MjSpec, geom: mujoco.MjsGeom, solid: Solid) -> None:
    """Make a new geom into this solid, whatever the defaults of the spec's file. An asset gets the geom's name."""
    geom.type = solid.kind
    geom.pos = solid.position
    geom.quat = solid.orientation
    geom.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT  # Use `quat`, and no other form of orientation.
    geom.fromto[0] = np.nan  # MuJoCo's mark for a geom that is not placed by its two ends.
    geom.meshname = ""
    if solid.points is None:
        geom.size = solid.size
    elif solid.kind == mujoco.mjtGeom.mjGEOM_MESH:
        spec.add_mesh(name=geom.name, uservert=solid.points.ravel(), scale=(1, 1, 1))
        geom.meshname = geom.name
    else:
        rows, columns = solid.points.shape
        spec.add_hfield(name=geom.name, nrow=rows, ncol=columns, size=solid.size, userdata=solid.points.ravel())
        geom.hfieldname = geom.name

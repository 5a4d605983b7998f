"""Read the fixed shapes of an MJCF file, which are to be a robot's ground."""

from pathlib import Path

import mujoco
import numpy as np

from ppo.base import InputError
from ppo.base.model_text import xml_text
from ppo.robots.files.blueprint import Purpose
from ppo.robots.files.mjcf import read_mjcf
from ppo.robots.files.text import first_tag
from ppo.robots.geometry.solids import Solid, solid_of

MOST_SHAPES = 5000
"""Each one slows every step of the physics."""
DEEPEST_DENT = 0.01
"""A mesh counts as convex if no corner is outside one of its faces by this share of its width."""
FACES_TRIED = 500
"""Of a finer mesh, only so many faces are tried for that."""

_GEOM = mujoco.mjtGeom


def read_scenery(path: Path) -> list[Solid]:
    """The collision shapes that no joint moves, in the file's world. Whatever can move is left out."""
    try:
        text = xml_text(path)
        if first_tag(text) != "mujoco":
            raise InputError("it is no MJCF file. Give one that begins with <mujoco>.")
        model = read_mjcf(text, path, Purpose(is_mobile=False, is_drawn=False)).spec.compile()
        return _fixed_shapes(model)
    except ValueError as error:  # Ours, and MuJoCo's own, which name the element.
        words = str(error).removeprefix("Error:").split()
        raise InputError(f"ENV_KWARGS.terrain: {path}: {' '.join(words)}") from None


def _fixed_shapes(model: mujoco.MjModel) -> list[Solid]:
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    is_fixed = model.body_weldid[model.geom_bodyid] == 0
    is_solid = (model.geom_contype | model.geom_conaffinity) > 0
    geoms = np.flatnonzero(is_fixed & is_solid).tolist()
    if not geoms:
        raise InputError("it has no fixed shape that collides. Put the ground's <geom>s into its <worldbody>.")
    if len(geoms) > MOST_SHAPES:
        raise InputError(f"it has more than {MOST_SHAPES:,} fixed shapes. Leave some out, or use a height field.")
    for mesh in np.unique(model.geom_dataid[geoms][model.geom_type[geoms] == _GEOM.mjGEOM_MESH]).tolist():
        _check_convex(model, mesh)
    is_plane = model.geom_type[geoms] == _GEOM.mjGEOM_PLANE
    if (data.geom_xmat[geoms][is_plane, -1] < 1 - 1e-9).any():  # The last entry is the z of the plane's normal.
        raise InputError("it has a plane that is not level, which would have no edge. Make that of a long box.")
    if (model.geom_type[geoms] == _GEOM.mjGEOM_SDF).any():
        raise InputError('it has a shape of type "sdf". Build the ground of boxes, convex meshes or a height field.')
    return [solid_of(model, data, geom) for geom in geoms]


def _check_convex(model: mujoco.MjModel, number: int) -> None:
    """Refuse a mesh with dents. MuJoCo collides with its hull, which would make a ramp of a flight of stairs."""
    mesh = model.mesh(number)
    corners = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]].astype(float)
    faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
    allowed = DEEPEST_DENT * np.ptp(corners, axis=0).max()
    for first, second, third in corners[faces[:: len(faces) // FACES_TRIED + 1]]:
        normal = np.cross(second - first, third - first)
        heights = (corners - first) @ normal
        if min(heights.max(), -heights.min()) > allowed * np.linalg.norm(normal):
            raise InputError(
                f'the mesh "{mesh.name}" has dents or steps, which MuJoCo would fill in. '
                "Build it of boxes or convex meshes, or as a height field."
            )

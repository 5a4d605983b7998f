"""A loose thing for an arm to lift: a cube, or the shapes in a URDF, MJCF or mesh file."""

from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.files.blueprint import Purpose
from ppo.robots.files.meshes import mesh_fields, why_unreadable
from ppo.robots.files.places import find_model
from ppo.robots.files.reading import read_whole_file
from ppo.robots.files.turning import about_z
from ppo.robots.geometry.rotations import matrix_of, product, rotated
from ppo.robots.geometry.shapes import Outline, outline_in_world
from ppo.robots.geometry.solids import Solid, solid_of

DENSITY = 500.0
"""That of wood, in kg/m³, for a thing whose file gives no mass."""
MOST_SHAPES = 200
TURNS = np.radians(np.arange(90))
TIGHTER = 0.95

_MODEL_ENDINGS = (".urdf", ".xml", ".mjcf", ".xacro")


class LooseThing(NamedTuple):
    """A rigid thing. Its frame is that of the box around it, which stands upright as in its file."""

    solids: list[Solid]
    sides: Array
    """Those of that box, [3]."""
    mass: float
    centre_of_mass: Array
    turn: float = 0.0
    """The radians about z by which that frame is turned in the file."""


def cube(side: float) -> LooseThing:
    """A wooden cube."""
    sides = np.full(3, side)
    return LooseThing([Solid(sides / 2, np.zeros(3))], sides, mass=DENSITY * side**3, centre_of_mass=np.zeros(3))


def read_loose_thing(name: str) -> LooseThing:
    """The thing in a file. Each mesh stands for its convex hull."""
    path = find_model(name, setting="object")
    try:
        is_model = path.suffix.lower() in _MODEL_ENDINGS
        spec = read_whole_file(path, Purpose(is_mobile=True, is_drawn=False)).spec if is_model else _mesh_spec(path)
        return _thing_in(spec.compile())
    except ValueError as error:  # Ours, and MuJoCo's own, which name the element.
        words = str(error).removeprefix("Error:").split()
        raise InputError(f"ENV_KWARGS.object: {path}: {' '.join(words)}") from None


def _mesh_spec(path: Path) -> mujoco.MjSpec:
    fields = mesh_fields(path)
    if fields is None:
        raise InputError(f"it {why_unreadable(path)}.")
    spec = mujoco.MjSpec()
    spec.add_mesh(name="mesh", inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX, **fields)
    spec.worldbody.add_body().add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="mesh", density=DENSITY)
    return spec


def _thing_in(model: mujoco.MjModel) -> LooseThing:
    """The one tree of bodies in a model. What its world holds besides, such as a floor, is left out."""
    is_solid = (model.geom_contype | model.geom_conaffinity) > 0
    geoms = np.flatnonzero(is_solid & (model.geom_bodyid > 0)).tolist()
    roots = set(model.body_rootid[model.geom_bodyid[geoms]].tolist())
    if len(roots) != 1 or len(geoms) > MOST_SHAPES:
        raise InputError(
            f"it must hold one body, with 1 to {MOST_SHAPES} collision shapes. Give the object's own file."
        )
    if (model.jnt_type != mujoco.mjtJoint.mjJNT_FREE).any():
        raise InputError("it has a joint that turns or slides. Give a rigid object.")

    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    outlines = [outline_in_world(model, data, geom) for geom in geoms]
    turn = _squarest_turn(outlines)
    to_own = about_z(-turn)
    low, high = _box_around(outlines, to_own)
    middle = (low + high) / 2
    solids = []
    for geom in geoms:
        solid = solid_of(model, data, geom)
        position = rotated(solid.position, to_own) - middle
        solids.append(solid._replace(position=position, orientation=product(to_own, solid.orientation)))
    (root,) = roots
    return LooseThing(
        solids=solids,
        sides=high - low,
        mass=float(model.body_subtreemass[root]),
        centre_of_mass=rotated(data.subtree_com[root], to_own) - middle,
        turn=turn,
    )


def _box_around(outlines: list[Outline], quat: Array) -> Array:
    """The lowest and the highest corner of the box around some shapes after a rotation, [2, 3]."""
    ends = []
    for points, radius in outlines:
        turned = points @ matrix_of(quat).T
        ends += [turned.min(axis=0) - radius, turned.max(axis=0) + radius]
    return np.array([np.min(ends, axis=0), np.max(ends, axis=0)])


def _squarest_turn(outlines: list[Outline]) -> float:
    """The radians about z by which the tightest box around some shapes is turned, or 0 if that gains little."""
    areas = np.array([np.ptp(_box_around(outlines, about_z(-turn)), axis=0)[:2].prod() for turn in TURNS])
    return float(TURNS[areas.argmin()]) if areas.min() < TIGHTER * areas[0] else 0.0

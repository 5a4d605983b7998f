"""Give every link a mass and an inertia that a real body could have, and write them into the spec."""

from typing import Any

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.files.blueprint import Blueprint, collides
from ppo.robots.shapes import corners_of

DENSITY = 500.0
"""In kg a cubic metre of a link's bounding box."""
_TINY, _LEAST_MOMENT = 1e-9, 1e-14


def mend_inertias(blueprint: Blueprint) -> None:
    spec, flawed = blueprint.spec, set()
    for body in spec.bodies[1:]:
        if not body.mass >= 0:
            raise InputError(f'the link "{body.name}" has a mass of {body.mass:g}. Give it its true mass.')
        if body.explicitinertial and not _made_possible(body, blueprint):
            flawed.add(body.name)
    spec.compiler.boundmass, spec.compiler.boundinertia = _TINY, _LEAST_MOMENT  # So that it compiles, flaws and all.
    model = spec.compile()
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    # Only a file can have set this, and only in a MuJoCo that still has it. The masses below are scaled already.
    if getattr(spec.compiler, "settotalmass", 0) > 0:
        spec.compiler.settotalmass = -1
    rigid_masses, total = np.bincount(model.body_weldid, model.body_mass, model.nbody), model.body_mass.sum()
    for body in spec.bodies[1:]:
        own = model.body(body.name)
        mass, centre, turn, moments = own.mass[0], own.ipos, own.iquat, own.inertia
        points, is_shaped = _points(model, body)
        sides = np.maximum(np.ptp(points, axis=0), max(0.1 * np.ptp(points, axis=0).max(), 0.005))
        is_weightless = rigid_masses[own.weldid[0]] < 1000 * _TINY and (is_shaped or len(body.joints) > 0)
        reach = np.linalg.norm(np.vstack([points, [0, 0, 0]]) - centre, axis=1).max()
        if is_weightless:
            mass = DENSITY * sides.prod() if is_shaped else max(total / 1000, 1e-3)
            centre = (points.min(axis=0) + points.max(axis=0)) / 2
            blueprint.note("the mass was missing, and is guessed from the size", body.name)
        is_too_wide = is_shaped and moments.max() > mass * (2 * reach) ** 2 and mass > total / 500
        if is_weightless or is_too_wide or body.name in flawed:
            turn, moments = [1, 0, 0, 0], mass * (sides @ sides - sides**2) / 12
            if mass > total / 500 and not is_weightless:
                blueprint.note("the inertia was missing or impossible, and is that of a solid box", body.name)
        _write(body, mass, centre, turn, moments)


def _made_possible(body: Any, blueprint: Blueprint) -> bool:
    """False if it needs another inertia altogether. It then gets a stand-in."""
    moments = np.array(body.inertia)
    if not np.isnan(body.fullinertia[0]):
        moments, axes = np.linalg.eigh(body.fullinertia[[0, 3, 4, 3, 1, 5, 4, 5, 2]].reshape(3, 3))
        mujoco.mju_mat2Quat(body.iquat, (axes * np.linalg.det(axes)).ravel())
        body.fullinertia = [np.nan, 0, 0, 0, 0, 0]
    # No moment of a real body is greater than the sum of the other two. Rounding can make one a little so.
    allowed = np.minimum(moments, (moments.sum() - moments) * (1 - 1e-9))
    is_possible = bool(body.mass > 0 and moments.min() > 0 and (allowed > 0.8 * moments).all())
    body.inertia = allowed if is_possible else [_LEAST_MOMENT] * 3
    body.ipos = np.nan_to_num(body.ipos)
    return is_possible


def _points(model: Any, body: Any) -> tuple[Array, bool]:
    """What shows its size, in its own frame: its collision shapes, or else its joints. Also says which."""
    if shapes := [corners_of(model, geom.id) for geom in body.geoms if collides(geom)]:
        return np.vstack(shapes), True
    return np.array([[0, 0, 0], *(model.body(child.name).pos for child in body.bodies)], float), False


def _write(body: Any, mass: float, centre: Any, turn: Any, moments: Any) -> None:
    body.explicitinertial, body.fullinertia = True, [np.nan, 0, 0, 0, 0, 0]
    body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
    body.mass, body.ipos, body.iquat, body.inertia = mass, centre, turn, np.maximum(moments, _LEAST_MOMENT)

"""Write the mended robot as a URDF for PyBullet: its links, its joints and the shapes of its feet."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.shapes import skeleton_of

_JOINT, _GEOM = mujoco.mjtJoint, mujoco.mjtGeom


def write_urdf(model: Any, folder: Path) -> Path:
    """Links and joints are named by their numbers in the `model`."""
    unfit = [model.joint(at).name for at in range(model.njnt) if model.jnt_type[at] == _JOINT.mjJNT_BALL]
    if unfit or model.neq or model.jnt_stiffness.any() or model.tendon_stiffness.any() or model.body_gravcomp.any():
        example = f', such as "{unfit[0]}"' if unfit else ""
        raise InputError(f"engine: pybullet takes no loops, ties, springs, gravcomp or ball joints{example}.")
    robot = Element("robot", name="robot")
    for body in range(1, model.nbody):
        link, shift = SubElement(robot, "link", name=f"body{body}"), _joints(robot, model, body)
        moments, turn = principal_axes(model, body)
        _inertial(link, model.body_mass[body], model.body_ipos[body] - shift, turn, moments)
        for geom in np.flatnonzero((model.geom_bodyid == body) & (model.geom_contype > 0)).tolist():
            _collision(SubElement(link, "collision"), model, geom, shift, folder)
    ElementTree(robot).write(path := folder / "robot.urdf")
    return path


def principal_axes(model: Any, body: int) -> tuple[Array, Array]:
    """A link's moments, and the rotation of their axes. PyBullet has no armature, so the link carries it."""
    turn = _matrix(model.body_iquat[body])
    joints = np.flatnonzero((model.jnt_bodyid == body) & (model.jnt_type == _JOINT.mjJNT_HINGE))
    if not len(joints):
        return model.body_inertia[body], turn
    axes, armatures = model.jnt_axis[joints], model.dof_armature[model.jnt_dofadr[joints]]
    moments, turn = np.linalg.eigh((turn * model.body_inertia[body]) @ turn.T + (axes.T * armatures) @ axes)
    return moments, turn * np.linalg.det(turn)


def _joints(robot: Element, model: Any, body: int) -> Array:
    """A URDF's link has its origin at its one joint. Returns that point, in the body's frame."""
    parent, own = model.body_parentid[body], _moving(model, body)
    if not parent and not own:
        return np.zeros(3)
    above, before = f"body{parent}", _moving(model, parent)
    if not parent:
        raise InputError(
            f'engine: pybullet needs a base that is fixed or free, and "{model.joint(own[0]).name}" moves it.'
        )
    place = model.body_pos[body] - (model.jnt_pos[before[-1]] if before else 0)
    turn, shift = _matrix(model.body_quat[body]), np.zeros(3)
    for joint in own or [-1]:
        below = f"body{body}" if joint == [-1, *own][-1] else f"between{joint}"
        element = SubElement(robot, "joint", name=f"joint{joint}" if own else f"fixed{body}", type="fixed")
        SubElement(element, "parent", link=above)
        SubElement(element, "child", link=below)
        anchor = model.jnt_pos[joint] if own else shift
        _origin(element, place + turn @ (anchor - shift), turn)
        above, place, turn, shift = below, np.zeros(3), np.eye(3), anchor
        if below.startswith("between"):
            _inertial(SubElement(robot, "link", name=below), 1e-3, place, turn, np.full(3, 1e-6))
        if own:
            is_limited, is_slide = model.jnt_limited[joint], model.jnt_type[joint] == _JOINT.mjJNT_SLIDE
            element.set("type", "prismatic" if is_slide else "revolute" if is_limited else "continuous")
            low, high = model.jnt_range[joint] - model.qpos0[model.jnt_qposadr[joint]] if is_limited else (1, -1)
            SubElement(element, "axis", xyz=_text(model.jnt_axis[joint]))
            SubElement(element, "limit", lower=_text(low), upper=_text(high), effort="1e6", velocity="1e3")
    return shift


def _moving(model: Any, body: int) -> list[int]:
    return np.flatnonzero((model.jnt_bodyid == body) & (model.jnt_type != _JOINT.mjJNT_FREE)).tolist()


def _inertial(link: Element, mass: float, centre: Array, turn: Array, moments: Array) -> None:
    _origin(inertial := SubElement(link, "inertial"), centre, turn)
    SubElement(inertial, "mass", value=_text(mass))
    diagonal = dict(zip(("ixx", "iyy", "izz"), map(_text, moments), strict=True))
    SubElement(inertial, "inertia", diagonal, ixy="0", ixz="0", iyz="0")


def _collision(element: Element, model: Any, geom: int, shift: Array, folder: Path) -> None:
    kind, size, geometry = _GEOM(model.geom_type[geom]), model.geom_size[geom], SubElement(element, "geometry")
    if kind in (_GEOM.mjGEOM_MESH, _GEOM.mjGEOM_ELLIPSOID):  # PyBullet takes the hull of the faces' corners.
        points = skeleton_of(model, geom)[0] - shift
        faces = [f"f {at} {at % len(points) + 1} {(at + 1) % len(points) + 1}" for at in range(1, len(points) + 1)]
        (folder / f"{geom}.obj").write_text("\n".join([*(f"v {_text(point)}" for point in points), *faces]))
        SubElement(geometry, "mesh", filename=f"{geom}.obj")
    else:
        sizes = {"size": _text(2 * size), "radius": _text(size[0]), "length": _text(2 * size[1])}
        SubElement(geometry, kind.name.removeprefix("mjGEOM_").lower(), sizes)
        _origin(element, model.geom_pos[geom] - shift, _matrix(model.geom_quat[geom]))


def _origin(element: Element, place: Array, turn: Array) -> None:
    yaw = np.arctan2(turn[1, 0], turn[0, 0])
    rest = np.array([[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]]) @ turn
    angles = np.arctan2(-rest[1, 2], rest[1, 1]), np.arctan2(-rest[2, 0], rest[0, 0]), yaw
    SubElement(element, "origin", xyz=_text(place), rpy=_text(angles))


def _matrix(quat: Array) -> Array:
    mujoco.mju_quat2Mat(turn := np.zeros(9), quat)
    return turn.reshape(3, 3)


def _text(numbers: Any) -> str:
    return " ".join(map(repr, np.ravel(numbers).astype(float).tolist()))

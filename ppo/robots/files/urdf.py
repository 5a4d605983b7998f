"""A URDF file, link by link. MuJoCo's own reader stops at the first mesh or inertia that it dislikes."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.base.model_files import find_mesh
from ppo.robots.files.blueprint import COLLISION_GROUP, VISUAL_GROUP, Blueprint
from ppo.robots.files.meshes import mesh_fields

MAX_LINKS, MAX_RADIANS = 500, 20
_HINGE, _GEOM = mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtGeom
_KINDS = {"revolute": _HINGE, "continuous": _HINGE, "prismatic": mujoco.mjtJoint.mjJNT_SLIDE}
_RIGID = ("fixed", "floating")


def read_urdf(root: Element, folder: Path, is_mobile: bool, is_drawn: bool) -> Blueprint:
    if any(one.tag.startswith("xacro:") for one in root.iter()):
        raise InputError("it is a xacro file. Expand it first: xacro robot.xacro > robot.urdf")
    return _Reader(root, folder, is_drawn).read(is_mobile)


class _Reader:
    def __init__(self, root: Element, folder: Path, is_drawn: bool) -> None:
        self._folder, self._is_drawn = folder, is_drawn
        self._links, self._joints = _by_name(root, "link"), _by_name(root, "joint")
        self._colours = {one.get("name"): one for one in root.iter("material") if one.find("color") is not None}
        self._spec = mujoco.MjSpec()
        self._spec.compiler.degree = False
        moving = [name for name, joint in self._joints.items() if _kind(joint) not in _RIGID]
        self._blueprint = Blueprint(self._spec, moving)
        self._children: dict[str, list[tuple[Element, str]]] = {name: [] for name in self._links}

    def read(self, is_mobile: bool) -> Blueprint:
        base = self._base()
        while is_mobile and self._is_anchor(base):
            base = self._children[base][0][1]
        waiting: list[tuple[Any, Element | None, str]] = [(self._spec.worldbody, None, base)]
        while waiting:
            parent, joint, name = waiting.pop()
            place = f'the joint "{joint.get("name")}"' if joint is not None else ""
            body = parent.add_body(name="world link" if name == "world" else name, **_origin(joint, place))
            if joint is not None and _kind(joint) not in _RIGID:
                self._add_joint(body, joint, place)
            self._fill(body, self._links[name], f'the link "{name}"')
            waiting += [(body, *child) for child in reversed(self._children[name])]
        return self._blueprint

    def _base(self) -> str:
        parents: dict[str, str] = {}
        for name, joint in self._joints.items():
            parent, child = (_attribute(joint, end, "link") or "" for end in ("parent", "child"))
            if unknown := [link for link in (parent, child) if link not in self._links]:
                raise InputError(f'the joint "{name}" names the link "{unknown[0]}", which is not there. Correct it.')
            if child in parents:
                raise InputError(f'the joint "{name}" gives the link "{child}" a second parent. A URDF has no loops.')
            parents[child] = parent
            self._children[parent].append((joint, child))
        roots = sorted((name for name in self._links if name not in parents), key=lambda name: not self._children[name])
        reached = roots[:1]
        for name in reached:
            reached += [child for _, child in self._children[name]]
        loose = [name for name, link in self._links.items() if name not in reached and (name in parents or len(link))]
        if loose or not roots:
            raise InputError(f'the link "{[*loose, ""][0]}" is not joined to the base. Give it a joint, or remove it.')
        return roots[0]

    def _is_anchor(self, name: str) -> bool:
        """A link of next to nothing, such as `world` or a footprint, from which the true base hangs unturned."""
        masses = {
            key: _numbers(link.find("inertial"), "mass", "value", f'the link "{key}"', [0])[0]
            for key, link in self._links.items()
        }
        if len(self._children[name]) != 1 or masses[name] > sum(masses.values()) / 200:
            return False
        joint, link = self._children[name][0][0], self._links[name]
        is_unturned = _origin(joint, f'the joint "{joint.get("name")}"')["quat"][0] == 1
        return _kind(joint) in _RIGID and is_unturned and link.find("collision") is None

    def _add_joint(self, body: Any, joint: Element, place: str) -> None:
        name, kind = joint.attrib["name"], _kind(joint)
        if kind not in _KINDS:
            raise InputError(f'{place} is of type "{kind}". Use revolute, continuous, prismatic or fixed.')
        axis = _numbers(joint, "axis", "xyz", place, [1, 0, 0])
        low, high, effort, speed = (
            _numbers(joint, "limit", key, place, [0])[0] for key in ("lower", "upper", "effort", "velocity")
        )
        if not axis.any():
            raise InputError(f"{place} has an axis of zeros. Give it a direction, or make it fixed.")
        added = body.add_joint(name=name, type=_KINDS[kind], axis=axis)
        if kind in ("revolute", "prismatic") and low < high and (kind == "prismatic" or high - low < MAX_RADIANS):
            added.range = low, high
        elif kind in ("revolute", "prismatic"):
            self._blueprint.note("a joint has no range in radians, and moves freely", name)
        added.damping[0], added.frictionloss = (
            _numbers(joint, "dynamics", key, place, [0])[0] for key in ("damping", "friction")
        )
        self._blueprint.torques |= {name: effort} if effort > 0 else {}
        self._blueprint.speeds |= {name: speed} if speed > 0 else {}
        if leader := _attribute(joint, "mimic", "joint"):
            if leader not in self._blueprint.joints:
                raise InputError(f'{place} mimics "{leader}", which is not a moving joint. Correct the name.')
            tie = self._spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=name, name2=leader)
            offset = _numbers(joint, "mimic", "offset", place, [0])
            multiplier = _numbers(joint, "mimic", "multiplier", place, [1])
            tie.data[:5] = *offset, *multiplier, 0, 0, 0

    def _fill(self, body: Any, link: Element, place: str) -> None:
        if (inertial := link.find("inertial")) is not None:
            origin, turn = _origin(inertial, place), np.zeros(9)
            mujoco.mju_quat2Mat(turn, origin["quat"])
            keys = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
            tensor = np.reshape([_numbers(inertial, "inertia", key, place, [0]) for key in keys], (3, 3))
            tensor = turn.reshape(3, 3) @ tensor @ turn.reshape(3, 3).T
            body.mass, body.ipos = _numbers(inertial, "mass", "value", place, [0])[0], origin["pos"]
            body.fullinertia = tensor[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
        body.explicitinertial = True
        looks = [self._shape(one, place, body.name) for one in link.findall("visual") if self._is_drawn]
        has_looks = bool(looks) and all(looks)
        for visual, shape in zip(link.findall("visual"), looks, strict=False) if has_looks else ():
            body.add_geom(contype=0, conaffinity=0, group=VISUAL_GROUP, rgba=self._colour(visual), **shape or {})
        for collision in link.findall("collision"):
            if shape := self._shape(collision, place, body.name):
                group = COLLISION_GROUP if has_looks else VISUAL_GROUP
                body.add_geom(group=group, rgba=self._colour(link.find("visual")), **shape)

    def _shape(self, element: Element, place: str, link: str) -> dict[str, Any] | None:
        """Arguments of `add_geom`."""
        geometry = element.find("geometry")
        if geometry is None or not len(geometry):
            return None
        kind, origin = geometry[0].tag, _origin(element, place)
        if kind == "mesh":
            name = geometry[0].get("filename", "")
            if fields := (found := find_mesh(name, self._folder)) and mesh_fields(found):
                scale, shell = (
                    _numbers(geometry, kind, "scale", place, [1, 1, 1]),
                    mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
                )
                mesh = self._spec.add_mesh(
                    name=f"{link} {len(self._spec.meshes)}", scale=scale, inertia=shell, **fields
                )
                return origin | {"type": _GEOM.mjGEOM_MESH, "meshname": mesh.name}
            if element.tag == "visual":
                self._blueprint.note("a visual mesh could not be read, so the collision shapes are drawn", link)
                return None
            fault = "cannot be read. Save it as STL or OBJ" if found else "is missing. Put it beside the URDF"
            raise InputError(f"the collision mesh {name} of {place} {fault}.")
        radius, length = (_numbers(geometry, kind, key, place, [0])[0] for key in ("radius", "length"))
        sizes = {"sphere": [radius], "cylinder": [radius, length / 2], "capsule": [radius, length / 2]}
        if not (size := (sizes | {"box": list(_numbers(geometry, "box", "size", place, [0, 0, 0]) / 2)}).get(kind)):
            raise InputError(f"{place} has a <{kind}>. Use a box, cylinder, capsule, sphere or mesh.")
        shape = {"type": getattr(_GEOM, f"mjGEOM_{kind.upper()}"), "size": [*size, 0, 0][:3]}
        return origin | shape if min(size) > 0 else None

    def _colour(self, visual: Element | None) -> Array:
        material = visual.find("material") if visual is not None else None
        if material is not None and material.find("color") is None:
            material = self._colours.get(material.get("name"))
        return _numbers(material, "color", "rgba", "a material", [0.6, 0.6, 0.65, 1])


def _by_name(root: Element, tag: str) -> dict[str, Element]:
    elements: dict[str, Element] = {}
    if len(root.findall(tag)) > MAX_LINKS:
        raise InputError(f"it has more than {MAX_LINKS} {tag}s. Leave out what is not the robot.")
    for element in root.findall(tag):
        if not (name := element.get("name")) or name in elements:
            raise InputError(f'there are two {tag}s "{name}". Rename one.' if name else f"a {tag} has no name.")
        elements[name] = element
    return elements


def _kind(joint: Element) -> str:
    return joint.get("type", "").strip().lower()


def _attribute(element: Element | None, tag: str, key: str) -> str | None:
    child = element.find(tag) if element is not None else None
    return None if child is None else child.get(key)


def _numbers(element: Element | None, tag: str, key: str, place: str, default: list[float]) -> Array:
    if not (text := (_attribute(element, tag, key) or "").strip()):
        return np.array(default, float)
    try:
        numbers = np.array(text.split() * (3 if key == "scale" and len(text.split()) == 1 else 1), float)
    except ValueError:
        numbers = np.array([])
    if len(numbers) != len(default) or not np.isfinite(numbers).all():
        wanted = f"{len(default)} numbers with spaces between them" if len(default) > 1 else "a number"
        raise InputError(f'{place} has <{tag} {key}="{text[:80]}">. Write {wanted}, with a point for decimals.')
    return numbers


def _origin(element: Element | None, place: str) -> dict[str, Array]:
    quat = np.zeros(4)
    mujoco.mju_euler2Quat(quat, _numbers(element, "origin", "rpy", place, [0, 0, 0]), "XYZ")
    return {"pos": _numbers(element, "origin", "xyz", place, [0, 0, 0]), "quat": quat}

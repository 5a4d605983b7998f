"""Read a robot's URDF or MJCF file, as people really have them, into a MuJoCo spec."""

from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ppo.base import InputError
from ppo.robots.files.blueprint import Blueprint
from ppo.robots.files.inertia import mend_inertias
from ppo.robots.files.mjcf import read_mjcf
from ppo.robots.files.places import find_model
from ppo.robots.files.urdf import read_urdf

MAX_BYTES = 2**24


def read_robot(model: str, is_mobile: bool, is_drawn: bool) -> Blueprint:
    """Unless it `is_drawn`, meshes that are only for show are not read."""
    path = find_model(model)
    try:
        root = _parsed(path)
        if root.tag == "robot":
            blueprint = read_urdf(root, path.parent, is_mobile, is_drawn)
        elif root.tag == "mujoco":
            blueprint = read_mjcf(root, path, is_drawn)
        else:
            raise InputError(f"it begins with <{root.tag}>. Give a URDF, with <robot>, or an MJCF, with <mujoco>.")
        mend_inertias(blueprint)
        blueprint.keep_the_robot_alone(is_mobile)
    except ValueError as error:  # MuJoCo's own errors name the element.
        raise InputError(f"{path}: {' '.join(str(error).removeprefix('Error:').split())}") from None
    return blueprint


def _parsed(path: Path) -> Element:
    """Without regard to namespaces, which Gazebo's tags often use and do not declare."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is larger than {MAX_BYTES // 2**20} MiB. Name the robot's file, not one of its meshes.")
    parser, builder = expat.ParserCreate(), TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    try:
        parser.Parse(path.read_bytes().lstrip(), True)
    except expat.ExpatError as error:
        raise InputError(f"it is not XML: {error}. Mend the file there.") from None
    return builder.close()

"""The steps from a file's name to a robot that MuJoCo can compile."""

from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ppo.base import InputError
from ppo.robots.files.blueprint import Blueprint
from ppo.robots.files.inertia import mend_inertias
from ppo.robots.files.mjcf import read_mjcf
from ppo.robots.files.places import find_model
from ppo.robots.files.stripping import keep_the_robot_alone
from ppo.robots.files.urdf import read_urdf

MAX_MEBIBYTES = 16
"""The largest file that is read. A larger one is far more likely a mesh than a robot."""


def read_robot(model: str, is_mobile: bool, is_drawn: bool) -> Blueprint:
    """The robot in the file `model`, mended and without the file's scene.

    If it `is_mobile` its base is free, and otherwise fixed. Unless it `is_drawn`, visual meshes are not read.
    """
    path = find_model(model)
    try:
        root = _parse_xml(path)
        if root.tag == "robot":
            blueprint = read_urdf(root, path.parent, is_mobile=is_mobile, is_drawn=is_drawn)
        elif root.tag == "mujoco":
            blueprint = read_mjcf(root, path, is_drawn=is_drawn)
        else:
            raise InputError(f"it begins with <{root.tag}>. Give a URDF, with <robot>, or an MJCF, with <mujoco>.")
        mend_inertias(blueprint)
        keep_the_robot_alone(blueprint, is_mobile=is_mobile)
    except ValueError as error:  # Ours, and MuJoCo's own, which name the element.
        words = str(error).removeprefix("Error:").split()
        raise InputError(f"{path}: {' '.join(words)}") from None
    return blueprint


def _parse_xml(path: Path) -> Element:
    """The file's root element. Namespaces are ignored, since Gazebo's tags often use them and do not declare them."""
    if path.stat().st_size > MAX_MEBIBYTES * 2**20:
        raise InputError(f"it is larger than {MAX_MEBIBYTES} MiB. Name the robot's file, not one of its meshes.")
    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    try:
        parser.Parse(path.read_bytes().lstrip(), True)
    except expat.ExpatError as error:
        raise InputError(f"it is not XML: {error}. Mend the file there.") from None
    return builder.close()

"""The steps from a file's name to a robot that MuJoCo can compile."""

from collections.abc import Collection
from pathlib import Path

from ppo.base import InputError
from ppo.base.macros import expand
from ppo.base.model_text import is_xacro, xml_text
from ppo.robots.files.blueprint import Blueprint, Purpose
from ppo.robots.files.inertia import mend_inertias
from ppo.robots.files.mjcf import read_mjcf
from ppo.robots.files.places import find_model
from ppo.robots.files.sizes import check_units, drop_placeholder_torques
from ppo.robots.files.stripping import keep_the_robot_alone
from ppo.robots.files.text import first_tag, parse_xml
from ppo.robots.files.urdf import read_urdf
from ppo.robots.settings import Ignorable


def read_robot(model: str, is_mobile: bool, is_drawn: bool, ignored: Collection[Ignorable] = ()) -> Blueprint:
    """The robot in the file `model`, mended and without the file's scene. `Purpose` explains the other arguments."""
    path = find_model(model)
    try:
        blueprint = read_whole_file(path, Purpose(is_mobile=is_mobile, is_drawn=is_drawn, ignored=ignored))
        keep_the_robot_alone(blueprint, is_mobile=is_mobile)
        compiled = blueprint.spec.compile()
        if "checks" not in ignored:
            check_units(blueprint, compiled)
            drop_placeholder_torques(blueprint, compiled)
    except ValueError as error:  # Ours, and MuJoCo's own, which name the element.
        words = str(error).removeprefix("Error:").split()
        raise InputError(f"{path}: {' '.join(words)}") from None
    return blueprint


def read_whole_file(path: Path, purpose: Purpose) -> Blueprint:
    """All that is in a file, which is first expanded if it is a xacro."""
    if not is_xacro(path):
        return _read_text(xml_text(path), path, purpose)

    expansion = expand(path)
    blueprint = _read_text(expansion.text, path, purpose)
    for warning in expansion.warnings:
        blueprint.note_mended("xacro warns", " ".join(warning.split()))
    return blueprint


def _read_text(text: str, path: Path, purpose: Purpose) -> Blueprint:
    """All that is in the URDF or MJCF `text` of a file, with a possible mass and inertia for each link."""
    tag = first_tag(text)
    if tag == "mujoco":
        return read_mjcf(text, path, purpose)
    if tag != "robot":
        raise InputError(f"it begins with <{tag}>. Give a URDF, with <robot>, or an MJCF, with <mujoco>.")
    blueprint = read_urdf(parse_xml(text), path.parent, purpose)
    mend_inertias(blueprint, doubts_wide_ones=True)
    return blueprint

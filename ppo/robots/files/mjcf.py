"""An MJCF file, without the meshes and textures that it can do without."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

import mujoco

from ppo.base import InputError, silenced
from ppo.base.model_files import find_mesh
from ppo.robots.files.blueprint import BALL, COLLISION_GROUP, FREE, VISUAL_GROUP, Blueprint, collides
from ppo.robots.files.meshes import mesh_fields


def read_mjcf(root: Element, path: Path, is_drawn: bool) -> Blueprint:
    with silenced():  # MuJoCo reads only UTF-8, and only from a name that ends in .xml.
        spec = mujoco.MjSpec.from_file(name := f"{path}.xml", include={name: tostring(root, "utf-8")})
    for kind, elements in (("link", spec.bodies), ("joint", spec.joints)):
        for number, element in enumerate(elements):
            element.name = element.name or f"{kind} {number}"
    blueprint = Blueprint(spec, [joint.name for joint in spec.joints if joint.type not in (FREE, BALL)])
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    meshes = {mesh.name or Path(mesh.file).stem: mesh for mesh in spec.meshes}
    for geom in list(spec.geoms):
        geom.contype = geom.contype or int(geom.name in paired)
        is_weighed = not geom.parent.explicitinertial and geom.mass != 0 and geom.density != 0
        if not (is_drawn or collides(geom) or is_weighed or geom.name):
            spec.delete(geom)
        elif (mesh := meshes.get(geom.meshname)) and not _is_readable(mesh, path.parent, spec.meshdir):
            if collides(geom) or is_weighed:
                raise InputError(f'the link "{geom.parent.name}" needs {mesh.file}, which is missing or unreadable.')
            blueprint.note("a visual mesh could not be read, and is not drawn", geom.parent.name)
            spec.delete(geom)
    used = {geom.meshname for geom in spec.geoms}
    for unused in [mesh for name, mesh in meshes.items() if name not in used] + list(spec.skins):
        spec.delete(unused)
    _keep_textures(spec, path.parent / spec.texturedir if is_drawn else None)
    for body in spec.bodies:
        has_looks = not all(map(collides, body.geoms))
        for geom in body.geoms:
            geom.group = COLLISION_GROUP if has_looks and collides(geom) else VISUAL_GROUP
    return blueprint


def _is_readable(mesh: Any, folder: Path, mesh_folder: str) -> bool:
    if not mesh.file:
        return True
    # The file's own folder of meshes may be of another machine too.
    found = find_mesh(mesh.file, folder / mesh_folder) or find_mesh(f"{mesh_folder}/{mesh.file}", folder)
    fields = mesh_fields(found) if found else None
    if fields:
        mesh.name = mesh.name or Path(mesh.file).stem
        for name, value in ({"file": ""} | fields).items():
            setattr(mesh, name, value)
    return bool(fields)


def _keep_textures(spec: Any, folder: Path | None) -> None:
    """Those of the robot that can be found."""
    for texture in list(spec.textures):
        is_sky = texture.type == mujoco.mjtTexture.mjTEXTURE_SKYBOX
        if not folder or is_sky or (texture.file and not (folder / texture.file).is_file()):
            name = texture.name or Path(texture.file).stem
            for material in spec.materials:
                material.textures = ["" if one == name else one for one in material.textures]
            spec.delete(texture)

"""Read an MJCF file, without the meshes and textures that it can do without.

The spec is MuJoCo's editable model, and a blueprint holds it with notes on the file. `is_drawn` says whether the robot
will be rendered.
"""

from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import mujoco

from ppo.base import InputError, silenced
from ppo.base.model_files import find_mesh
from ppo.robots.files.blueprint import COLLISION_GROUP, VISUAL_GROUP, Blueprint, collides
from ppo.robots.files.meshes import mesh_fields

_OF_SEVERAL_AXES = (mujoco.mjtJoint.mjJNT_FREE, mujoco.mjtJoint.mjJNT_BALL)


def read_mjcf(root: Element, path: Path, is_drawn: bool) -> Blueprint:
    """The robot and scene of the MJCF file at `path`, whose parsed XML is `root`."""
    xml_name = f"{path}.xml"  # MuJoCo reads only UTF-8, and only from a name that ends in .xml.
    with silenced():
        spec = mujoco.MjSpec.from_file(xml_name, include={xml_name: tostring(root, "utf-8")})

    for number, link in enumerate(spec.bodies):
        link.name = link.name or f"link {number}"
    for number, joint in enumerate(spec.joints):
        joint.name = joint.name or f"joint {number}"
    blueprint = Blueprint(spec, joints=[joint.name for joint in spec.joints if joint.type not in _OF_SEVERAL_AXES])

    _let_paired_geoms_collide(spec)
    _drop_needless_geoms(blueprint, path.parent, is_drawn)
    _drop_needless_textures(spec, path.parent, is_drawn)
    _hide_covered_collision_shapes(spec)
    return blueprint


def _let_paired_geoms_collide(spec: mujoco.MjSpec) -> None:
    """Mark as collision shapes the geoms that collide only through a <pair>, since the pairs are deleted later."""
    paired = set()
    for pair in spec.pairs:
        paired |= {pair.geomname1, pair.geomname2}
    for geom in spec.geoms:
        if geom.name in paired and not geom.contype:
            geom.contype = 1


def _drop_needless_geoms(blueprint: Blueprint, folder: Path, is_drawn: bool) -> None:
    """Delete the visual geoms that will not be drawn or cannot be read, and then the meshes that no geom uses."""
    spec = blueprint.spec
    meshes = {_name_of(mesh): mesh for mesh in spec.meshes}
    for geom in list(spec.geoms):
        gives_mass = not geom.parent.explicitinertial and geom.mass != 0 and geom.density != 0
        is_physical = collides(geom) or gives_mass
        if not (is_drawn or is_physical or geom.name):  # Other elements may refer to a geom that has a name.
            spec.delete(geom)
            continue

        mesh = meshes.get(geom.meshname)
        if mesh is None or _load_mesh(mesh, folder, spec.meshdir):
            continue
        if is_physical:
            raise InputError(f'the link "{geom.parent.name}" needs {mesh.file}, which is missing or unreadable.')
        blueprint.note_mended("a visual mesh could not be read, and is not drawn", geom.parent.name)
        spec.delete(geom)

    used = {geom.meshname for geom in spec.geoms}
    unused = [mesh for name, mesh in meshes.items() if name not in used]
    for asset in [*unused, *spec.skins]:
        spec.delete(asset)


def _load_mesh(mesh: mujoco.MjsMesh, folder: Path, mesh_folder: str) -> bool:
    """Point a mesh at its file, or fill it from that file. Returns False if the file is missing or unreadable."""
    # A mesh with no file has its vertices in the XML.
    if not mesh.file:
        return True
    # `mesh_folder` may be a path on its author's machine, so the second try searches for it as part of the name.
    path = find_mesh(mesh.file, folder / mesh_folder) or find_mesh(f"{mesh_folder}/{mesh.file}", folder)
    if not path:
        return False
    fields = mesh_fields(path)
    if fields is None:
        return False

    mesh.name = _name_of(mesh)  # Before the file changes, since geoms may know the mesh by that.
    mesh.file = fields.get("file", "")
    if "uservert" in fields:
        mesh.uservert = fields["uservert"]
        mesh.userface = fields["userface"]
    return True


def _drop_needless_textures(spec: mujoco.MjSpec, folder: Path, is_drawn: bool) -> None:
    """Delete the file's sky and the textures that are missing, or every texture if nothing will be drawn."""
    for texture in list(spec.textures):
        is_sky = texture.type == mujoco.mjtTexture.mjTEXTURE_SKYBOX
        if is_drawn and not is_sky and _is_at_hand(texture, folder / spec.texturedir):
            continue
        dropped = _name_of(texture)
        for material in spec.materials:
            material.textures = ["" if name == dropped else name for name in material.textures]
        spec.delete(texture)


def _is_at_hand(texture: mujoco.MjsTexture, folder: Path) -> bool:
    """Whether a texture needs no file, or its file is in the folder."""
    return not texture.file or (folder / texture.file).is_file()


def _hide_covered_collision_shapes(spec: mujoco.MjSpec) -> None:
    """Draw a link's collision shapes only if it has no visual ones."""
    for link in spec.bodies:
        has_visuals = not all(collides(geom) for geom in link.geoms)
        for geom in link.geoms:
            geom.group = COLLISION_GROUP if has_visuals and collides(geom) else VISUAL_GROUP


def _name_of(asset: mujoco.MjsMesh | mujoco.MjsTexture) -> str:
    """An asset's name, which MuJoCo takes from its file if it has none."""
    return asset.name or Path(asset.file).stem

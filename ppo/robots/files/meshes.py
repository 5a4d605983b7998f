"""Give a spec a mesh from a file of any usual format."""

import logging
import re
from functools import lru_cache
from pathlib import Path
from typing import Any, TypedDict

import mujoco
import numpy as np

from ppo.base import Array, silenced

MAX_FACES = 200_000
"""The most faces of a mesh that trimesh reads. It is MuJoCo's own limit for an STL file."""
MESHES_REMEMBERED = 256
"""A run reads its robot several times, so meshes are kept. Few robots have more than this."""


class MeshFields(TypedDict, total=False):
    """Arguments of `MjSpec.add_mesh`: a file that MuJoCo reads itself, or flat arrays of vertices and faces."""

    file: str
    uservert: Array
    userface: Array


def mesh_fields(path: Path) -> MeshFields | None:
    """The mesh in a file, or None if it cannot be read."""
    return _read_mesh(path, path.stat().st_mtime_ns)


def why_unreadable(path: Path) -> str:
    """What is wrong with a file for which `mesh_fields` gives None, and the remedy."""
    as_arrays = _read_with_trimesh(path)
    faces = 0 if as_arrays is None else len(as_arrays["userface"]) // 3
    if faces > MAX_FACES:
        return f"has {faces:,} triangles, which is more than {MAX_FACES:,}. Simplify it, or use a box or a cylinder"
    if faces:
        return "is flat or too small to be a solid. Use a box"
    return "cannot be read. Export it again, as STL or OBJ"


@lru_cache(MESHES_REMEMBERED)
def _read_mesh(path: Path, modified: int) -> MeshFields | None:
    """The mesh in a file. `modified` only keeps the cache from answering for a file that has changed."""
    as_file = MeshFields(file=str(path))
    if not _has_several_parts(path) and _compiles(as_file):  # MuJoCo itself reads binary STL and OBJ.
        return as_file
    as_arrays = _read_with_trimesh(path)
    if as_arrays is not None and len(as_arrays["userface"]) <= 3 * MAX_FACES and _compiles(as_arrays):
        return as_arrays
    return None


def _has_several_parts(path: Path) -> bool:
    """Whether a file is an OBJ of several objects or groups, of which MuJoCo would read only the first one's faces.

    One whose faces count their corners backwards is left to MuJoCo, since trimesh would take the wrong corners.
    """
    if path.suffix.lower() != ".obj":
        return False
    text = path.read_bytes()
    return len(re.findall(rb"^[og][ \t]", text, re.MULTILINE)) > 1 and not re.search(rb"^f[ \t]+-", text, re.MULTILINE)


def _read_with_trimesh(path: Path) -> MeshFields | None:
    """A mesh's arrays, in metres. None if it cannot be read, or has no faces."""
    import trimesh  # Imported late, because that takes a second.

    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    try:
        scene: Any = trimesh.load_scene(path, skip_materials=True)
        to_metres = trimesh.units.unit_conversion(scene.units or "meters", "meters")
        mesh = scene.to_mesh().apply_scale(to_metres)
        fields = MeshFields(uservert=np.ravel(mesh.vertices), userface=np.ravel(mesh.faces))
    except Exception:  # Each format's reader has errors of its own.
        return None
    return fields if len(mesh.faces) else None


def _compiles(fields: MeshFields) -> bool:
    """Whether MuJoCo takes this mesh. It is tried as a hollow shell, since a flat mesh has no volume."""
    spec = mujoco.MjSpec()
    spec.add_mesh(name="mesh", inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL, **fields)
    try:
        with silenced():
            spec.compile()
    except ValueError:
        return False
    return True

"""Give a spec a mesh from a file of any usual format."""

import logging
from functools import lru_cache
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from ppo.base import silenced

MAX_FACES = 200_000


def mesh_fields(path: Path) -> dict[str, Any] | None:
    """Arguments of `MjSpec.add_mesh`, or None if the file cannot be read."""
    return _fields(path, path.stat().st_mtime_ns)


@lru_cache(256)
def _fields(path: Path, _: int) -> dict[str, Any] | None:
    if _compiles(fields := {"file": str(path)}):
        return fields
    import trimesh  # It takes a second to import, and MuJoCo itself reads binary STL and OBJ.

    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    try:
        scene: Any = trimesh.load_scene(path, skip_materials=True)
        mesh = scene.to_mesh().apply_scale(trimesh.units.unit_conversion(scene.units or "meters", "meters"))
        arrays = {"uservert": np.ravel(mesh.vertices), "userface": np.ravel(mesh.faces)}
    except Exception:  # Each format's reader has errors of its own.
        return None
    return arrays if 0 < len(mesh.faces) <= MAX_FACES and _compiles(arrays) else None


def _compiles(fields: dict[str, Any]) -> bool:
    spec = mujoco.MjSpec()
    spec.add_mesh(name="mesh", inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL, **fields)
    try:
        with silenced():
            spec.compile()
    except ValueError:
        return False
    return True
